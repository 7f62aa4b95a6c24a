"""The verdict on a run. It fails for errors large enough to change a conclusion, and remarks on the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesnet_select.compat.arviz import Trace, group, group_names
from bayesnet_select.data.messages import counted, listed, quoted
from bayesnet_select.monte_carlo import (
    DRIFT,
    LEAST_EFFECTIVE_DRAWS,
    MANY_CHAINS,
    POOLED_ERROR,
    PREDICTION_ERROR,
    batch_errors,
    chain_errors,
    drifts,
    passing_share,
)
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.probes import probes
from bayesnet_select.network.settings import CHECKSUM
from bayesnet_select.results.diagnostics.ladder import is_tempered, ladder_table, round_trips, statistics
from bayesnet_select.results.diagnostics.mixing import (
    gaps,
    indicator_errors,
    mixing,
    nested_r_hat,
    r_hat,
    switches,
)
from bayesnet_select.results.diagnostics.nuts import DIVERGENCE_LIMIT, LEAST_DRAWS, RHAT_LIMIT
from bayesnet_select.results.diagnostics.quantities import (
    overall,
    user_variable_names,
    user_variables,
)
from bayesnet_select.results.record import ATTRIBUTE
from bayesnet_select.results.verdict import Verdict

INCLUSION_GAP = 0.25  # Chains disagree if their inclusions differ by more than this.
INCLUSION_ERROR = 0.08
MODES_RHAT = 1.4  # A nested R-hat above this means that chains sit in different modes.
FULL_SHARE = 0.8  # More units are advised if all are live in this share of the draws.
PREDICTION_GAP = 0.1  # This is a share of the predictions' span.
LEAST_SWAP_RATE = 0.05
TRADE_OFF = 0.7  # A variable trades off with the network if their correlation is below minus this.
_LEVEL_ROWS = 200
_SAFETY = 2  # Advice aims at a variance this many times under the limit, since the error is itself uncertain.
_LEAST_TUNE = 200  # Advice never has a shorter warm-up than the default run's.


@dataclass
class _Remarks:
    subject: str  # Messages start with this, such as "The chains".
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    wants_chains: int = 0  # If more chains would help more than longer ones, about this many would do.
    wants_warm_up: bool = False


def network_verdict(idata: Trace, networks: list[NetworkDraws], settled: Sequence[str] = ()) -> Verdict:
    """Judge the run. The ``settled`` inputs are surely in through a drift, whatever their connections do."""
    if "posterior" not in group_names(idata):
        raise ValueError("This trace has no posterior. Pass what pm.sample returned.")
    chains, count = (group(idata, "posterior").sizes[dim] for dim in ("chain", "draw"))
    if count < LEAST_DRAWS:
        return Verdict(
            False, [f"With {counted(count, 'draw')} a chain cannot be judged. Take 1,000 or more."]
        )
    found = _Remarks("The chains" if chains > 1 else "The two halves of the chain")
    for draws in networks:
        is_in = draws.live.inclusion | np.isin(draws.layout.inputs, settled)
        prefix = f"In network {quoted(draws.name)}: " if len(networks) > 1 else ""
        _judge_network(idata, draws, is_in, found, prefix)
    _judge_user_variables(idata, networks, found)
    if is_tempered(idata):
        _judge_ladder(idata, found)
    if chains == 1:
        found.notes.append("One chain cannot show whether another would settle elsewhere. Run two or more.")
    remedies = [_remedies(idata, chains, count, networks, found)] if found.faults else []
    return Verdict(not found.faults, found.faults + remedies + found.notes)


def _judge_network(idata: Trace, draws: NetworkDraws, is_in: np.ndarray, into: _Remarks, prefix: str) -> None:
    found = _Remarks(into.subject)
    is_pooled = draws.live.shape[0] >= MANY_CHAINS
    if draws.layout.inputs:
        (_judge_pooled_inclusion if is_pooled else _judge_inclusion)(
            is_in, np.array(draws.layout.inputs, dtype=object), found
        )
    _judge_predictions(draws, found, is_pooled)
    r_hats = {name: r_hat(series) for name, series in overall(idata, draws).items()}
    if rough := [name for name in r_hats if r_hats[name] > RHAT_LIMIT]:
        found.notes.append(
            f"{found.subject} differ in {', '.join(rough)} (R-hat up to {max(r_hats.values()):.2f}), "
            "so figures on the network's inner shape are rough."
        )
    if (units := draws.layout.units) and (full := (draws.live.units == units).mean()) > FULL_SHARE:
        found.notes.append(
            f"Every hidden unit is in use in {full:.0%} of the draws. "
            f"hidden_units={2 * units} may predict better."
        )
    into.wants_chains = max(into.wants_chains, found.wants_chains)
    into.wants_warm_up |= found.wants_warm_up
    into.faults += [prefix + message for message in found.faults]
    into.notes += [prefix + message for message in found.notes]


def _judge_pooled_inclusion(is_in: np.ndarray, names: np.ndarray, found: _Remarks) -> None:
    """Judge the inclusion pooled over many chains, which can be repeatable even if the chains disagree."""
    varies = np.flatnonzero(is_in.any(axis=(0, 1)))
    is_in, names = is_in[..., varies], names[varies]
    error, drift = chain_errors(is_in), drifts(is_in)
    if (moving := _worst_first(drift, DRIFT)).size:
        found.faults.append(
            f"The inclusion of {listed(names[moving])} is still moving, by up to {drift.max():.2f} from the "
            "first half of the chains to the second."
        )
        found.wants_warm_up = True
    if (vague := _worst_first(error, POOLED_ERROR)).size:
        found.faults.append(
            f"The inclusion of {listed(names[vague])} has a Monte Carlo error of up to {error.max():.2f}, so "
            f"another run could differ by {min(3 * error.max(), 1):.2f}."
        )
        if passing_share(is_in[..., vague]).mean() < 0.5:
            found.wants_chains = len(is_in) * math.ceil(_SAFETY * (error.max() / POOLED_ERROR) ** 2)
    if not moving.size and not vague.size:
        found.notes.append(
            f"Over {len(is_in)} chains, no inclusion has a Monte Carlo error above "
            f"{error.max(initial=0):.2f}."
        )
    if (apart := _worst_first(nested := nested_r_hat(is_in), MODES_RHAT)).size:
        found.notes.append(
            f"The chains sit in different modes, some with and some without {listed(names[apart])} (nested "
            f"R-hat up to {nested.max():.1f}). For these, inclusion says how often a chain found a fit that "
            "uses the input, which need not be its posterior probability."
        )


def _judge_inclusion(is_in: np.ndarray, names: np.ndarray, found: _Remarks) -> None:
    gap, error = gaps(is_in), batch_errors(is_in)
    suspects = error > INCLUSION_ERROR / 4  # Use ArviZ's better but slow estimate only where it could matter.
    error[suspects] = indicator_errors(is_in[..., suspects])
    if (apart := _worst_first(gap, INCLUSION_GAP)).size:
        found.faults.append(
            f"{found.subject} disagree on the inclusion of {listed(names[apart])}, by up to {gap.max():.2f}."
        )
    error[apart] = 0
    if (vague := _worst_first(error, INCLUSION_ERROR)).size:
        changes = int(switches(is_in[..., vague[0]]))
        found.faults.append(
            f"The inclusion of {listed(names[vague])} has a Monte Carlo error of up to {error.max():.2f}: "
            f"{quoted(names[vague[0]])} went in or out {counted(changes, 'time')}."
        )
    if not apart.size and not vague.size:
        found.notes.append(f"{found.subject} agree on every input's inclusion to within {gap.max():.2f}.")


def _judge_predictions(draws: NetworkDraws, found: _Remarks, is_pooled: bool) -> None:
    series, span = probes(draws)
    if not all(np.isfinite(one).all() for one in series.values()):
        found.faults.append("Some predictions are not finite. Standardise the inputs.")
        return
    if any(all(np.ptp(one[chain]) == 0 for one in series.values()) for chain in range(draws.live.shape[0])):
        found.faults.append("A chain never moved: its predictions are the same in every draw.")
        return
    measures = [mixing(one) for one in series.values()]
    worst, ess = max(m.r_hat for m in measures), float(np.median([m.ess for m in measures]))
    figures = f"about {counted(round(ess), 'effective draw')}"
    figures = figures if is_pooled else f"R-hat up to {worst:.2f}, {figures}"
    error = np.array([m.mcse for m in measures])
    if is_pooled:
        error = np.maximum(error, drifts(np.stack(list(series.values()), axis=-1)) / 2)
    if not is_pooled and any(m.r_hat > RHAT_LIMIT and m.gap > PREDICTION_GAP * span for m in measures):
        found.faults.append(f"{found.subject} disagree on the predictions ({figures}).")
    elif ess < LEAST_EFFECTIVE_DRAWS or error.max() > PREDICTION_ERROR * span:
        found.faults.append(f"The predictions have not settled ({figures}).")
    else:
        found.notes.append(f"The predictions have settled ({figures}).")


def _judge_user_variables(idata: Trace, networks: list[NetworkDraws], found: _Remarks) -> None:
    scalars, elements = user_variables(idata)
    # Only this package's step methods record which vectors derive from weights, and so are not identified.
    if any(draws.name + CHECKSUM not in statistics(idata) for draws in networks):
        found.notes += [
            f"{text} Ignore that if they are by hidden unit." for text in _disputed(elements, found)
        ]
    else:
        scalars |= elements
    if faults := _disputed(scalars, found):
        found.faults += faults + [text for draws in networks for text in _trade_off(idata, draws)]
    diverging = statistics(idata).get("diverging")
    if diverging is not None and (share := float(diverging.mean())) > DIVERGENCE_LIMIT:
        found.faults.append(f"{share:.0%} of the draws diverged. Raise target_accept, say to 0.99.")


def _disputed(variables: dict[str, np.ndarray], found: _Remarks) -> list[str]:
    r_hats = {name: r_hat(series) for name, series in variables.items()}
    if apart := [name for name in r_hats if r_hats[name] > RHAT_LIMIT]:
        return [f"{found.subject} disagree on {listed(apart)} (R-hat up to {max(r_hats.values()):.2f})."]
    return []


def _trade_off(idata: Trace, draws: NetworkDraws) -> list[str]:
    """Return a message, in a list, if a user's variable is confounded with the network's output bias."""
    if draws.X is None or not len(draws.X) or draws.centre is not None:
        return []
    rows = draws.X[:: -(-len(draws.X) // _LEVEL_ROWS)]
    level = np.concatenate([outputs[..., 0] for _, outputs in draws.outputs(rows)]).mean(axis=0)
    for name, values in group(idata, "posterior")[user_variable_names(idata)].items():
        means = values.values.reshape(len(level), -1).mean(axis=1)
        if np.isfinite(means).all() and np.ptp(means) and np.corrcoef(means, level)[0, 1] < -TRADE_OFF:
            return [
                f"{quoted(name)} trades off with the bias of network {quoted(draws.name)}: only their sum is "
                "known. Build the network with output_bias=False, or make random effects pm.ZeroSumNormal."
            ]
    return []


def _judge_ladder(idata: Trace, found: _Remarks) -> None:
    """Note the swap rates. A poor ladder is no fault, since the cold rung's draws remain valid."""
    rates, trips = ladder_table(idata)["swap_rate"].dropna(), round_trips(idata)
    note = f"Swap rates run from {rates.min():.2f} to {rates.max():.2f}, with {counted(trips, 'round trip')}."
    if rates.min() < LEAST_SWAP_RATE or not trips:
        note += (
            " Replicas hardly cross the ladder, so it is little help: add rungs, or lower max_temperature."
        )
    found.notes.append(note)


def _remedies(idata: Trace, chains: int, count: int, networks: list[NetworkDraws], found: _Remarks) -> str:
    estimator = ATTRIBUTE in idata.attrs
    longer = f"raise draws and tune, say to {4 * count:,}"
    if estimator and not found.wants_warm_up:
        longer += f", or call extend({3 * count})"
    if chains < MANY_CHAINS:  # On real data, many short chains repeat better than long or tempered ones.
        steps = [f"run many short chains, say chains={4 * MANY_CHAINS}, draws=300, tune=300", longer]
    elif found.wants_chains and not found.wants_warm_up:
        steps = [
            f"run more chains, say chains={found.wants_chains}, draws={count}, tune={max(count, _LEAST_TUNE)}"
        ]
    else:
        steps = [f"keep chains={chains}, and {longer}"]
    steps += dict.fromkeys(advice for draws in networks for advice in draws.family.advice_if_unsettled)
    return f"What to change: {'; or '.join(steps)}."


def _worst_first(values: np.ndarray, limit: float) -> np.ndarray:
    return np.argsort(-values, kind="stable")[: int((values > limit).sum())]
