"""An estimator with inclusion probabilities, as a scikit-learn feature selector."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils._set_output import _get_output_config

from bayesnet_select.results.fit import Fit
from bayesnet_select.results.given_names import renamed
from bayesnet_select.results.inputs.findings import LEVEL, findings
from bayesnet_select.results.inputs.selection import select_inputs


class InputSelectorMixin(SelectorMixin):
    """``select``, ``get_support`` and ``transform`` from ``relevance()``. Goes first among the bases."""

    fdr: float | None = None

    @property
    def inclusion_probabilities_(self) -> pd.Series:
        """The inclusion of each input, or user group, in table order. An input that was left out has 0."""
        return renamed(self._inclusion(self._fit), self._record)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The inclusion of each column of ``X``. The inputs of a group share its value."""
        return self._by_column(self._inclusion(self._fit))

    def findings(self, level: float = LEVEL, *, output: str | None = None) -> pd.DataFrame:
        """Sets of correlated ``inputs``, surest first, with the ``probability`` that at least one is in.

        ``output`` keeps to one named output, such as "level" or "spread".
        """
        return renamed(findings(self._fit, level, output=output), self._record)

    def select(self, fdr: float | None = None) -> list[Any]:
        """The inputs above one half, and the leading input of each finding that has none.

        With ``fdr``, here or in the estimator, the most inputs whose expected false share is within it.
        """
        given = self._record.given_names
        return [given.get(name, name) for name in self._selected(fdr)]

    def transform(self, X: Any) -> Any:
        """The columns of ``X`` that ``select()`` names, as they were given."""
        table = self._check_columns(X)
        support = self.get_support()
        if not isinstance(table, pd.DataFrame):
            return table[:, support]
        selected = table.loc[:, support]
        # Text and dates would lose their types in an array, so only a table of numbers becomes one.
        is_numeric = all(dtype.kind in "iuf" for dtype in table.dtypes)
        if not is_numeric or _get_output_config("transform", self)["dense"] != "default":
            return selected
        is_nullable = any(not isinstance(dtype, np.dtype) for dtype in selected.dtypes)
        return selected.to_numpy(float, na_value=np.nan) if is_nullable else selected.to_numpy()

    def _inclusion(self, fit: Fit) -> pd.Series:
        names = pd.Index(list(self._record.members), name="input")
        return fit.table["inclusion"].reindex(names, fill_value=0.0)

    def _selected(self, fdr: float | None = None) -> list[str]:
        fit, fdr = self._fit, self.fdr if fdr is None else fdr
        return select_inputs(self._inclusion(fit), fdr, findings(fit)["inputs"] if fdr is None else ())

    def _get_support_mask(self) -> np.ndarray:
        chosen = set(self._selected())
        return self._by_column({name: name in chosen for name in self._record.members}) > 0
