"""All that opens the files of earlier releases: saved fits, and checkpoints."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bayesnet_select.compat.arviz import Trace, group, group_names, with_groups
from bayesnet_select.kernel.state import Draws
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.priors import DENSITY, InputSparsity, checked_prior
from bayesnet_select.network.stored import LIVE_GROUP, live_group, with_dense
from bayesnet_select.results.prediction.outliers import outlying_rows
from bayesnet_select.results.record import ATTRIBUTE, FORMAT_VERSION, FitRecord
from bayesnet_select.runs.chains import Kept
from bayesnet_select.runs.checkpoint import DRAW_KEYS, VERSION_KEY, Checkpoint, settings_digest
from bayesnet_select.runs.run import Run
from bayesnet_select.runs.state import by_move
from bayesnet_select.runs.trace import STATE_GROUP, state_group

_FORMAT_1_MOVES = ("gradient", "flip", "unit", "exchange", "rescale", "birth", "death", "metropolis")
_FORMAT_1_DRAWS = ("weights", "on", "variance", "own", "energy", "acceptance", "ladder")
_AUTOMATIC_TAUS = [tenths / 10 for tenths in range(10, 41)]
_FORMAT_2_NOISES = ("gaussian", "student", "gamma", "poisson", "negative_binomial")
_ROW_LABEL = re.compile(r"( in row .*?| \(first in row .*?\))(?=, far from its other values)", re.DOTALL)


def upgrade(idata: Trace) -> Trace:
    """Return a saved estimator's trace as today's ``fit`` would leave it."""
    record = FitRecord.of(idata)
    assert record is not None
    for version in range(record.format_version, FORMAT_VERSION):
        idata, record = _STEPS[version](idata, replace(record, format_version=version + 1))
        record.stamp(idata)
    return with_dense(idata)


def _from_1(idata: Trace, record: FitRecord) -> tuple[Trace, FitRecord]:
    """Format 1 kept every weight of a sparse network, and had one noise parameter."""
    if STATE_GROUP not in group_names(idata):
        return idata, record
    states = _states_from_1({str(name): one.values for name, one in group(idata, STATE_GROUP).items()})
    live = live_group(NetworkDraws.from_trace(idata).live, record.seed)
    dense = group(idata, "posterior")["net_weights"].values
    live["format_1_weights"] = ("chain", "format_1_draw", "connection"), dense
    return with_groups(idata, **{STATE_GROUP: state_group(states), LIVE_GROUP: live}), record


def _from_2(idata: Trace, record: FitRecord) -> tuple[Trace, FitRecord]:
    """Format 2 named rows by the labels of the table's index, which may be people's names."""
    reason = json.loads(idata.attrs[ATTRIBUTE]).get("likelihood_reason")
    notes = [_ROW_LABEL.sub("", note) for note in record.notes]
    record = replace(record, reasons={"likelihood": reason} if reason else {}, notes=notes)
    if "fit_clusters" in group(idata, "constant_data"):
        record = replace(record, clusters_source=record.clusters_name or "given")
    if record.outlying_rows:
        numbered = outlying_rows(NetworkDraws.from_trace(idata), record.scaling, range(record.rows))
        record = replace(record, outlying_rows=numbered)
    return idata, record


_STEPS = {1: _from_1, 2: _from_2}


def released_parameters(checkpoint: Checkpoint, estimator: Any, plan: Callable[..., Run]) -> dict[str, Any]:
    """Return what the estimator's automatic settings meant in the release that began a checkpoint.

    ``plan`` gives the run that the estimator would make with some of its parameters changed.
    """
    params, changes = estimator.get_params(deep=False), dict[str, Any]()
    if checkpoint.began_in <= 2 and params.get("hazards") == "auto":
        changes["hazards"] = "proportional"
    if checkpoint.began_in <= 2:
        prior: Any = checked_prior(params["structure_prior"])
        changes["structure_prior"] = replace(prior, density=DENSITY) if prior.has_small_units(1) else prior
    if checkpoint.began_in == 1:
        changes["structure_prior"] = params["structure_prior"] or InputSparsity()
        changes["chains"] = 2 if params["chains"] == "auto" else params["chains"]
        if params.get("likelihood") == "auto":
            changes["likelihood"] = "squared" if "tau" in params else "gaussian"
    digest = str(checkpoint.saved.get("settings"))
    if checkpoint.began_in == 2 and params.get("likelihood") == "auto" and "tau" not in params:
        # Today's "auto" has more to choose from. The checkpoint's digest tells what was chosen then.
        for name in _FORMAT_2_NOISES:
            with suppress(ValueError):  # The target does not suit this likelihood.
                if plan(**changes, likelihood=name).digests.settings == digest:
                    return changes | {"likelihood": name}
    if (
        checkpoint.began_in <= 2
        and params.get("tau") == "auto"
        and params["likelihood"] in ("auto", "squared")
    ):
        # Today's pilot may round tau another way. The digest tells which value it had, too.
        run = plan(**changes, tau=1.0)
        for tau in _AUTOMATIC_TAUS:
            if settings_digest(run.sampler, (tau,), *run.budget.first[:2]) == digest:
                return changes | {"tau": tau}
        if params["likelihood"] == "auto" and params["sampler"] == "tuned":
            changes.setdefault("likelihood", "categorical")
    return changes


def upgrade_checkpoint(checkpoint: Checkpoint, run: Run) -> None:
    """Put a checkpoint's arrays, in memory, in today's form. Only those of format 1 differ."""
    saved = checkpoint.saved
    if saved.get(VERSION_KEY) != 1 or str(saved["settings"]) != run.digests.settings:
        return
    states = {name.removeprefix("state_"): one for name, one in saved.items() if name.startswith("state_")}
    saved |= {f"state_{name}": values for name, values in _states_from_1(states).items()}
    saved["draws_own"] = saved["draws_noise"][..., None][..., : len(run.specification.family.sampled)]
    draws = Kept.of(run.specification.layout, Draws(*(saved[f"draws_{name}"] for name in _FORMAT_1_DRAWS)))
    saved |= {"moves": np.array(_FORMAT_1_MOVES), **dict(zip(DRAW_KEYS, draws, strict=True))}


def _states_from_1(saved: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    found = dict(saved)
    found["own_variance"] = found.pop("replicas_noise")
    for tally in ("tried", "accepted"):
        found |= by_move(tally, found.pop(f"tuning_{tally}"), _FORMAT_1_MOVES)
    return found
