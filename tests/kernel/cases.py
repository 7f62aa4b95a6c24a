"""Tiny posteriors, each both on the kernel and as weighted draws from the enumerator."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesnet_select import CappedSparsity, InputSparsity, TruncatedPoisson
from bayesnet_select.data.observed import Observed, Slope
from bayesnet_select.families import Family
from bayesnet_select.network.connections import Layout
from bayesnet_select.sampler.problem import Problem
from tests import exact
from tests.kernel.outcomes import OUTCOMES, family_of

X = np.column_stack([exact.X, -exact.X[:, 0] * np.abs(exact.X[:, 1])])
CLUSTERS = np.array([0, 1, 0, 2, 1, 0, 2, 1])
WEIGHTS = np.array([0.5, 0.2, 0.6, 0.4, 0.3, 0.5, 0.4, 0.3])
BLOCKS, TIMES = np.array([0, 1, 0, 4, 3, 3, 5, 1]), np.array([0, 1, 2, 2.2, 7, 8])  # One block is empty.
SLOPES = (Slope(0, high=0.3), Slope(1))


class LocationScale(Family):
    """A family with two outputs, whose row function is outside the package."""

    name, kernel, sampled = "location_scale", "tests.kernel.location_scale", ("factor",)


@dataclass(frozen=True, eq=False)
class Case:
    space: exact.Space
    prior: object
    likelihood: str = "squared"
    tau: float = 1.5
    learned: bool = False  # the weight scales
    with_data: bool = True
    draws: int = 400_000
    effects: int = 0  # of each cluster
    drifts: bool = False
    beta: float = 1.0
    weighted: bool = False  # light rows leave more of the prior's draws to a rejection sampler

    @property
    def X(self):
        return X[:, : self.space.columns]

    @property
    def outcome(self):
        """A new family needs an entry there. The squared error shares the categorical's data."""
        return OUTCOMES["categorical" if self.likelihood == "squared" else self.likelihood]

    @property
    def family(self):
        if self.likelihood == LocationScale.name:
            return LocationScale()
        return family_of(self.likelihood)

    @property
    def y(self):
        return exact.THREE_CLASSES if self.space.outputs == 3 else self.outcome.y

    @cached_property
    def problem(self):
        space, rows = self.space, len(X) * self.with_data
        groups = {f"g{g}": list(columns) for g, columns in enumerate(space.members)}
        columns, forced = [f"x{j}" for j in range(space.columns)], [f"g{g}" for g in space.forced]
        layout = Layout.build(columns, space.units, space.outputs, groups, forced)
        layout = replace(
            layout, main_outputs=space.main_outputs, directions=space.directions, direct=space.direct
        )
        observed = Observed(self.y, WEIGHTS if self.weighted else None, self.outcome.exposure)
        if self.effects:
            observed = observed._replace(
                clusters=CLUSTERS, cluster_labels=tuple("abc"), slopes=SLOPES[: self.effects - 1]
            )
        if self.drifts:
            observed = observed._replace(clusters=BLOCKS, cluster_labels=tuple("012345"), times=TIMES)
        data = self.X[:rows], observed.take(np.arange(rows))
        variance = None if self.learned else exact.PAPER_SCALE**2
        tables = self.prior.tables(layout)
        given, constants = (self.tau,) * len(self.family.given), self.outcome.constants
        return Problem.build(layout, tables, *data, self.family, variance, given, constants)

    @cached_property
    def scales(self):
        """Prior draws of the weight variance by layer, and of the family's and the clusters' own."""
        rng, shape, tables = np.random.default_rng(1), (self.draws, 4), self.problem.tables
        variance = tables.variance_scale / rng.gamma(tables.variance_shape, size=shape)
        own, spread = (
            self.outcome.draw(rng, self.draws),
            np.abs(rng.standard_normal((self.draws, self.effects))),
        )
        effects = spread.repeat(3 * self.moved, axis=1)
        own = np.hstack([own, spread, effects * rng.standard_normal(effects.shape)])
        own = np.hstack([own, *self._drift_draws(rng)]) if self.drifts else own
        return variance if self.learned else np.full(shape, exact.PAPER_SCALE**2), own

    @property
    def moved(self):
        """The number of outputs that have effects."""
        return self.space.outputs if self.family.has_classes else 1

    def _drift_draws(self, rng):
        """Return prior draws of the scale, the memory and the drift. TIMES span 8 steps."""
        scale = np.abs(rng.standard_normal((self.draws, 1)))
        memory = rng.lognormal(np.log(8) / 2, 1, scale.shape)
        drift = rng.standard_normal((self.draws, self.moved, len(TIMES)))
        for block, gap in enumerate(np.diff(TIMES), 1):
            kept = np.exp(-gap / memory)
            drift[..., block] = kept * drift[..., block - 1] + np.sqrt(1 - kept**2) * drift[..., block]
        return scale, memory, scale * drift.reshape(self.draws, -1)

    def parts(self, own):
        """The family's parameters, those of the effects' prior, and the effects."""
        prior, each = (2, len(TIMES)) if self.drifts else (self.effects, 3 * self.effects)
        return np.split(own, own.shape[1] - each * self.moved - np.array([prior, 0]), 1)

    @cached_property
    def posterior(self):
        listed = exact.listed_prior(self.space, self.prior)
        scale = np.sqrt(self.scales[0][:, self.problem.layout.layers])
        log_likelihood = self._log_likelihood if self.with_data else None
        return exact.posterior(self.space, listed, log_likelihood, scale, self.X, self.draws)

    def _log_likelihood(self, sample):
        own, _, effects = self.parts(self.scales[1])
        design = np.column_stack([np.ones(8), np.minimum(X[:, 0], 0.3), X[:, 1]])[:, : self.effects]
        if self.drifts:
            added = effects.reshape(self.draws, self.moved, -1)[..., BLOCKS].swapaxes(1, 2)
        else:
            effects = effects.reshape(self.draws, self.effects, 3, self.moved)[:, :, CLUSTERS]
            added = np.einsum("derk,re->drk", effects, design)
        output = sample.output + added @ np.eye(self.moved, self.space.outputs)
        if self.likelihood == "squared":
            targets = self.y[:, None] if self.space.outputs == 1 else np.eye(3)[self.y]
            by_row = -self.tau * ((exact.probabilities(output) - targets) ** 2).sum(axis=2)
        else:
            with np.errstate(all="ignore"):
                by_row = np.nan_to_num(self.outcome.log_rows(output, self.y, own), nan=-1e300, neginf=-1e300)
        return self.beta * by_row @ (WEIGHTS if self.weighted else np.ones(8))

    def summary(self, on, weights, variance, own):
        """Quantities of networks (draw, ...) whose means show a wrong sampler."""
        on, (of_family, spread, effects) = on.astype(bool), self.parts(own)
        sample = exact.Sample(self.space, on, on * weights, self.X)
        found = [sample.summary(), *[np.log(variance)] * self.learned, np.log(of_family), np.log(spread)]
        together = np.tanh(effects * sample.output[:, :1, 0])
        found += [np.tanh(np.diff(effects) ** 2)] * self.drifts
        return np.column_stack([*found, np.tanh(effects), np.tanh(effects**2), together])


TWO, THREE = exact.Space(2, 2), exact.Space(2, 1, 3)
GROUPED = exact.Space(3, 2, groups=((0,), (1, 2)))
FORCED = exact.Space(3, 2, forced=(1,))
# The data rise with the first column and fall with the last, against its direction.
MONOTONE = exact.Space(3, 2, forced=(2,), main_outputs=1, directions=(1, 0, 1), direct=(2,))
PARTLY_MONOTONE = exact.Space(2, 1, 3, main_outputs=2, directions=(-1, 1))
ODDS = CappedSparsity(odds={"g0": 0.4, "g1": 5})
POISSON, SPARSITY = TruncatedPoisson(2), InputSparsity(1, 2, 0.35)
