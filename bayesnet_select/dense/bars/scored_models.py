"""The models that a search scored, as arrays, and the probabilities that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from bayesnet_select.dense.bars.space import Model

_BATCHES = 10  # Each walker's path is cut into this many batches, for the Monte Carlo error.


@dataclass(frozen=True, eq=False)
class ScoredModels:
    """Every model that was scored, and where the walkers went after their burn-in."""

    has_input: sparse.csr_array  # (models, inputs)
    units: np.ndarray
    scores: np.ndarray  # A score is the BIC plus the log prior.
    paths: np.ndarray  # These are model numbers by (walker, step). An exhaustive search has none.

    @classmethod
    def of(cls, scores: dict[Model, float], paths: list[list[Model]], inputs: int) -> "ScoredModels":
        number = {model: position for position, model in enumerate(scores)}
        members = np.array([index for model in scores for index in model.inputs], dtype="int32")
        return cls(
            incidence(members, np.array([len(model.inputs) for model in scores]), inputs),
            np.array([model.units for model in scores]),
            np.array(list(scores.values())),
            np.array(
                [[number[model] for model in path] for path in paths] or np.empty((0, 0)), dtype="int32"
            ),
        )

    def model(self, number: int) -> Model:
        start, end = self.has_input.indptr[number : number + 2]
        return Model(tuple(self.has_input.indices[start:end].tolist()), int(self.units[number]))

    @cached_property
    def renormalised(self) -> np.ndarray:
        """Each model's exp(score), as a share of the total over the models that were scored."""
        return softmax(self.scores)

    @cached_property
    def visits(self) -> np.ndarray:
        return np.bincount(self.paths.ravel(), minlength=len(self.scores))

    def probabilities(self, search: str) -> np.ndarray:
        """Return the walkers' visit frequencies for MC3, and otherwise the renormalised scores."""
        return self.shares(self.paths) if search == "mc3" and self.paths.size else self.renormalised

    def shares(self, path: np.ndarray) -> np.ndarray:
        """Return the share of a path's steps that were spent at each model."""
        return np.bincount(path.ravel(), minlength=len(self.scores)) / path.size

    def inclusion(self, probabilities: np.ndarray) -> np.ndarray:
        return np.minimum(self.has_input.T @ probabilities, 1.0)

    def units_posterior(self, probabilities: np.ndarray) -> np.ndarray:
        return np.bincount(self.units, probabilities)

    def inclusion_error(self) -> np.ndarray:
        """Return the standard error of each input's visit frequency, by the method of batch means."""
        if self.paths.shape[1] < _BATCHES:
            return np.full(self.has_input.shape[1], 0.5 if self.paths.size else 0.0)
        batches = [batch for path in self.paths for batch in np.array_split(path, _BATCHES)]
        error = self._error_of_mean(batches)
        # Batches of a stuck walker agree with each other, but not with the other walkers.
        return np.maximum(error, self._error_of_mean(list(self.paths))) if len(self.paths) > 1 else error

    def _error_of_mean(self, paths: list[np.ndarray]) -> np.ndarray:
        means = np.array([self.inclusion(self.shares(path)) for path in paths])
        return means.std(axis=0, ddof=1) / np.sqrt(len(means))


def incidence(members: np.ndarray, counts: np.ndarray, inputs: int) -> sparse.csr_array:
    """Return a (model, input) matrix, from the models' inputs end to end and the number that each has."""
    ends = np.concatenate([[0], np.cumsum(counts)])
    return sparse.csr_array((np.ones(len(members)), members, ends), shape=(len(counts), inputs))
