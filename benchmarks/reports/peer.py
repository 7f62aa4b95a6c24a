"""The report's comparisons beside those of a plain statsmodels fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.preprocessing import SplineTransformer

from benchmarks.reports.sentences import Check, Claim, claims
from benchmarks.reports.tables import Case

# On a tall table, a coarse spline's bias would exceed its standard error.
_KNOTS, _MANY_KNOTS, _TALL = [0, 0.25, 0.5, 0.75, 0.95], np.linspace(0, 1, 31), 5000
_ERRORS = 3  # Two models may differ by so many of their joint standard errors.


def peer_checks(case: Case, fit: Any, page: str) -> Iterator[Check]:
    """Fit a GLM, or Cox's model, on the selected inputs, with a spline of the input that is compared."""
    for claim in claims(page):
        if claim.name is None or (isinstance(case.y, pd.DataFrame) and not claim.hazard):
            continue
        X = case.X[list(dict.fromkeys([claim.name, *fit.select()]))]
        design, at_a, at_b = _designs(X, claim)
        if claim.hazard:
            found = sm.PHReg(case.y.iloc[:, 0], design[:, 1:], status=case.y.iloc[:, 1].astype(int)).fit()
            said, low, high = np.log(claim.hazard)
            slope = (at_b - at_a).mean(axis=0)[1:]
            expected = slope @ found.params
        else:
            found = _glm(case, claim, design)
            if np.allclose(found.resid_response, 0, atol=1e-3):
                continue  # The inputs separate the classes, so the peer has no estimate.
            link, said, low, high = found.family.link, claim.change, claim.lower, claim.upper
            expected = (link.inverse(at_b @ found.params) - link.inverse(at_a @ found.params)).mean()
            slope = (
                link.inverse_deriv(at_b @ found.params) @ at_b
                - link.inverse_deriv(at_a @ found.params) @ at_a
            ) / len(X)
        error = np.hypot(np.sqrt(slope @ np.asarray(found.cov_params()) @ slope), (high - low) / 3.29)
        yield Check("statsmodels", claim.text, said, expected, _ERRORS * error + claim.digit)


def _glm(case: Case, claim: Claim, design: np.ndarray) -> Any:
    y, family = case.y, sm.families.Gaussian()
    if claim.label is not None:
        y, family = y.astype(str) == claim.label, sm.families.Binomial()
    elif (y >= 0).all():
        family = sm.families.Poisson()  # With robust errors, this fits any mean that is positive.
    more = {"exposure": case.row_data["exposure"].to_numpy()} if "exposure" in case.row_data else {}
    return sm.GLM(y.to_numpy(float), design, family, **more).fit(
        cov_type="HC0" if claim.label is None else "nonrobust"
    )


def _designs(X: pd.DataFrame, claim: Claim) -> list[np.ndarray]:
    """Return the design of the rows as they are, and with the input at each of the claim's values."""
    copies = [
        X,
        *(X.assign(**{str(claim.name): np.nan if one is None else one}) for one in (claim.a, claim.b)),
    ]
    stacked, columns = pd.concat(copies, ignore_index=True), [np.ones((3 * len(X), 1))]
    for name, own in X.items():
        values = stacked[name]
        if pd.api.types.is_datetime64_any_dtype(own):
            columns.append(pd.get_dummies(values.dt.weekday, drop_first=True))
        elif not pd.api.types.is_numeric_dtype(own):
            columns.append(pd.get_dummies(values.fillna("(missing)").astype(str), drop_first=True))
        else:
            filled = values.astype(float).fillna(own.median()).to_numpy()[:, None]
            knots = np.unique(own.astype(float).quantile(_MANY_KNOTS if len(X) > _TALL else _KNOTS))[:, None]
            if name == claim.name and len(knots) > 1:
                spline = SplineTransformer(
                    degree=1, knots=knots, extrapolation="constant", include_bias=False
                )
                columns.append(spline.fit_transform(filled))
            else:
                columns.append((filled - own.mean()) / own.std())
            columns += [values.isna().to_numpy()[:, None]] * bool(own.isna().any())
    return np.split(np.hstack(columns).astype(float), 3)
