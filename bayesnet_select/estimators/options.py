"""The parameters of the sparse network's estimators, each declared once. ``BNNClassifier`` describes them.

scikit-learn reads an estimator's parameters from its ``__init__``, which ``dataclass`` writes. The fields of
the last base class come first in it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from bayesnet_select.network.priors import StructurePrior


@dataclass(eq=False, repr=False)
class SizeOptions:
    hidden_units: int | str = "auto"


@dataclass(eq=False, repr=False)
class LikelihoodOptions:
    likelihood: str = "auto"
    tau: float | str = "auto"


@dataclass(eq=False, repr=False)
class PriorOptions:
    structure_prior: StructurePrior | None = None
    weight_scale: float | str = "auto"
    always_include: Iterable[str | int] = ()
    groups: Mapping[str, Iterable[str | int]] | None = None


@dataclass(eq=False, repr=False)
class SchemeOptions:
    """Only a classifier has these, since the paper's scheme is improper with a learned noise."""

    sampler: str = "tuned"


@dataclass(eq=False, repr=False)
class RunOptions:
    rungs: int | str | Sequence[float] = "auto"
    max_temperature: float | None = None
    step_size: float | None = None
    draws: int | str = "auto"
    tune: int | str = "auto"
    chains: int | str = "auto"
    n_jobs: int | None = -1
    random_state: Any = None
    progressbar: bool = True
    checkpoint: str | os.PathLike[str] | None = None
    _: KW_ONLY
    fdr: float | None = None
    weight_kind: str = "auto"
    cluster_slopes: str | Sequence[str] = "auto"
    monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None
