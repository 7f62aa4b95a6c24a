"""Which inputs matter, in what nonlinear way, and how sure are we?

Public names are imported on first use, so that ``bayesnet-select --help`` does not wait for PyMC.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "auto.quantile": "quantile_likelihood",
    "data.messages": "DataWarning",
    "data.reading.tables": "read_training",
    "dense.bars.fitting.network": "lee_network",
    "estimators.ard": "ARDClassifier",
    "estimators.bars": "BARSClassifier BARSRegressor",
    "estimators.bnn": "BNNClassifier BNNRegressor",
    "estimators.cv": "BNNClassifierCV",
    "estimators.saving": "load",
    "estimators.survival": "BNNSurvival",
    "families.categorical": "categorical_likelihood",
    "families.gamma": "gamma_likelihood",
    "families.gaussian": "gaussian_likelihood",
    "families.negative_binomial": "negative_binomial_likelihood",
    "families.ordinal": "ordinal_likelihood",
    "families.poisson": "poisson_likelihood",
    "families.ranks": "ranks_likelihood",
    "families.squared": "pseudo_likelihood",
    "families.student": "student_likelihood",
    "families.survival": "survival_likelihood",
    "families.two_part": "two_part_likelihood",
    "network.model": "SparseNetwork",
    "network.priors": "CappedSparsity InputSparsity TruncatedPoisson",
    "plots.calibration": "plot_calibration plot_residuals",
    "plots.connections": "plot_connections plot_network",
    "plots.contrast": "plot_contrast",
    "plots.cv": "plot_cv",
    "plots.effect": "plot_effect",
    "plots.explanation": "plot_explanation",
    "plots.inputs": "plot_chains plot_frequency plot_inclusion plot_scales",
    "plots.ladder": "plot_ladder plot_replicas",
    "plots.bars": "plot_models plot_visits",
    "plots.size": "plot_size plot_units",
    "plots.smallest": "plot_smallest_set",
    "plots.surface": "plot_regions plot_surface",
    "plots.survival": "plot_survival",
    "report.page": "report",
    "results.diagnostics.evidence": "log_evidence",
    "results.diagnostics.run": "diagnose convergence",
    "results.diagnostics.arviz_trace": "identified",
    "results.inputs.calendar": "date_parts",
    "results.inputs.contrasts": "contrast hazard_ratios",
    "results.inputs.effects": "effect_curve effects",
    "results.inputs.findings": "findings",
    "results.inputs.interactions": "interactions",
    "results.inputs.relevance": "relevance input_sets linear_probability",
    "results.inputs.shapes": "shapes",
    "results.inputs.smallest": "smallest_set",
    "results.kinds.terms": "in_terms_of",
    "results.prediction.loo": "loo",
    "results.verdict": "ConvergenceWarning Verdict",
    "steps.step": "ReversibleJump",
    "steps.tempering": "ParallelTempering",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "SparseNetwork":
        import_module(f"{__name__}.steps.step")  # which puts ReversibleJump on PyMC's list
    value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})


class _Package(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        # Importing a subpackage binds its name here, and ``report`` must stay the function.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
