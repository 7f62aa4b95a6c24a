"""The models that a search may visit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from bayesnet_select.dense.bars.fitting.weights import Architecture


class Model(NamedTuple):
    inputs: tuple[int, ...]  # They are in rising order, and a group counts as one input.
    units: int


@dataclass(frozen=True)
class ModelSpace:
    """Every set of inputs that has the forced ones, with 0 to ``max_units`` units.

    It omits models with more than ``max_parameters``, and those with units but no input, which are constant.
    """

    widths: tuple[int, ...]  # An input's width is its number of encoded columns.
    max_units: int
    forced: tuple[int, ...] = ()
    outputs: int = 1
    regression: bool = False
    max_parameters: float = np.inf

    @cached_property
    def free(self) -> list[int]:
        return [index for index in range(len(self.widths)) if index not in self.forced]

    @property
    def smallest(self) -> Model:
        return Model(self.forced, 0)

    def shape(self, model: Model) -> Architecture:
        return Architecture(
            sum(self.widths[i] for i in model.inputs), model.units, self.outputs, self.regression
        )

    def __contains__(self, model: Model) -> bool:
        if not model.inputs:
            return model == self.smallest
        return (
            0 <= model.units <= self.max_units
            and self.shape(model).parameters <= self.max_parameters
            and all(index in model.inputs for index in self.forced)
        )

    def __iter__(self) -> Iterator[Model]:
        for count in range(self._most_free_inputs() + 1):
            for chosen in combinations(self.free, count):
                inputs = tuple(sorted(self.forced + chosen))
                yield from (m for units in range(self.max_units + 1) if (m := Model(inputs, units)) in self)

    def log_size(self) -> float:
        return float(logsumexp(self.log_counts()))

    def log_counts(self, holding: int | None = None) -> np.ndarray:
        """Return the log number of models with 0, 1, ... free inputs, or of those with input ``holding``."""
        fixed = self.forced if holding is None else (*self.forced, holding)
        others = [self.widths[index] for index in self.free if index != holding]
        fixed_columns = sum(self.widths[index] for index in fixed)
        subsets = _log_subset_counts(others, int(min(sum(others), self.max_parameters / self.outputs)))
        sizes = np.array([self._sizes_allowed(fixed_columns + extra) for extra in range(subsets.shape[1])])
        counts = np.full(len(self.free) + 1, -np.inf)
        first = len(fixed) - len(self.forced)
        with np.errstate(divide="ignore"):
            counts[first : first + len(subsets)] = logsumexp(subsets + np.log(sizes), axis=1)
        return counts

    def _sizes_allowed(self, columns: int) -> int:
        if not columns:
            return 1
        shapes = (
            Architecture(columns, units, self.outputs, self.regression) for units in range(self.max_units + 1)
        )
        return sum(shape.parameters <= self.max_parameters for shape in shapes)

    def _most_free_inputs(self) -> int:
        return int(np.flatnonzero(np.isfinite(self.log_counts())).max())


def _log_subset_counts(widths: Sequence[int], max_columns: int) -> np.ndarray:
    """Return the log number of subsets of the inputs, by their number of inputs and of columns."""
    table = np.full((min(len(widths), max_columns) + 1, max_columns + 1), -np.inf)
    # Inputs of the commonest width are counted by a binomial coefficient, and the rest join one at a time.
    common, many = Counter(widths).most_common(1)[0] if widths else (1, 0)
    taken = np.arange(min(many, max_columns // common) + 1)
    table[taken, taken * common] = gammaln(many + 1) - gammaln(taken + 1) - gammaln(many - taken + 1)
    for width in widths:
        if width != common and width <= max_columns:
            table[1:, width:] = np.logaddexp(table[1:, width:], table[:-1, :-width])
    return table
