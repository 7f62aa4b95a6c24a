"""Noise whose size follows the inputs, as a second output of the network."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from bayesnet_select.families.base import Amount, Parameters


@dataclass(frozen=True)
class Scaled(Amount):
    """A family whose noise has a scale. That is one sampled parameter, or else ``exp`` of a second output.

    The second output has a bias, so it replaces the parameter, which could not be told from that bias.
    """

    has_spread: bool = False

    noise_parameters: ClassVar[tuple[str, ...]]  # The first of these sets the scale of constant noise.

    @property
    def outputs(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("level", "spread") if self.has_spread else ("level",)

    @property
    def sampled(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.noise_parameters[self.has_spread :]

    @property
    def kernel(self) -> str:  # type: ignore[override]
        return "spread" if self.has_spread else str(self.name)

    @property
    def has_free_scale(self) -> bool:
        return not self.has_spread

    def with_spread(self) -> Self | None:
        return replace(self, has_spread=True)

    def variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return the square of the scale, in a shape that broadcasts to (row, draw)."""
        return np.exp(2 * outputs[..., 1].clip(-150, 150)) if self.has_spread else parameters["variance"]

    def level_and_variance(self, output: Any, parameters: Parameters) -> tuple[Any, Any]:
        """Return the centre and the square of the scale, as tensors."""
        if self.has_spread:
            return output[:, 0], (2 * output[:, 1]).exp()
        return output, parameters["variance"]
