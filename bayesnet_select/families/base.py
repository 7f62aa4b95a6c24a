"""What a family tells the rest of the package. No other code knows one family from another."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pymc as pm

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.links import IDENTITY, Link

HEADROOM = 2  # Under a log link, a draw's mean is at most this many times the largest training value.

Task = Literal["classification", "regression", "survival"]
Parameters = Mapping[str, Any]  # By name, these are PyMC variables, or arrays whose first axis is the draw.


class Twin(NamedTuple):
    """A stock PyMC distribution, read as ``family`` on the network's output plus ``offset``."""

    family: Family
    offset: Any
    parameters: Sequence[Any] = ()  # These are the values of ``family.sampled``.
    trials: Any = None  # A binomial has these numbers of trials.
    # In place of an offset, this gives the row function's lines of y as tensors, from the observed tensor.
    lines: Callable[[Any], list[Any]] | None = None


Twins = dict[type, Callable[..., Twin | None]]


@dataclass(frozen=True)
class Family:
    """A kind of outcome. This class itself stands for a likelihood that the user wrote in PyMC.

    A subclass's fields hold what it takes from the target, such as a base rate, and are saved with a fit.

    An argument named ``outputs`` holds the network's outputs as (row, draw, output), with any cluster effects
    and log exposure added. Beside it, ``y`` is a class number for each row, or else (row, column).
    """

    name: ClassVar[str | None] = None
    task: ClassVar[Task | None] = None
    link: ClassVar[Link] = IDENTITY
    # These name the network's outputs. The link, an exposure and the ceiling act on the first alone.
    outputs: ClassVar[tuple[str, ...]] = ("level",)
    # The row function is in this module of kernel.likelihoods, or in this module if the name has a dot.
    kernel: ClassVar[str] = "external"
    sampled: ClassVar[tuple[str, ...]] = ()  # The kernel draws these parameters, named {term}_{parameter}.
    given: ClassVar[tuple[str, ...]] = ()  # The user gives these, each as a number or a variable.
    is_potential: ClassVar[bool] = False  # True if no PyMC distribution has this density.

    y_columns: ClassVar[int] = 1
    has_counts: ClassVar[bool] = False  # True if the target is a count, and so can have an exposure.
    has_grades: ClassVar[bool] = False  # True if the classes have an order.
    has_outliers: ClassVar[bool] = False  # True if the noise is heavy-tailed, so that it expects outliers.
    handicap: ClassVar[float] = 0.0  # "auto" takes this off its log-likelihood, to pay for its parameters.
    horizon = 0.0  # For survival, this is the time by which ``mean`` gives the risk.

    shape_words: ClassVar[str] = "network's output"  # As in "the chance that the ... is exactly linear".
    accuracy_words: ClassVar[str] = ""  # This follows "the model", and quotes the last of ``losses``.
    reason_words: ClassVar[str] = "it fits best"  # This says why "auto" chose the family.
    advice_if_unsettled: ClassVar[tuple[str, ...]] = ()
    advice_if_flat: ClassVar[str] = (
        "The signal may be spread thinly. Group the inputs that belong together, or add rows."
    )

    @property
    def has_classes(self) -> bool:
        return self.task == "classification"

    @property
    def has_free_scale(self) -> bool:
        """True if the noise has one sampled scale, whatever the inputs and the level."""
        return False

    @property
    def title(self) -> str:
        """How a sentence names it."""
        return f"the {self.name} likelihood".replace("_", " ")

    # The target.

    @property
    def support(self) -> tuple[float, float]:
        """The range of the standardised target, which no interval leaves."""
        return -np.inf, np.inf

    @property
    def predicts_whole_numbers(self) -> bool:
        return self.has_counts

    @property
    def lacks_shape(self) -> bool:
        """True if the family learns its shape from a trial fit, with ``shaped``, and has yet to."""
        return False

    def shaped(self, observed: Observed, outputs: np.ndarray, parameters: Parameters) -> Self:
        """Return a copy under which a trial fit to some of the rows predicts the distribution of all."""
        return self

    def with_spread(self) -> Self | None:
        """Return the same family with a second output for the size of the noise, if it has that form."""
        return None

    def for_outputs(self, outputs: int) -> Self:
        """Return the form of the family that a hand-written network with so many outputs asks for."""
        return (outputs == 2 and self.with_spread()) or self

    def invalid_targets(self, y: np.ndarray) -> tuple[np.ndarray, str] | None:
        """Return a mask of the targets that are out of range and a phrase for the valid range, or None."""
        return None

    def suits(self, observed: Observed) -> bool:
        """Say whether "auto" should consider this family for these rows."""
        invalid = self.invalid_targets(observed.y)
        return (self.has_counts or observed.exposure is None) and not (invalid and invalid[0].any())

    def special_case(self, y: np.ndarray) -> tuple[Family, str] | None:
        """Return a simpler family that is the same model for this target, and the reason, if there is one."""
        return None

    def output_count(self, classes: int) -> int:
        """Return the number of outputs that the network needs. ``classes`` is 0 unless it is a classifier."""
        return len(self.outputs)

    def main_outputs(self, outputs: int) -> int:
        """Return how many of the outputs, from the first, say how high the prediction is."""
        return outputs if self.has_classes else 1

    def why_not_monotone(self, outputs: int) -> str | None:
        """Return a reason and a remedy, if the prediction need not rise whenever the main outputs do."""
        if self.has_classes and outputs > 1:
            return 'the classes have no order. Fit one against the rest, or grades with likelihood="ordinal"'
        return None

    def typed_target(self, y: np.ndarray, outputs: int) -> np.ndarray:
        """Return valid floats in the distribution's dtype, or refuse a network with the wrong outputs."""
        if outputs != len(self.outputs):
            other = ", or 2 for noise that follows the inputs" if self.with_spread() else ""
            raise ValueError(
                f"{self.name}_likelihood takes a network with outputs={len(self.outputs)}{other}. "
                "For another number, use a PyMC distribution."
            )
        return y

    def suited_to(self, observed: Observed) -> Self:
        """Return a copy whose unset fields are taken from the training rows."""
        return self

    def scaling(self, y: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        """Return the centre and the scale by which an estimator standardises the target."""
        return 0.0, 1.0

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        """Return what the row function reads as ``table.y``, with the rows along the last axis."""
        return y[None]

    # The PyMC model.

    def add_to(self, name: str, net: Any, y: Any, row_weights: Any, **more: Any) -> Any:
        """Add this family's term to a model. ``more`` has the ``given`` parameters, exposure and clusters."""
        if not hasattr(net, "add_likelihood"):
            raise TypeError(
                f"The second argument must be the SparseNetwork itself, not {type(net).__name__}."
            )
        return net.add_likelihood(self.for_outputs(net.layout.outputs), name, y, row_weights, more)

    def starts(self) -> dict[str, np.ndarray]:
        """Return where a chain starts each ``sampled`` parameter, which also gives its shape."""
        return {name: np.ones(()) for name in self.sampled}

    def constants(self, observed: Observed) -> tuple[float, ...]:
        """Return the constants of the priors, which the row function finds after the parameters."""
        return ()

    def priors(self, term: str, constants: Sequence[float]) -> Parameters:
        """Add the ``sampled`` parameters to the PyMC model. Each must be positive."""
        return {}

    def distribution(self, output: Any, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        """Return the PyMC distribution of y, and its arguments."""
        raise NotImplementedError

    def twins(self) -> Twins:
        """Return the PyMC distributions that the kernel can evaluate as this family, each with its reader.

        A reader takes a ``steps.matching.Form`` and the distribution's parameters, in PyMC's inner order.
        """
        return {}

    def log_rows(self, output: Any, y: Any, parameters: Parameters) -> Any:
        """Return each row's term in the model's log density, as a tensor."""
        kind, arguments = self.distribution(output, parameters)
        return pm.logp(kind.dist(**arguments), y, warn_rvs=False)

    def is_observed(self, weights: Any) -> bool:
        """Say whether the term is an observed variable. PyMC cannot weight one, so that takes a Potential."""
        return weights is None and not self.is_potential

    def observe(
        self, name: str, output: Any, y: Any, weights: Any, parameters: Parameters, **shape: Any
    ) -> Any:
        if self.is_observed(weights):
            kind, arguments = self.distribution(output, parameters)
            return kind(name, **arguments, observed=y, **shape)
        by_row = self.log_rows(output, y, parameters)
        return pm.Potential(name, (by_row if weights is None else by_row * weights).sum())

    # Predictions and scores.

    def mean(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return the expected y, or the probability of each class, as (row, draw, column)."""
        return self.link.inverse(outputs)

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        """Return one column of ``mean`` in one draw, with only arithmetic and NumPy's ufuncs.

        ``export`` calls it on SQL terms, one for each output. ``parameters`` are those of the one draw.
        """
        return outputs[column] if self.link is IDENTITY else self.link.inverse(outputs[column])

    def check_formula(self) -> None:
        """Refuse a family that has changed ``mean``, and has left ``formula`` as it was."""
        owner = next(kind for kind in type(self).__mro__ if {"mean", "formula"} & set(vars(kind)))
        if "formula" not in vars(owner):
            raise ValueError(
                f"{self.title.capitalize()} cannot be exported. Give its class a formula method."
            )

    def ceiling(self, observed: Observed) -> float | None:
        """Return the highest output that is predicted, if a few stray draws could otherwise swamp a mean."""
        return None

    def risk(self, outputs: np.ndarray, times: Any, parameters: Parameters) -> np.ndarray:
        """For survival, return the chance of an event by each time, as (row, draw, time)."""
        raise NotImplementedError

    def log_ratio_at(self, outputs: np.ndarray, time: float) -> np.ndarray:
        """For survival, return the log of the hazard over the baseline's at a time, as (row, draw)."""
        raise NotImplementedError

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return the log predictive density of y, as (row, draw)."""
        raise NotImplementedError

    def log_term(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return ``log_rows`` as (row, draw). It differs from the density only for a pseudo-likelihood."""
        return self.log_density(outputs, y, parameters)

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return a new y as (row, draw), from one uniform level for each draw. The result must repeat."""
        raise NotImplementedError

    def noise_variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return the variance of a numeric y, in a shape that broadcasts to (row, draw)."""
        raise NotImplementedError

    def set_aside(self, y: np.ndarray) -> np.ndarray:
        """Return a mask of the targets that lie so far out that the family does not take them as they are."""
        return np.zeros(len(y), dtype=bool)

    def corrections(self, residuals: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        """Return further parameters of ``mean``, from the training rows, if it ``has_outliers``."""
        return {}

    def losses(
        self, y: np.ndarray, predictions: np.ndarray, plain: np.ndarray, shares: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return, by name, each row's loss under the predictions and under ``plain`` ones with no input."""
        return {"absolute_error": (np.abs(y - predictions)[:, 0], np.abs(y - plain)[:, 0])}

    def matched_given(self, probabilities: np.ndarray, observed: Observed) -> dict[str, float]:
        """Return automatic values for the ``given`` parameters, from a pilot run's class probabilities."""
        return {}

    def needed_temperature(self, given: Mapping[str, float]) -> float | None:
        """Return the top of a ladder, if these parameters make the posterior too sharp to sample without."""
        return None

    # Words.

    def shown(self, parameters: Parameters) -> dict[str, np.ndarray]:
        """Return the scalar parameters that a reader should see, under the reader's names."""
        return {}

    def prediction_names(self, names: Sequence[str]) -> list[str]:
        """Name the columns of ``mean``, given the names of the classes or of the target's columns."""
        return list(names)


class Amount(Family):
    """A family for one number."""

    task: ClassVar[Task] = "regression"
    shape_words = "response"
    accuracy_words = "is off by {score} on average {interval}. Guessing the mean would be off by {baseline}."

    def mean(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return self.link.inverse(outputs[..., :1])

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        return super().formula(outputs, parameters, 0)


def weighted_quantiles(values: np.ndarray, levels: Any, weights: np.ndarray | None) -> np.ndarray:
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")
