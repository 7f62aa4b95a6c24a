"""One quantile of a number, under the pinball loss. It says nothing of the rest of the distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesnet_select.families.base import Family, Parameters


@dataclass(frozen=True)
class Quantile(Family):
    """The asymmetric Laplace's density, with a ``scale`` that is calibrated and not sampled."""

    q: float = 0.5
    scale: float = 1.0

    name = kernel = "quantile"
    is_potential = True
    shape_words = "quantile"

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        return np.stack([y, np.full(len(y), self.q), np.full(len(y), 1 / self.scale)])

    def log_rows(self, output: Any, y: Any, parameters: Parameters) -> Any:
        return self._pinball(y - output) / np.float64(-self.scale)

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        return np.log(self.q * (1 - self.q) / self.scale) + self.log_rows(outputs[..., 0], y, parameters)

    def losses(
        self, y: np.ndarray, predictions: np.ndarray, plain: np.ndarray, shares: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        return {"pinball_loss": (self._pinball(y - predictions)[:, 0], self._pinball(y - plain)[:, 0])}

    def prediction_names(self, names: Any) -> list[str]:
        return [f"{self.q:g} quantile" if name == "output" else name for name in names]

    def _pinball(self, residuals: Any) -> Any:
        return residuals * (np.float64(self.q) - (residuals < 0))
