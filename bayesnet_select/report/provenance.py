"""What was fitted, and what it takes to repeat the run."""

from typing import NamedTuple

from bayesnet_select import __version__
from bayesnet_select.compat.arviz import group
from bayesnet_select.data.messages import counted, listed, quoted
from bayesnet_select.results.diagnostics.quantities import shown_parameters
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.kinds import NetworkFit
from bayesnet_select.results.kinds.network import LOST_ROWS

# These settings do not affect the result, and a path should not be shared.
_NO_BEARING = ("n_jobs", "progressbar", "checkpoint")


class Provenance(NamedTuple):
    overview: list[str]
    notes: list[str]  # These say what was done to the data.
    call: str | None  # This is the code that builds the estimator.
    settings: dict[str, str]
    versions: dict[str, str]


def provenance(fit: Fit) -> Provenance:
    record, settings = fit.record, _model_settings(fit) if isinstance(fit, NetworkFit) else {}
    if record is None:
        assert isinstance(fit, NetworkFit)
        encoder = fit.draws.encoder
        notes = encoder.notes if encoder else ["Nothing: the model used X as it was given."]
        notes = [LOST_ROWS] if fit.draws.lost_rows else notes
        return Provenance(overview(fit), notes, None, settings, _trace_versions(fit))
    groups = [
        f"{quoted(name)} is a group of {listed(members)}, which count as one input."
        for name, members in record.members.items()
        if members != [name]
    ]
    arguments = [f"    {name}={text},\n" for name, text in record.settings.items() if name not in _NO_BEARING]
    call = f"{record.estimator}(\n{''.join(arguments)})"
    return Provenance(overview(fit), [*record.notes, *groups], call, settings, record.versions)


def overview(fit: Fit) -> list[str]:
    """Return a few phrases that describe the method and the data."""
    record = fit.record
    phrases = [counted(record.rows if record else len(fit.predictor.X), "row")] if fit.has_rows else []
    if fit.has_rows and fit.predictor.family.y_columns > 1 and fit.predictor.y is not None:
        phrases.append(counted(int(fit.predictor.y[:, 1].sum()), "event"))
    phrases.append(counted(len(fit.table), "input"))
    if record and record.labels:
        phrases.append(f"{len(record.labels)} classes")
    phrases.append(fit.method if record else f"{fit.method} in a PyMC model")
    return phrases + [one.removesuffix(".") for one in [fit.interruption] if one]


def _model_settings(fit: NetworkFit) -> dict[str, str]:
    """Return the settings of the run, with each "auto" replaced by the value that the trace records."""
    draws, record, posterior = fit.draws, fit.record, group(fit.idata, "posterior")
    settings = {
        "network": draws.name,
        "hidden units, at most": draws.layout.units,
        "outputs": draws.layout.outputs,
        "structure prior": draws.prior,
        "weight scale": "learned" if draws.weight_scale == "auto" else draws.weight_scale,
        "likelihood": draws.family.name or "the model's own",
    }
    settings |= (
        {f"why that {name.replace('_', ' ')}": why for name, why in record.reasons.items()} if record else {}
    )
    for name, values in draws.parameters.items():
        if name in draws.family.given:
            settings[name] = f"{values.mean():g}" + " (posterior mean)" * bool(values.min() < values.max())
    settings |= {
        name: f"{values.mean():.3g} (posterior mean)"
        for name, values in shown_parameters(draws).items()
        if name != "noise"
    }
    settings |= {
        "exposure": record and record.exposure_name,
        "clusters": record and record.clusters_name,
        "chains": posterior.sizes["chain"],
        "draws of each": posterior.sizes["draw"],
        "tuning draws": posterior.attrs.get("tuning_steps", "not recorded"),
        "seed": record.seed if record else "not recorded by pm.sample: see your random_seed",
    }
    return {name: str(value) for name, value in settings.items() if value is not None}


def _trace_versions(fit: Fit) -> dict[str, str]:
    attrs = group(fit.idata, "posterior").attrs
    found = {
        "bayesnet-select (this report)": __version__,
        "pymc": attrs.get("inference_library_version"),
        "arviz": attrs.get("arviz_version", attrs.get("creation_library_version")),
    }
    return {name: str(version) for name, version in found.items() if version}
