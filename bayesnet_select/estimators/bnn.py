"""Liang's sparse Bayesian neural network, for classes and for a numeric target."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from bayesnet_select.checks import check_choice, check_positive
from bayesnet_select.data.labels import grade_order
from bayesnet_select.estimators.base import TraceClassifier, TraceRegressor
from bayesnet_select.estimators.network import NetworkEstimator
from bayesnet_select.estimators.options import (
    LikelihoodOptions,
    PriorOptions,
    RunOptions,
    SchemeOptions,
    SizeOptions,
)
from bayesnet_select.families import Family, Task
from bayesnet_select.results.prediction.intervals import quantiles_of

SUREST = 1e-12  # No probability is reported closer than this to 0 or 1.


@dataclass(eq=False, repr=False)
class BNNClassifier(
    NetworkEstimator, TraceClassifier, RunOptions, SchemeOptions, PriorOptions, LikelihoodOptions, SizeOptions
):
    """A sparse Bayesian neural network that says which inputs matter.

    Text columns are encoded, missing values are imputed, and columns are standardised.

    Parameters
    ----------
    hidden_units
        The most units that can be live at once. ``"auto"`` allows 10 to 80, by the number of rows.
    likelihood
        ``"squared"`` is Liang's exp(-tau H), which tolerates wrong labels. ``"categorical"`` is the
        usual likelihood, which draws more from each row. ``"auto"`` compares the two in short pilot runs,
        unless ``tau`` or ``sampler="paper"`` asks for the squared error. The one used is ``likelihood_``.
        ``"ordinal"`` is for grades, given as numbers or as an ordered categorical.
    tau
        The weight of the squared error. ``"auto"`` matches it to the data in a short pilot run.
        The value used is ``tau_``.
    structure_prior
        ``CappedSparsity()`` by default; or ``InputSparsity()``, or the paper's ``TruncatedPoisson(rate)``.
    weight_scale
        The weights' prior standard deviation, or ``"auto"`` to learn one for each layer.
    always_include, groups
        Inputs that must be in; and a map from a name to inputs that go in or out together.
    monotonic_cst
        A map from an input to 1 if the prediction must rise with it, or -1 if it must fall, in every draw and
        for every row. The prediction is the chance of the second class, or of reaching any one grade.
    sampler
        ``"tuned"``, or ``"paper"`` for Liang's moves and tempering scheme, which need a
        ``TruncatedPoisson`` prior and a fixed ``weight_scale``.
    rungs, max_temperature
        The ladder, as in ``ParallelTempering``. With the tuned sampler, ``"auto"`` means no ladder
        unless ``max_temperature`` is given or ``tau`` is above 4.
    step_size
        As in ``ReversibleJump``.
    draws, tune, chains
        With all three ``"auto"``, eight short chains run, and chains or draws are added, within limits, until
        the Monte Carlo error of every inclusion is small. Give any, or a ladder, and the others mean two
        chains, whose draws start at 1,000 (up to 4,000 on small data) and double.
    n_jobs
        Chains run at once, as joblib counts them. It never changes the draws.
    checkpoint
        A file in which the run is saved as it goes, and from which the same call resumes.
    class_weight
        ``"balanced"``, or a map from a label to the weight of its rows.
    fdr
        If given, ``get_support`` and ``transform`` follow ``select(fdr)``.
    weight_kind
        Whether a ``sample_weight`` of 2 is two rows (``"counts"``), or only says that one row counts for
        more than another (``"relative"``), as a survey weight does. ``"auto"`` takes them for counts in a
        table of distinct patterns with their frequencies. Class weights are always relative.
    cluster_slopes
        With ``clusters``: up to three columns on which each cluster has a slope of its own. ``"auto"`` takes
        those whose slopes differ between clusters, and ``()`` none. Those used are ``cluster_slopes_``.

    Attributes
    ----------
    idata_, model_
        The trace, as ``pm.sample`` would return it, and the PyMC model.
    inclusion_probabilities_
        A Series, by input.
    """

    class_weight: Mapping[Any, float] | str | None = None

    _task: ClassVar[Task] = "classification"
    # With scikit-learn's metadata routing, these reach the methods without a call of set_score_request.
    __metadata_request__fit = __metadata_request__score = {"clusters": True}  # noqa: RUF012

    @property
    def tau_(self) -> float | None:
        """The tau of the squared error, even if ``"auto"`` passed it over; None if it was ruled out."""
        return self._record.tau

    def predict(self, X: Any, *, clusters: Any = None) -> np.ndarray:
        """The most probable class of each row, in the labels of the training data."""
        most_probable = self.predict_proba(X, clusters=clusters).argmax(axis=1)
        return self.classes_[most_probable]

    def predict_proba(self, X: Any, *, clusters: Any = None) -> np.ndarray:
        """The posterior mean probability of each of ``classes_``, for each row.

        A row of a known cluster uses its intercept. Any other gets the average over new clusters.
        """
        return np.clip(self._mean(X, None, clusters), SUREST, 1 - SUREST)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, clusters: Any = None) -> float:
        """The accuracy of ``predict``."""
        return self._scored(accuracy_score, X, y, sample_weight, clusters=clusters)

    def predict_interval(
        self, X: Any, prob: float = 0.9, *, clusters: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ends of an equal-tailed credible interval for each entry of ``predict_proba``."""
        return self._interval(X, None, clusters, prob)

    def _offered(self) -> list[Family]:
        """A number for tau, or the paper's sampler, asks for the family that has a tau."""
        offered = super()._offered()
        if len(offered) > 1 and (self._given() or self.sampler == "paper"):
            return [family for family in offered if "tau" in family.given][:1]
        return offered

    def _given(self) -> dict[str, float]:
        return {} if self.tau == "auto" else {"tau": check_positive('tau, unless "auto",', self.tau)}

    def _grading(self, y: Any) -> dict[str, Any]:
        return {"graded": True, "order": grade_order(y)} if self._offered()[0].has_grades else {}


@dataclass(eq=False, repr=False)
class BNNRegressor(NetworkEstimator, TraceRegressor):
    """The sparse network for one numeric target.

    The model and the trace are of the standardised target, unless it is a count; predictions and
    ``noise_scale_`` are in its own units. The other parameters are ``BNNClassifier``'s.

    Parameters
    ----------
    likelihood
        ``"gaussian"``; ``"student"`` for outliers; ``"gamma"`` for costs and prices; ``"poisson"`` or
        ``"negative_binomial"`` for counts; ``"ranks"``, which learns the target's shape; or ``"two_part"``,
        for many zeros. ``"auto"`` compares those that suit the target in short pilot runs, and lets the
        size of the noise follow the inputs if the data ask for it. The one used is ``likelihood_``.
    """

    _: KW_ONLY
    likelihood: str = "auto"

    _task: ClassVar[Task] = "regression"
    _row_data = ("exposure", "clusters", "time")
    __metadata_request__fit = __metadata_request__score = {"exposure": True, "clusters": True}  # noqa: RUF012

    @property
    def noise_scale_(self) -> float:
        """The posterior mean of the noise's standard deviation; for a t, half the width of its middle 68%."""
        return self._predictor().noise_scale()

    def predict(self, X: Any, *, exposure: Any = None, clusters: Any = None) -> np.ndarray:
        """The posterior mean of each row's response; of a count without ``exposure``, for one unit of it.

        A row of a known cluster uses its intercept. Any other gets the average over new clusters.
        """
        return self._mean(X, exposure, clusters)[:, 0]

    def predict_interval(
        self,
        X: Any,
        prob: float = 0.9,
        kind: str = "predictive",
        *,
        exposure: Any = None,
        clusters: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ends of an equal-tailed interval: ``"predictive"`` for a new y, ``"credible"`` for its mean."""
        check_choice("kind", kind, ("predictive", "credible"))
        lower, upper = self._interval(X, exposure, clusters, prob, kind == "predictive")
        return lower[:, 0], upper[:, 0]

    def predict_quantiles(self, X: Any, q: Any, *, exposure: Any = None, clusters: Any = None) -> np.ndarray:
        """The quantiles ``q`` of a new observation, as (row, quantile)."""
        return quantiles_of(
            lambda prob: self.predict_interval(X, prob, exposure=exposure, clusters=clusters), q
        )

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None, clusters: Any = None
    ) -> float:
        """The R² of ``predict``. A fit with an exposure needs one here too."""
        if exposure is None and self._draws.specification.observed.exposure is not None:
            raise ValueError(
                "This fit predicts counts for a given exposure, so score needs exposure= too. To pass it "
                "through cross_val_score, call sklearn.set_config(enable_metadata_routing=True) first."
            )
        return self._scored(r2_score, X, y, sample_weight, exposure=exposure, clusters=clusters)
