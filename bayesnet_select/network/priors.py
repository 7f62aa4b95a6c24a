"""Priors over structures. Each reduces to a few tables, which PyMC and the kernel both read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from scipy.special import gammaln, log_expit, logit, logsumexp, softmax

from bayesnet_select.checks import check_between, check_count, check_positive
from bayesnet_select.data.grouping import find_input
from bayesnet_select.network import counting, prior_draws, set_priors, small_units
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.weighted_sets import WeightedSets

# Inverse-gamma priors on the learned weight variances, by layer (hidden, shortcut, output, bias).
VARIANCE_SHAPE = np.array([3.0, 3.0, 3.0, 3.0])
VARIANCE_SCALE = np.array([3.0, 5.0, 4.0, 8.0])
DENSITY = 0.3


class PriorTables(NamedTuple):
    """log prior = by_size[size] + by_inputs[free inputs in] + by_units[h] + the inputs' terms.

    Each input that is in adds by_input[input] and by_width[width, h], and by_link[width] for each of its
    connections. h is the number of live units.
    """

    by_size: np.ndarray
    by_inputs: np.ndarray
    by_units: np.ndarray
    by_width: np.ndarray  # There is a row for each distinct number of columns, in rising order.
    by_link: np.ndarray
    column_density: np.ndarray  # A proposed unit connects each column with this probability, by width.
    biases_always_on: bool
    density: float  # A proposed unit connects each output with this probability.
    by_input: np.ndarray
    # Unless this is empty, an input with m links to units adds its entry [width, h, m].
    by_reach: np.ndarray = np.zeros((0, 0, 0))
    variance_shape: np.ndarray = VARIANCE_SHAPE
    variance_scale: np.ndarray = VARIANCE_SCALE


@dataclass(frozen=True)
class TruncatedPoisson:
    """Liang's prior: each valid structure of size m >= ``min_size`` has mass ``rate**m / m!``.

    The mass is per structure, so ``rate`` is not the expected size: see ``prior_inclusion``.
    """

    rate: float
    min_size: int = 3

    def __post_init__(self) -> None:
        check_positive("rate", self.rate)
        check_count("min_size", self.min_size, 0)

    def has_small_units(self, columns: int) -> bool:
        return False

    def to_dict(self) -> dict[str, Any]:
        return {"kind": "TruncatedPoisson", "rate": float(self.rate), "min_size": int(self.min_size)}

    def tables(self, layout: Layout) -> PriorTables:
        if self.min_size > layout.n_connections:
            raise ValueError(
                f"min_size is {self.min_size}, but the network has only {layout.n_connections} "
                "connections. Lower min_size or add hidden units."
            )
        size = np.arange(layout.n_connections + 1)
        by_size = size * np.log(self.rate) - gammaln(size + 1) - self._log_masses(layout, [0])[0]
        by_size[: self.min_size] = -np.inf
        widths = len(np.unique(layout.input_widths))
        return PriorTables(
            by_size=by_size,
            by_inputs=np.zeros(len(layout.inputs) + 1),
            by_units=np.zeros(layout.units + 1),
            by_width=np.zeros((widths, layout.units + 1)),
            by_link=np.zeros(widths),
            column_density=np.full(widths, min(0.3, 3 / layout.fan_in)),
            biases_always_on=False,
            density=0.3,
            by_input=self.log_odds(layout),
        )

    def prior_inclusion(self, layout: Layout) -> np.ndarray:
        """Return each input's exact prior probability of inclusion."""
        free = ~np.array(layout.forced, dtype=bool)
        widths, which = np.unique(layout.input_widths[free], return_inverse=True)
        total, *without = self._log_masses(layout, [0, *widths.tolist()])
        inclusion = np.ones(len(layout.inputs))
        inclusion[free] = -np.expm1(np.array(without) - total)[which]
        return inclusion

    def log_set_masses(self, layout: Layout, counts: np.ndarray) -> np.ndarray:
        """Return the unnormalised log mass of one set of free inputs, given its counts by width."""
        distinct, which = np.unique(counts, axis=0, return_inverse=True)
        masses = counting.log_set_masses(layout, float(self.rate), int(self.min_size), distinct.tolist())
        return np.array(masses)[which.ravel()]

    def log_odds(self, layout: Layout) -> np.ndarray:
        """Return the log of the factor on each input's prior odds."""
        return np.zeros(len(layout.inputs))

    def draw(self, layout: Layout, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Draw independent structures from this prior, as booleans of shape (draws, connections)."""
        return prior_draws.poisson(layout, self.rate, self.min_size, draws, rng)

    def start(self, layout: Layout) -> np.ndarray:
        """Return a small structure that this prior allows."""
        structure = _smallest_structure(layout)
        inner, outer = layout.split(structure)
        for unit in range(layout.units):
            if structure.sum() < self.min_size:
                inner[unit, 0] = outer[0, layout.fan_in + unit] = True
        structure[np.flatnonzero(~structure)[: max(0, self.min_size - structure.sum())]] = True
        return structure

    def _log_masses(self, layout: Layout, without: list[int]) -> list[float]:
        return counting.log_masses(layout, float(self.rate), int(self.min_size), without)


class _InputsFirst:
    """A prior that chooses the inputs, then the live units, and then the connections between them."""

    density: float | str

    def __post_init__(self) -> None:
        if not (isinstance(self.density, str) and self.density == "auto"):
            check_between('density (unless "auto")', self.density, 0, 1)
        for name, value in self._numbers.items():
            check_positive(name, value)

    @property
    def _numbers(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name not in ("odds", "density")}

    def log_odds(self, layout: Layout) -> np.ndarray:
        """Return the log of the factor on each input's prior odds."""
        return np.zeros(len(layout.inputs))

    def _sets(self, layout: Layout) -> tuple[np.ndarray, WeightedSets, np.ndarray]:
        """Return the free inputs in rising order of their odds, their sets, and the log mass by size."""
        log_odds, free = self.log_odds(layout), np.flatnonzero(~np.array(layout.forced, dtype=bool))
        free = free[np.argsort(log_odds[free], kind="stable")]
        sets, log_mass = WeightedSets(log_odds[free]), self._log_mass(len(free))
        return free, sets, log_mass - logsumexp(log_mass + sets.log_totals) if log_odds.any() else log_mass

    def has_small_units(self, columns: int) -> bool:
        return isinstance(self.density, str) and 0 < columns <= small_units.MOST_COLUMNS

    def _log_mass(self, free: int) -> np.ndarray:
        """Return the log prior mass of one particular set of 0, 1, ... ``free`` inputs."""
        raise NotImplementedError

    def tables(self, layout: Layout) -> PriorTables:
        q, most, h = layout.outputs, layout.units, np.arange(layout.units + 1)
        is_small = self.has_small_units(len(layout.columns))
        density = DENSITY if isinstance(self.density, str) else self.density
        log_off = np.log1p(-density)
        log_odds = np.log(density) - log_off
        column_density = -np.expm1(log_off / np.unique(layout.input_widths))
        by_units = h * (_none_given_some(q * log_off) - log_odds) - set_priors.log_subsets(most)
        if is_small:
            unconnected, by_link, by_reach = small_units.input_terms(layout)
            by_units += small_units.log_unit_counts(most)
            variances = small_units.VARIANCE_SHAPE, small_units.VARIANCE_SCALE
            column_density = column_density / 3
        else:
            unconnected, by_link = np.tile((h + q) * log_off, (len(column_density), 1)), logit(column_density)
            by_reach, variances = np.zeros((0, 0, 0)), (VARIANCE_SHAPE, VARIANCE_SCALE)
            by_units -= np.log(most + 1)
        width_class = np.unique(layout.input_widths, return_inverse=True)[1]
        for owner in layout.direct:
            # Its pinned shortcuts are certain, and so it is sure of some connection.
            by_units += np.log(-np.expm1(unconnected[width_class[owner]]))
            by_units -= (
                layout.main_outputs * layout.input_widths[owner] * log_expit(by_link[width_class[owner]])
            )
        return PriorTables(
            # Every connection but the h + q biases carries the odds of the density.
            by_size=(np.arange(layout.n_connections + 1) - q) * log_odds,
            by_inputs=self._sets(layout)[2],
            by_units=by_units,
            by_width=_none_given_some(unconnected),
            by_link=by_link - log_odds,
            column_density=column_density,
            biases_always_on=True,
            density=float(density),
            by_input=self.log_odds(layout),
            by_reach=by_reach,
            variance_shape=variances[0],
            variance_scale=variances[1],
        )

    def log_set_masses(self, layout: Layout, counts: np.ndarray) -> np.ndarray:
        """Return the log mass of one set of free inputs, given its counts by width, before any ``odds``."""
        return self._log_mass(layout.forced.count(False))[counts.sum(axis=1)]

    def draw(self, layout: Layout, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Draw independent structures from this prior, as booleans of shape (draws, connections)."""
        is_in = np.ones((draws, len(layout.inputs)), dtype=bool)
        free, sets, log_mass = self._sets(layout)
        sizes = rng.choice(len(free) + 1, draws, p=softmax(log_mass + sets.log_totals))
        is_in[:, free] = sets.draw(sizes, rng)
        density = DENSITY if isinstance(self.density, str) else self.density
        return prior_draws.input_sparsity(
            layout, is_in, density, self.has_small_units(len(layout.columns)), rng
        )

    def to_dict(self) -> dict[str, Any]:
        kind = InputSparsity if isinstance(self, InputSparsity) else CappedSparsity
        density = self.density if isinstance(self.density, str) else float(self.density)
        return {
            "kind": kind.__name__,
            **{name: float(one) for name, one in self._numbers.items()},
            "density": density,
        }

    def start(self, layout: Layout) -> np.ndarray:
        """Return a small structure that this prior allows."""
        return _smallest_structure(layout)


@dataclass(frozen=True)
class InputSparsity(_InputsFirst):
    """A prior that puts its sparsity on inputs and not on connections.

    The number of inputs that are in is beta-binomial(``a``, ``b``), and the number of live units is
    uniform. An input that is in reaches each live unit and each output with chance ``density``,
    given that it reaches one; a live unit reaches the outputs likewise. Biases are always on.
    The columns of a group share its chance, so a group is as easily let in as a single column.
    With ``density="auto"`` each input has a chance of its own, which favours many small units.
    """

    a: float = 1
    b: float = 1
    density: float | str = DENSITY

    def prior_inclusion(self, layout: Layout) -> np.ndarray:
        """Return each input's exact prior probability of inclusion."""
        return np.where(np.array(layout.forced, dtype=bool), 1.0, self.a / (self.a + self.b))

    def _log_mass(self, free: int) -> np.ndarray:
        return set_priors.beta_binomial(free, self.a, self.b)


@dataclass(frozen=True)
class CappedSparsity(_InputsFirst):
    """The default prior, under which an input needs evidence of its own.

    It is ``InputSparsity(1, 1, density)``, but however many other inputs are in, the prior odds of one more
    are at most ``max_odds``. So an inclusion above one half takes a Bayes factor above 1 / ``max_odds``.

    ``odds`` maps inputs, or groups, to factors on those prior odds, after the cap: ``{"gene": 5}`` makes
    every set that holds ``gene`` five times as probable as it was, relative to the others.
    """

    max_odds: float = set_priors.MAX_ODDS
    density: float | str = "auto"
    odds: Mapping[Any, float] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.odds is not None:
            if not isinstance(self.odds, Mapping | pd.Series):
                raise ValueError(f"odds must map inputs to factors, like {{'gene': 5}}; got {self.odds!r}.")
            odds = {str(name): check_positive(f"odds[{name!r}]", one) for name, one in self.odds.items()}
            object.__setattr__(self, "odds", odds or None)

    def log_odds(self, layout: Layout) -> np.ndarray:
        odds = self.odds or {}
        for name in set(odds) - set(layout.inputs):
            find_input(name, layout.inputs, "odds", by_position=False)
        return np.where(layout.forced, 0.0, np.log([odds.get(name, 1.0) for name in layout.inputs]))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | ({"odds": self.odds} if self.odds else {})

    def prior_inclusion(self, layout: Layout) -> np.ndarray:
        """Return each input's exact prior probability of inclusion."""
        (free, sets, log_mass), inclusion = self._sets(layout), np.ones(len(layout.inputs))
        inclusion[free] = sets.inclusion(log_mass)
        return inclusion

    def _log_mass(self, free: int) -> np.ndarray:
        return set_priors.capped(free, self.max_odds)


StructurePrior = TruncatedPoisson | InputSparsity | CappedSparsity


def checked_prior(given: Any) -> StructurePrior:
    """Return the argument ``structure_prior``, or the default for None."""
    if not isinstance(given, StructurePrior | None):
        raise ValueError(
            "structure_prior must be CappedSparsity(...), InputSparsity(...) or TruncatedPoisson(rate), "
            f"not {given!r}."
        )
    return CappedSparsity() if given is None else given


def unit_limit(given: Any, prior: StructurePrior, rows: int, columns: int) -> int:
    """Return the argument ``hidden_units``, or for "auto" a number that suits the prior and the table."""
    if isinstance(given, str) and given == "auto":
        return small_units.enough_units(rows) if prior.has_small_units(columns) else 10
    return check_count('hidden_units, unless "auto",', given, 0)


def prior_from_dict(saved: Mapping[str, Any]) -> StructurePrior:
    kinds = {kind.__name__: kind for kind in get_args(StructurePrior)}
    return kinds[saved["kind"]](**{name: value for name, value in saved.items() if name != "kind"})


def _none_given_some(log_none: np.ndarray) -> np.ndarray:
    """Return the log chance that no coin falls heads, over the chance that some does."""
    return log_none - np.log(-np.expm1(log_none))


def _smallest_structure(layout: Layout) -> np.ndarray:
    """Return the structure with only the output biases, and a shortcut or more for each forced input."""
    structure = np.zeros(layout.n_connections, dtype=bool)
    _, outer = layout.split(structure)
    outer[:, 0] = True
    for forced in np.flatnonzero(layout.forced):
        outer[0, 1 + layout.column_input.index(forced)] = True
    return structure | layout.pinned
