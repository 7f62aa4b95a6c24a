"""Moved."""

from bayesnet_select.data.observed import ROW_DATA, Observed, Slope  # noqa: F401
