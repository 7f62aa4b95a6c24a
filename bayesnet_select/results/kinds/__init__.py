"""The kinds of fit, and the choice of the one that can read a trace."""

from typing import Any, TypeVar

from bayesnet_select.compat.arviz import trace_of
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.kinds.ard import ArdFit
from bayesnet_select.results.kinds.bars import SearchFit
from bayesnet_select.results.kinds.network import NetworkFit

Kind = TypeVar("Kind", bound=Fit)


def as_fit(idata: Any, network: str | None = None) -> Fit:
    """Return the ``Fit`` of a trace or a fitted estimator. A ``Fit`` is returned unchanged."""
    if isinstance(idata, Fit):
        return idata
    idata = trace_of(idata)
    kind = SearchFit if SearchFit.holds(idata) else ArdFit if ArdFit.holds(idata) else NetworkFit
    return kind(idata, network)


def as_kind(kind: type[Kind], idata: Any, network: str | None = None) -> Kind:
    """Return ``as_fit(idata, network)``, or raise if the fit is not of the required kind."""
    if not isinstance(fit := as_fit(idata, network), kind):
        raise ValueError(
            f"This needs the trace of {kind.described_as}, but was given that of {fit.described_as}. "
            "report() shows all that suits a fit."
        )
    return fit
