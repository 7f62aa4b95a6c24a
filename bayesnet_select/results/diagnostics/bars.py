"""Whether a BARS search settled: the walkers agree with each other, and with the models' scores."""

import numpy as np

from bayesnet_select.compat.arviz import group
from bayesnet_select.data.messages import counted, listed
from bayesnet_select.dense.bars.fitting.weights import Weights, design_matrix
from bayesnet_select.dense.bars.searching.settling import FREQUENCY_LIMIT, LEAST_STEPS, WALKER_LIMIT, gaps
from bayesnet_select.dense.bars.trace import BEST_STATISTICS, SavedSearch
from bayesnet_select.results.diagnostics.nuts import nuts_faults, probe_rows
from bayesnet_select.results.verdict import Verdict


def search_verdict(saved: SavedSearch, units: np.ndarray) -> Verdict:
    """Return the verdict on a search. ``units`` is the posterior distribution of the number of units."""
    faults = _walker_faults(saved) if saved.record.paths.size else []
    faults += [fault for number in range(saved.sampled) for fault in _sampling_faults(saved, number)]
    if saved.table.attrs["interrupted"]:
        faults.insert(0, "The search was interrupted. Fit again, and let it finish.")
    chances = saved.probabilities
    notes = [f"Scored {counted(len(chances), 'model')}; the best has probability {chances[0]:.2f}."]
    if len(units) > 1 and units[-1] > 0.5:
        notes.append(
            f"Most of the probability is at the limit of {counted(len(units) - 1, 'hidden unit')}. "
            "A higher max_hidden_units may fit better."
        )
    return Verdict(not faults, faults + notes)


def _walker_faults(saved: SavedSearch) -> list[str]:
    walkers, steps = saved.record.paths.shape
    if steps < LEAST_STEPS:
        return [f"With {counted(steps, 'step')} the search cannot be judged. Leave steps at 'auto'."]
    found, faults = gaps(saved.record), []
    remedy = f"Set steps to {4 * steps:,} or more, or group inputs that stand in for each other."
    if found.between_walkers.max() > WALKER_LIMIT:
        who = "The walkers" if walkers > 1 else "The two halves of the walk"
        faults.append(f"{who} disagree {_on(saved, found.between_walkers, WALKER_LIMIT)}. {remedy}")
    if found.to_renormalised.max() > FREQUENCY_LIMIT:
        faults.append(
            "Visit frequencies and renormalised probabilities disagree "
            f"{_on(saved, found.to_renormalised, FREQUENCY_LIMIT)}. "
            f"Models that matter may be unseen. {remedy}"
        )
    return faults


def _sampling_faults(saved: SavedSearch, number: int) -> list[str]:
    """Return the faults of one model's NUTS run, judged on predictions since weights are not identified."""
    design = design_matrix(probe_rows(saved.data["X"].values).T[saved.columns(number)])
    shape = saved.shape(number)
    outputs = np.array(
        [[Weights.unravel(draw, shape).predict(design) for draw in chain] for chain in saved.draws(number)]
    )
    diverging = group(saved.idata, BEST_STATISTICS)[f"model{number}_diverging"].values
    faults = nuts_faults({"the predictions": outputs}, diverging)
    return [f"In sample_best, model {number}: {fault}" for fault in faults]


def _on(saved: SavedSearch, gap: np.ndarray, limit: float) -> str:
    inputs = [saved.names[index] for index in np.argsort(-gap[:-1]) if gap[index] > limit]
    subjects = [f"the inclusion of {listed(inputs)}"] if inputs else []
    if gap[-1] > limit:
        subjects.append("the number of units")
    return f"by up to {gap.max():.2f} on {' and on '.join(subjects)}"
