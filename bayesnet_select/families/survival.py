"""Right-censored times, with a piecewise constant baseline hazard.

The target has two columns: the time, and then the event. With one output, the hazards are proportional.
With two, the log hazard ratio is ``level + change * lateness``, where the lateness rises evenly from -1 in
the baseline's first step to 1 in its last. The steps hold equal shares of the events.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayesnet_select.data.axes import check_row_order
from bayesnet_select.data.censoring import brier_losses, censored_times, discordance_losses
from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import Family, Parameters, Task, weighted_quantiles
from bayesnet_select.families.links import COMPLEMENTARY_LOG_LOG

HAZARD_PRIOR = 1.0, 1.0  # A step's hazard, over the overall hazard, has this gamma prior.
MOST_STEPS, EVENTS_A_STEP = 12, 12


def survival_likelihood(
    name: str,
    net: Any,
    time: Any,
    event: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """A Potential for times that end in an ``event`` (1) or are censored (0).

    ``net.output`` is the log hazard ratio. The baseline steps at quantiles of the events' times, and
    ``{name}_baseline`` holds each step's hazard over the overall rate of events. Durations count as days.
    With ``outputs=2`` the ratio changes with time: its logarithm goes from the first output minus the second,
    in the first step, to their sum in the last.
    """
    if np.ndim(time) != 1 or np.shape(time) != np.shape(event):
        raise ValueError("time and event must be arrays with one value for each row.")
    check_row_order(getattr(net, "row_labels", None), time=time, event=event)
    y = censored_times(pd.DataFrame({"time": pd.Series(time).array, "event": pd.Series(event).array}))
    family = Survival(changes=hasattr(net, "layout") and net.layout.outputs == 2)
    return family.add_to(
        name, net, y.to_numpy(), row_weights, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


@dataclass(frozen=True)
class Survival(Family):
    horizon: float = 0.0
    unit: float = 0.0  # This is the total time at risk, over the number of events.
    knots: Sequence[float] = ()  # The steps of the baseline begin at these times.
    earliest: float = 0.0  # A time of 0 counts as this, which is half the shortest positive time.
    changes: bool = False  # True if a second output lets the effects change with time.

    name = kernel = "survival"
    task: ClassVar[Task] = "survival"
    link = COMPLEMENTARY_LOG_LOG
    sampled = ("baseline",)
    is_potential = True
    y_columns = 2
    shape_words = "logarithm of the hazard"
    accuracy_words = "puts {score} of pairs in the wrong order {interval}. A coin would get 50% wrong."

    @property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("level", "change") if self.changes else ("level",)

    def why_not_monotone(self, outputs: int) -> str | None:
        reason = "an effect that changes with time can also change its sign. Use proportional hazards"
        return reason if self.changes else None

    def invalid_targets(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        if (strange := ~np.isin(y[:, 1], (0, 1))).any():
            valid = "an event is 1 if it happened and 0 if not. Recode it, and give the time first"
            return np.column_stack([np.zeros_like(strange), strange]), valid
        return y < 0, "a time must be 0 or more. Correct it, or drop the row"

    def suited_to(self, observed: Observed) -> Self:
        if self.unit:
            return self
        time, weights, events = observed.y[:, 0], observed.counts, observed.counts * observed.y[:, 1]
        if not events.any():
            raise ValueError("No row has an event, so there is nothing to explain. Code an event as 1.")
        if not time.any():
            raise ValueError("Every time is 0. Give the time first, and then the event.")
        # An event with no time at risk would reward an ever higher hazard, and so any input that marks it.
        earliest = float(time[time > 0].min() / 2)
        time = np.maximum(time, earliest)
        steps = int(np.clip(events.sum() // EVENTS_A_STEP, 1, MOST_STEPS))
        knots = np.unique([0.0, *weighted_quantiles(time, np.arange(1, steps) / steps, events)])
        horizon = self.horizon or float(f"{weighted_quantiles(time, 0.5, weights):.2g}")
        unit, knots = float(weights @ time / events.sum()), knots[knots < time.max()]
        if self.changes and len(knots) < 2:
            raise ValueError(
                f"Effects that change with time need {2 * EVENTS_A_STEP} events or more, at several times. "
                "Use proportional hazards, which have one output."
            )
        return replace(self, horizon=horizon, unit=unit, knots=knots.tolist(), earliest=earliest)

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        time = self._time(y)
        last = self._step_of(time)
        return np.stack([y[:, 1], last, (time - np.array(self.knots)[last]) / self.unit])

    def starts(self) -> dict[str, np.ndarray]:
        return {"baseline": np.ones(len(self.knots))}

    def constants(self, observed: Observed) -> tuple[float, ...]:
        widths = np.diff(self.knots, append=self.knots[-1]) / self.unit  # No row passes the last step.
        return *widths, *HAZARD_PRIOR, np.log(self.unit)

    def priors(self, term: str, constants: Sequence[float]) -> Parameters:
        return {"baseline": pm.Gamma(f"{term}_baseline", *HAZARD_PRIOR, shape=len(self.knots))}

    def log_rows(self, output: Any, y: Any, parameters: Parameters) -> Any:
        hazards = parameters["baseline"] / np.float64(self.unit)
        spent = self._time_in_steps(self._time(pt.as_tensor(y))[:, None])
        last = pt.gt(spent, 0).sum(axis=1) - 1
        if not self.changes:
            return y[:, 1] * (output + pt.log(hazards)[last]) - pt.exp(output) * pt.dot(spent, hazards)
        logs = output[:, :1] + output[:, 1:] * self._lateness + pt.log(hazards)
        return y[:, 1] * logs[pt.arange(last.shape[0]), last] - (pt.exp(logs) * spent).sum(axis=1)

    @property
    def _lateness(self) -> np.ndarray:
        return np.linspace(-1, 1, len(self.knots))

    def _time(self, y: Any) -> Any:
        return y[:, 0].clip(np.float64(self.earliest), np.inf)

    def _step_of(self, times: Any) -> np.ndarray:
        return np.maximum(np.searchsorted(self.knots, times) - 1, 0)

    def _time_in_steps(self, times: Any) -> Any:
        """Split each time, given as (time, 1), into the time spent in each step."""
        return (times - np.array(self.knots)).clip(0, np.diff(self.knots, append=1e300))

    def _log_ratio(self, outputs: np.ndarray, step: Any) -> np.ndarray:
        """Return the log hazard ratio in a step, as (row, draw)."""
        return outputs[..., 0] + (outputs[..., 1] * self._lateness[step] if self.changes else 0)

    def log_ratio_at(self, outputs: np.ndarray, time: float) -> np.ndarray:
        return self._log_ratio(outputs, self._step_of(time))

    def _hazards(self, outputs: np.ndarray, parameters: Parameters) -> Iterator[np.ndarray]:
        """Yield each step's hazard as (row, draw). One step at a time takes little memory."""
        for step, baseline in enumerate(parameters["baseline"].T / self.unit):
            if self.changes or not step:
                ratio = self._log_ratio(outputs, step)
                np.exp(ratio.clip(-300, 300, out=ratio), out=ratio)
            yield ratio * baseline

    def risk(self, outputs: np.ndarray, times: Any, parameters: Parameters) -> np.ndarray:
        spent = self._time_in_steps(np.reshape(times, (-1, 1)))
        if not self.changes:
            baseline = parameters["baseline"] @ spent.T / self.unit
            return -np.expm1(-np.exp(outputs.clip(max=300)) * baseline)
        reached = spent.T[: max(spent.any(axis=0).sum(), 1)]
        steps = zip(reached, self._hazards(outputs, parameters), strict=False)
        return -np.expm1(-sum(hazard[..., None] * time for time, hazard in steps))

    def mean(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return self.risk(outputs, self.horizon, parameters)

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        hazards = parameters["baseline"] * self._time_in_steps(np.float64(self.horizon)) / self.unit
        if self.changes:
            steps = zip(hazards[hazards > 0], self._lateness, strict=False)
            hazard = sum(one * np.exp(lateness * outputs[1]) for one, lateness in steps)
        else:
            hazard = hazards.sum()
        return 1.0 - np.exp(-hazard * np.exp(outputs[0]))

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        last, spent = self._step_of(self._time(y)), self._time_in_steps(self._time(y)[:, None])
        at_event = (
            self._log_ratio(outputs, last[:, None]) + np.log(parameters["baseline"] / self.unit).T[last]
        )
        steps = zip(self._hazards(outputs, parameters), spent.T, strict=True)
        return y[:, 1:] * at_event - sum(hazard * time[:, None] for hazard, time in steps)

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return the time of an event, as if no row were censored."""
        left, time = -np.log1p(-levels), np.zeros(outputs.shape[:2])
        widths = np.diff(self.knots, append=np.inf)
        for hazard, width in zip(self._hazards(outputs, parameters), widths, strict=True):
            spent = (left / hazard).clip(0, width)
            left, time = np.where(spent < width, 0, left - spent * hazard), time + spent
        return time

    def losses(
        self, y: np.ndarray, predictions: np.ndarray, plain: np.ndarray, shares: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        ours, theirs = (brier_losses(y, risks[:, 0], shares, self.horizon) for risks in (predictions, plain))
        disorder = discordance_losses(y, predictions[:, 0], shares), np.full(len(y), 0.5)
        return {"brier_score": (ours, theirs), "discordance_rate": disorder}

    def prediction_names(self, names: Sequence[str]) -> list[str]:
        return [f"risk by {names[0]} {self.horizon:,.10g}"]
