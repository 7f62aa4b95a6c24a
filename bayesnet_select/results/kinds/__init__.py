"""The three kinds of fit."""

from typing import Any, TypeVar

from bayesnet_select.compat.arviz import trace_of
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.kinds.ard import ArdFit
from bayesnet_select.results.kinds.bars import SearchFit
from bayesnet_select.results.kinds.network import NetworkFit

Kind = TypeVar("Kind", bound=Fit)


def as_fit(idata: Any, network: str | None = None) -> Fit:
    """From a trace, a fitted estimator or a ``Fit``."""
    if isinstance(idata, Fit):
        return idata
    idata = trace_of(idata)
    return (SearchFit if SearchFit.holds(idata) else ArdFit if ArdFit.holds(idata) else NetworkFit)(
        idata, network
    )


def as_kind(kind: type[Kind], idata: Any, network: str | None = None) -> Kind:
    """``as_fit``, for what suits only one kind."""
    if not isinstance(fit := as_fit(idata, network), kind):
        raise ValueError(
            f"This needs the trace of {kind.described_as}, but was given that of {fit.described_as}. "
            "report() shows all that suits a fit."
        )
    return fit
