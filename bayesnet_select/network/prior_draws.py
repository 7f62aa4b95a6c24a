"""Exact, independent draws of structures from the priors."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln, logsumexp, softmax

from bayesnet_select.network import small_units
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.set_priors import log_subsets


def input_sparsity(
    layout: Layout, is_in: np.ndarray, density: float, has_small_units: bool, rng: np.random.Generator
) -> np.ndarray:
    """Draw a structure for each row of ``is_in``, which is (draw, input) and says which inputs are in."""
    draws, units, first = len(is_in), layout.units, layout.target_starts
    structures = np.zeros((draws, layout.n_connections), dtype=bool)
    by_count = np.exp(small_units.log_unit_counts(units)) if has_small_units else None
    live = rng.random((draws, units)).argsort(axis=1) < rng.choice(units + 1, (draws, 1), p=by_count)
    present = np.hstack([live, np.ones((draws, layout.outputs), dtype=bool)])
    structures[:, first[:-1]] = present

    draw, unit = np.nonzero(live)
    leaving = _coins(np.full(len(draw), layout.outputs), np.ones(len(draw), dtype=bool), density, rng)
    structures[draw[:, None], first[units:-1] + layout.fan_in + unit[:, None]] = leaving.reshape(
        -1, layout.outputs
    )
    if has_small_units:
        small_units.connect_inputs(layout, structures, is_in, rng)
        return structures

    # Each input that is in gets one coin toss for each pair of its column and a live unit or output.
    (draw, owner), widths, targets = np.nonzero(is_in), layout.input_widths, present.sum(axis=1)
    counts, chances = widths[owner] * targets[draw], -np.expm1(np.log1p(-density) / widths[owner])
    heads = np.flatnonzero(_coins(counts, ~np.isin(owner, layout.direct), chances, rng))
    ends = counts.cumsum()
    run = np.searchsorted(ends, heads, side="right")
    column, target = np.divmod(heads - (ends - counts)[run], targets[draw[run]])
    column = np.argsort(layout.column_input, kind="stable")[(widths.cumsum() - widths)[owner[run]] + column]
    target = np.argsort(~present, axis=1, kind="stable")[draw[run], target]
    structures[draw[run], first[target] + 1 + column] = True
    return structures | layout.pinned


def poisson(layout: Layout, rate: float, min_size: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Draw from the truncated-Poisson prior, by rejection from proposals of mass z^size."""
    log_z = _matching_log_z(layout, rate, min_size)
    chance = 1 / (1 + np.exp(-log_z))
    size = np.arange(layout.n_connections + 1)
    log_keep = np.where(size >= min_size, size * (np.log(rate) - log_z) - gammaln(size + 1), -np.inf)
    keep = np.exp(log_keep - log_keep.max())
    unit_chances = softmax(_log_mass_by_units(layout, log_z))
    forced = np.array(layout.forced, dtype=bool)
    structures = np.zeros((draws, layout.n_connections), dtype=bool)
    for structure in structures:
        inner, outer = layout.split(structure)
        while True:
            structure[:] = False
            live = rng.permutation(layout.units)[: rng.choice(layout.units + 1, p=unit_chances)]
            _connect(layout, structure, live, forced, chance, rng)
            inner[live, 0] = rng.random(len(live)) < chance
            outer[:, 0] = rng.random(layout.outputs) < chance
            if inner[live].any(axis=1).all() and rng.random() < keep[structure.sum()]:
                break
    return structures


def _log_mass_by_units(layout: Layout, log_z: float) -> np.ndarray:
    """Return, for each h, the log total of z^size over the proposals in which h units feed an output."""
    h, log_b = np.arange(layout.units + 1), np.logaddexp(0, log_z)
    forced = layout.input_widths[np.array(layout.forced, dtype=bool)]
    targets = h + layout.outputs
    log_all = (h * layout.outputs + targets * layout.fan_in) * log_b
    log_some = h * np.log(-np.expm1(-layout.outputs * log_b))
    log_forced = np.log(-np.expm1(-np.outer(targets, forced) * log_b)).sum(axis=1)
    return log_subsets(layout.units) + log_all + log_some + log_forced


def _matching_log_z(layout: Layout, rate: float, min_size: int) -> float:
    """Return the log z that matches the proposals' size to the prior's. It affects only the speed."""

    def excess(log_z: float) -> float:
        above, below = (logsumexp(_log_mass_by_units(layout, log_z + d)) for d in (1e-4, -1e-4))
        wanted = max(rate / np.exp(log_z), min_size, sum(layout.forced) + 0.01)
        return (above - below) / 2e-4 - min(wanted, layout.n_connections - 0.1)

    return brentq(excess, -40, 20)


def _connect(
    layout: Layout,
    structure: np.ndarray,
    live: np.ndarray,
    required: np.ndarray,
    chance: float,
    rng: np.random.Generator,
) -> None:
    """Switch on connections from inputs and from live units. Required inputs get at least one."""
    inner, outer = layout.split(structure)
    targets, order = len(live) + layout.outputs, np.argsort(layout.column_input, kind="stable")
    on = _coins(layout.input_widths * targets, required, chance, rng).reshape(len(order), targets)
    inner[np.ix_(live, 1 + order)] = on[:, : len(live)].T
    outer[:, 1 + order] = on[:, len(live) :].T
    leaving = _coins(np.full(len(live), layout.outputs), np.ones(len(live), dtype=bool), chance, rng)
    outer[:, layout.fan_in + live] = leaving.reshape(len(live), layout.outputs).T


def _coins(
    counts: np.ndarray, required: np.ndarray, chance: np.ndarray | float, rng: np.random.Generator
) -> np.ndarray:
    """Return runs of Bernoulli draws, end to end. A required run is conditioned on at least one success."""
    log_tail = np.log1p(-chance)
    first_head = np.floor(np.log1p(rng.random(len(counts)) * np.expm1(counts * log_tail)) / log_tail)
    first_head = np.repeat(np.where(required, np.minimum(first_head, counts - 1), -1), counts)
    place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    heads = rng.random(len(place)) < np.repeat(np.broadcast_to(chance, len(counts)), counts)
    return (place == first_head) | ((place > first_head) & heads)
