"""Link functions: how the network's outputs become a mean or a probability, and how effects are told."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special


class Link(NamedTuple):
    """``inverse`` takes and returns (..., output)."""

    inverse: Callable[[np.ndarray], np.ndarray]
    scale_words: str = ""  # This ends the sentence "The effect is curved".
    ratio_of: str | None = None  # The exponential of a change in the output is a ratio of these.
    gives_probability: bool = False
    is_compiled: bool = False  # True if the kernel can apply the inverse as it predicts, which is faster.


def with_both_classes(probabilities: np.ndarray) -> np.ndarray:
    """Return (..., class), also where a single column holds the probability of the second of two classes."""
    if probabilities.shape[-1] > 1:
        return probabilities
    return np.concatenate([1 - probabilities, probabilities], axis=-1)


def _class_probabilities(logits: np.ndarray) -> np.ndarray:
    if logits.shape[-1] == 1:
        return with_both_classes(special.expit(logits))
    return special.softmax(logits, axis=-1)


def _event_probability(log_hazard: np.ndarray) -> np.ndarray:
    return -np.expm1(-np.exp(log_hazard.clip(max=300)))


IDENTITY = Link(np.asarray)
LOG = Link(np.exp, " on the log scale", "mean")
RANKS = Link(np.asarray, " on the scale of ranks")  # The family itself holds the rest of the way to a mean.
LOGIT = Link(_class_probabilities, " in the log odds", "odds", gives_probability=True, is_compiled=True)
CUMULATIVE_LOGIT = Link(special.expit, " in the log odds", "odds", gives_probability=True)
COMPLEMENTARY_LOG_LOG = Link(_event_probability, " on the log scale", "hazard", gives_probability=True)
