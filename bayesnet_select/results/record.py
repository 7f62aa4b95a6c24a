"""What an estimator records of its fit, as one JSON attribute of the trace."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from typing import Any

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.labels import Labels

ATTRIBUTE = "bayesnet_select"
FORMAT_VERSION = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class FitRecord:
    """The fields are keys of the saved format: see docs/file-formats.md."""

    format_version: int = FORMAT_VERSION
    estimator: str
    params: dict[str, Any]  # Each value is in the form that ``estimators.parameters.to_json`` gives.
    params_at_save: dict[str, Any] | None = None
    settings: dict[str, str]
    encoder: InputEncoder
    labels: Labels | None
    target: str
    target_names: list[str]
    members: dict[str, list[str]]
    groups: dict[str, list[str]]
    forced: list[str]
    named_columns: bool
    rows: int
    seed: int
    notes: list[str]
    versions: dict[str, str]
    target_ndim: int = 1
    target_mean: float = 0.0  # The sparse network's target was standardised by this and the scale.
    target_scale: float = 1.0
    tau: float | None = None
    reasons: dict[str, str] = field(default_factory=dict)  # By setting, these say why "auto" chose as it did.
    exposure_name: str | None = None  # This is the name of the column, if it had one.
    clusters_name: str | None = None
    time_name: str | None = None
    clusters_source: str | None = None  # These two are what ``clusters_`` and ``time_`` say.
    time_source: str | None = None
    lookup_column: str | None = None  # A new row has its cluster or its time in this column of X.
    confounders: list[str] = field(default_factory=list)  # These were forced in too, beside ``forced``.
    weight_kind: str | None = None
    tempering: float = 1.0  # Every row's weight was divided by this.
    doubts: list[str] = field(default_factory=list)  # These are faults in the evidence, for the verdict.
    has_durations: bool = False  # True if times or exposures were durations, which count as days.
    from_file: bool = False  # True if rows go by their number in a file, and not by their position from 0.
    outlying_rows: list[list[Any]] = field(default_factory=list)  # Each is a number, a target and its mean.
    column_labels: list[Any] | None = None  # These are kept if they are not text. A tuple becomes a list.
    interrupted: bool = False  # True if Ctrl-C ended a sparse network's run.

    @classmethod
    def of(cls, idata: Trace) -> FitRecord | None:
        """Return None for the trace of a hand-written model."""
        if ATTRIBUTE not in idata.attrs:
            return None
        saved = json.loads(idata.attrs[ATTRIBUTE])
        saved["encoder"] = InputEncoder.from_dict(saved["encoder"])
        saved["labels"] = saved["labels"] and Labels.from_dict(saved["labels"])
        return cls(**{one.name: saved[one.name] for one in fields(cls) if one.name in saved})

    def stamp(self, idata: Trace) -> Trace:
        idata.attrs[ATTRIBUTE] = json.dumps(vars(self), allow_nan=False, default=lambda part: part.to_dict())
        return idata

    @property
    def scaling(self) -> tuple[float, float]:
        return self.target_mean, self.target_scale

    @property
    def given_names(self) -> dict[str, Any]:
        """Each input's name as its column had it."""
        labels = (tuple(one) if isinstance(one, list) else one for one in self.column_labels or ())
        return dict(zip(self.encoder.inputs, labels, strict=False))

    @property
    def outputs(self) -> list[str]:
        """The classes, or the targets."""
        return list(map(str, self.labels.classes.tolist() if self.labels else self.target_names))
