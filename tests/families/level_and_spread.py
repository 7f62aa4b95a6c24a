"""A whole family from outside the package: Normal noise, with outputs for its mean and its log sd."""

import numpy as np
import pymc as pm
from scipy import stats

from bayesnet_select.families.base import Amount
from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import exp


@inner
def rows(w, f, exact):
    y, weight, total = f.table.y[0], f.table.weight, 0.0
    for i in range(len(y)):
        precision, residual = exp(-2 * f.output[1, i]), y[i] - f.output[0, i]
        f.slope[0, i] = weight[i] * precision * residual
        f.slope[1, i] = weight[i] * (precision * residual**2 - 1)
        f.curve[0, i], f.curve[1, i] = weight[i] * precision, 2 * weight[i]
        f.term[i] = -0.5 * np.log(2 * np.pi) - f.output[1, i] - 0.5 * precision * residual**2
        total += weight[i] * f.term[i]
    return total


class LevelAndSpread(Amount):
    name = "level_and_spread"
    kernel = __name__
    outputs = ("level", "spread")
    handicap = 10
    reason_words = "the noise changes with the level"

    def scaling(self, y, weights):
        return float(y.mean()), float(y.std())

    def distribution(self, output, parameters):
        return pm.Normal, {"mu": output[:, 0], "sigma": pm.math.exp(output[:, 1])}

    def log_density(self, outputs, y, parameters):
        return stats.norm.logpdf(y, outputs[..., 0], np.exp(outputs[..., 1]))

    def predictive(self, outputs, levels, parameters):
        return outputs[..., 0] + np.exp(outputs[..., 1]) * stats.norm.ppf(levels)

    def noise_variance(self, outputs, parameters):
        return np.exp(2 * outputs[..., 1])
