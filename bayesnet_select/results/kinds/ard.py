"""The trace of an ARD network."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesnet_select.compat.arviz import Trace, group, group_names
from bayesnet_select.results.diagnostics.nuts import nuts_faults, probe_rows
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.prediction.predictor import Predictor
from bayesnet_select.results.verdict import Verdict

_MOST_VALUES = 2_000_000  # At most this many activations are held in memory at once.
_LEAST_PROBABILITY = 1e-15
_WEIGHTS = ("hidden_bias", "hidden_weights", "output_bias", "output_weights")


class ArdFit(Fit):
    described_as = "an ARD network"
    method = "neural network with relevance priors"
    ranked_by = ("scale",)

    @staticmethod
    def holds(idata: Trace) -> bool:
        return "posterior" in group_names(idata) and {"input_scale", *_WEIGHTS} <= set(
            group(idata, "posterior")
        )

    def _table(self) -> pd.DataFrame:
        """Return the posterior of each input's scale, which is the typical size of its outgoing weights."""
        scales = group(self.idata, "posterior")["input_scale"]
        quantiles = np.quantile(np.concatenate(scales.values), [0.5, 0.05, 0.95], axis=0).T
        names = [str(name) for name in scales["input"].values]
        return pd.DataFrame(quantiles, names, ["scale", "scale_lower", "scale_upper"])

    def verdict(self) -> Verdict:
        """Judge the predictions and scales. Raw weights are not identified: units swap places and signs."""
        posterior, statistics = group(self.idata, "posterior"), group(self.idata, "sample_stats")
        diverging, X = statistics["diverging"].values, group(self.idata, "constant_data")["X"]
        probed = np.hstack(list(self.chunks(probe_rows(X.transpose("row", "column").values))))
        quantities = {"the predictions": probed.reshape(*diverging.shape, -1)}
        for index, name in enumerate(posterior["input"].values):
            quantities[f"the scale of {name}"] = posterior["input_scale"].values[..., index]
        faults = [*filter(None, [self.interruption]), *nuts_faults(quantities, diverging)]
        if faults or not diverging.any():
            return Verdict(not faults, faults)
        return Verdict(True, [f"{diverging.sum():,} of {diverging.size:,} draws diverged."])

    @property
    def interruption(self) -> str | None:
        kept, asked = self.draw_shape[1], group(self.idata, "sample_stats").attrs.get("draws_requested", 0)
        return f"Sampling was interrupted after {kept:,} of {asked:,} draws." if kept < asked else None

    def predictor_with(self, most: int) -> Predictor:
        step = -(-group(self.idata, "sample_stats")["diverging"].size // most)
        return Predictor.of_dense(lambda X: np.hstack(list(self.chunks(X, step))), self.idata, self.record)

    def weights(self, step: int = 1) -> list[np.ndarray]:
        """Return the units' biases and weights, and then the outputs', each by draw."""
        posterior = group(self.idata, "posterior")
        return [np.concatenate(posterior[name].values[:, ::step]) for name in _WEIGHTS]

    def chunks(self, X: np.ndarray, step: int = 1) -> Iterator[np.ndarray]:
        """Yield (draw, row, class) probabilities for a few encoded rows at a time, thinned by ``step``."""
        hidden_bias, hidden, bias, output = self.weights(step)
        rows = max(1, _MOST_VALUES // max(hidden_bias.size, bias.size))
        for start in range(0, len(X), rows):
            logits = np.tanh(X[start : start + rows] @ hidden + hidden_bias[:, None]) @ output + bias[:, None]
            if logits.shape[-1] == 1:
                logits = np.concatenate([np.zeros_like(logits), logits], axis=-1)
            yield softmax(logits, axis=-1).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
