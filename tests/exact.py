"""Posteriors of tiny networks, by listing every structure. It shares no code with the package."""

import itertools
from dataclasses import dataclass
from math import comb, factorial

import numpy as np
from scipy.special import beta, expit, softmax

X = np.array([[-1.5, -1, -0.5, -0.25, 0.25, 0.5, 1, 1.5], [0.5, -1.5, 1, -0.5, 1.5, -1, 0.25, -0.25]]).T
TWO_CLASSES = np.array([0, 0, 0, 1, 0, 1, 1, 1])
THREE_CLASSES = np.array([0, 0, 1, 1, 1, 2, 2, 2])
PAPER_SCALE = 5**0.5


@dataclass(frozen=True)
class Space:
    columns: int
    units: int
    outputs: int = 1
    groups: tuple = ()  # each input's columns; by default, one each
    forced: tuple = ()  # positions of inputs
    main_outputs: int = 0  # the outputs on which the next two act
    directions: tuple = ()  # of each column
    direct: tuple = ()  # forced inputs whose shortcuts are always on

    @property
    def members(self):
        return self.groups or tuple((j,) for j in range(self.columns))

    def blocks(self, flat):
        """Into the units, straight into the outputs (both with the bias first), and units to outputs."""
        edge = self.units * (self.columns + 1)
        outer = flat[:, edge:].reshape(len(flat), self.outputs, -1)
        inner = flat[:, :edge].reshape(len(flat), self.units, self.columns + 1)
        return inner, outer[:, :, : self.columns + 1], outer[:, :, self.columns + 1 :]

    def structures(self):
        total = (self.columns + 1) * (self.units + self.outputs) + self.units * self.outputs
        every = np.array(list(itertools.product([False, True], repeat=total)))
        inner, _, leaving = self.blocks(every)
        return every[(inner.any(axis=2) == leaving.any(axis=1)).all(axis=1)]

    def links(self, structures):
        """Each input's number of connections."""
        inner, direct, _ = self.blocks(structures)
        by_column = inner[:, :, 1:].sum(axis=1) + direct[:, :, 1:].sum(axis=1)
        return np.stack([by_column[:, list(columns)].sum(axis=1) for columns in self.members], axis=1)

    def live(self, structures):
        return self.blocks(structures)[0].any(axis=2)

    def is_monotone(self, weights):
        """Whether every path from a column to a main output has the column's direction."""
        inner, direct, leaving = self.blocks(weights)
        paths = np.concatenate([direct[:, :, None], leaving[..., None] * inner[:, None]], axis=2)
        return (paths[:, : self.main_outputs, :, 1:] * self.directions >= 0).all(axis=(1, 2, 3))

    def output(self, weights, X):
        """(draw, row, output), for weights that are zero where off."""
        inner, direct, leaving = self.blocks(weights)
        sources = np.column_stack([np.ones(len(X)), X])
        return (direct @ sources.T + leaving @ np.tanh(inner @ sources.T)).swapaxes(1, 2)


def poisson_prior(space, rate, min_size=3):
    """Every allowed structure, and its probability."""
    structures = space.structures()
    mass = np.array([rate**m / factorial(m) * (m >= min_size) for m in structures.sum(axis=1).tolist()])
    mass *= (space.links(structures)[:, list(space.forced)] > 0).all(axis=1)
    return structures[mass > 0], mass[mass > 0] / mass.sum()


def default_prior(space):
    return sparsity_prior(space, max_odds=0.5, density="auto")


def listed_prior(space, prior):
    """From one of the package's prior objects, of which only the settings are read."""
    if hasattr(prior, "rate"):
        return poisson_prior(space, prior.rate, prior.min_size)
    return sparsity_prior(space, **vars(prior))


def sparsity_prior(space, a=1, b=1, density=0.3, max_odds=None, odds=None):
    """Every allowed structure, and its probability, which is not renormalised."""

    is_small, density = density == "auto", 0.3 if density == "auto" else density

    def given_some(on, slots, width=1):
        chance = 1 - (1 - density) ** (1 / width)
        return chance**on * (1 - chance) ** (slots - on) / (1 - (1 - chance) ** slots)

    structures = space.structures()
    inner, direct, leaving = space.blocks(structures)
    live, links = space.live(structures), space.links(structures)
    units, free = live.sum(axis=1), [g for g in range(len(space.members)) if g not in space.forced]
    chosen = (links[:, free] > 0).sum(axis=1)
    of_set = np.array([beta(k + a, len(free) - k + b) / beta(a, b) for k in range(len(free) + 1)])
    if max_odds is not None:
        of_set = np.cumprod([1, *np.minimum(of_set[1:] / of_set[:-1], max_odds)])
        of_set /= sum(comb(len(free), k) * one for k, one in enumerate(of_set))
    mass = of_set[chosen]
    if odds:  # The inputs are named g0, g1 and so on.
        factors = np.array([odds.get(f"g{g}", 1) for g in free])
        sets = np.array(list(itertools.product([0, 1], repeat=len(free))))
        mass *= (factors ** (links[:, free] > 0)).prod(axis=1)
        mass /= of_set[sets.sum(axis=1)] @ (factors**sets).prod(axis=1)
    by_count = (0.9 if is_small else 1.0) ** np.arange(space.units + 1)
    mass *= by_count[units] / by_count.sum() / np.array([comb(space.units, h) for h in units])
    for g, columns in enumerate(space.members):
        absent = 0 if g in space.forced else 1
        slots = len(columns) * (units + space.outputs)
        if is_small:
            mass *= np.where(links[:, g], small_units_mass(space, structures, g), absent)
            continue
        if g in space.direct:
            chance, pinned = 1 - (1 - density) ** (1 / len(columns)), len(columns) * space.main_outputs
            mass *= direct[:, : space.main_outputs, 1 + np.array(columns)].all(axis=(1, 2))
            mass *= chance ** (links[:, g] - pinned) * (1 - chance) ** (slots - links[:, g])
            continue
        mass *= np.where(links[:, g], given_some(links[:, g], slots, len(columns)), absent)
    mass *= np.where(live, given_some(leaving.sum(axis=1), space.outputs), 1).prod(axis=1)
    mass *= direct[:, :, 0].all(axis=1) & (inner[:, :, 0] == live).all(axis=1)
    return structures[mass > 0], mass[mass > 0]


def small_units_mass(space, structures, g):
    """Coins for an input's shortcuts and a beta-Bernoulli for its units, given that it has a connection."""
    (inner, direct, _), columns = space.blocks(structures), 1 + np.array(space.members[g])
    entering, shortcuts = inner[:, :, columns].sum(axis=(1, 2)), direct[:, :, columns].sum(axis=(1, 2))
    units, width, slots = space.live(structures).sum(axis=1), len(columns), len(columns) * space.outputs
    miss, chance = (1.5 + 0.5 * units) * width, 1 - 0.4 ** (1 / slots)
    mass = beta(0.5 + entering, miss + width * units - entering) / beta(0.5, miss)
    mass *= chance**shortcuts * (1 - chance) ** (slots - shortcuts)
    if g in space.direct:
        is_pinned = direct[:, : space.main_outputs, columns].all(axis=(1, 2))
        return mass * is_pinned / chance ** (width * space.main_outputs)
    return mass / (1 - 0.4 * beta(0.5, miss + width * units) / beta(0.5, miss))


def probabilities(output):
    return expit(output) if output.shape[-1] == 1 else softmax(output, axis=-1)


def squared(y, tau):
    def log_likelihood(sample):
        fitted = probabilities(sample.output)
        targets = y[:, None] if fitted.shape[-1] == 1 else np.eye(fitted.shape[-1])[y]
        return -tau * ((fitted - targets) ** 2).sum(axis=(1, 2))

    return log_likelihood


@dataclass
class Sample:
    """Networks, one in each line."""

    space: Space
    structure: np.ndarray
    weights: np.ndarray  # zero where off
    X: np.ndarray

    def __post_init__(self):
        self.output = self.space.output(self.weights, self.X)
        self.size = self.structure.sum(axis=1)
        self.units = self.space.live(self.structure).sum(axis=1)
        self.inclusion = self.space.links(self.structure) > 0

    def summary(self):
        """Size, units, each inclusion, the fitted probabilities of one row, and the weights' size."""
        spread = np.tanh((self.weights**2).sum(axis=1) / 20)
        return np.column_stack(
            [self.size, self.units, self.inclusion, probabilities(self.output)[:, 4], spread]
        )


@dataclass
class Posterior:
    """Prior draws, weighted by their likelihood."""

    sample: Sample
    likelihood: np.ndarray

    def mean(self, values):
        """The posterior mean of ``values`` (draw, ...), and its standard error."""
        share = (self.likelihood / self.likelihood.sum()).reshape(-1, *[1] * (np.ndim(values) - 1))
        mean = (share * values).sum(axis=0)
        return mean, np.sqrt(((share * (values - mean)) ** 2).sum(axis=0))

    def log_evidence(self):
        """The log of the likelihood's prior mean, and its standard error."""
        mean = self.likelihood.mean()
        return np.log(mean), self.likelihood.std() / mean / np.sqrt(len(self.likelihood))


def posterior(space, prior, log_likelihood=None, scale=PAPER_SCALE, X=X, draws=400_000, seed=0):
    """``prior`` is a listing from above. ``scale`` is a number, or an array of shape (draws, 1 or weights).

    ``log_likelihood`` takes a ``Sample``. It may close over ``draws`` prior draws of other parameters.
    """
    rng, (structures, mass) = np.random.default_rng(seed), prior
    structure = structures[rng.choice(len(mass), size=draws, p=mass / mass.sum())]
    weights = structure * scale * rng.standard_normal(structure.shape)
    wrong = np.arange(draws if space.directions else 0)
    while len(wrong) and len(wrong := wrong[~space.is_monotone(weights[wrong])]):
        weights[wrong] *= rng.choice([-1, 1], (len(wrong), weights.shape[1]))
    sample = Sample(space, structure, weights, X)
    return Posterior(sample, np.exp(log_likelihood(sample)) if log_likelihood else np.ones(draws))


def trace_summary(space, idata, X=X, name="net"):
    """``Sample.summary`` of a trace's draws, as (chain, draw, quantity). Dangling indicators are dropped."""
    weights, on = (idata["posterior"][f"{name}_{what}"].values for what in ("weights", "indicators"))
    return draws_summary(space, weights, on, X)


def draws_summary(space, weights, on, X=X):
    structure = on.reshape(-1, on.shape[-1]).astype(bool)
    inner, _, leaving = space.blocks(structure)
    live = inner.any(axis=2) & leaving.any(axis=1)
    inner &= live[:, :, None]
    leaving &= live[:, None, :]
    summary = Sample(space, structure, structure * weights.reshape(structure.shape), X).summary()
    return summary.reshape(*on.shape[:2], -1)
