"""Random numbers from xoshiro256++. A stream is its four words of state, which a checkpoint can hold."""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner

_U = np.uint64


def new_streams(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.integers(1, 2**64, size=(count, 4), dtype=np.uint64)


@inner
def uniform(stream: np.ndarray) -> float:
    """Draw a uniform number strictly between 0 and 1."""
    a, b, c, d = stream[0], stream[1], stream[2], stream[3]
    word = (((a + d) << _U(23)) | ((a + d) >> _U(41))) + a
    c ^= a
    d ^= b
    stream[0], stream[1] = a ^ d, b ^ c
    stream[2], stream[3] = c ^ (b << _U(17)), (d << _U(45)) | (d >> _U(19))
    return (np.int64(word >> _U(12)) + 0.5) * 2.0**-52


@inner
def below(stream: np.ndarray, count: int) -> int:
    """Draw a whole number uniformly from 0 to ``count - 1``."""
    return min(int(uniform(stream) * count), count - 1)


@inner
def normal(stream: np.ndarray) -> float:
    """Draw a standard Normal by Leva's ratio of uniforms, which seldom needs a logarithm."""
    while True:
        u, v = uniform(stream), 1.7156 * (uniform(stream) - 0.5)
        x, y = u - 0.449871, abs(v) + 0.386595
        squeeze = x * x + y * (0.19600 * y - 0.25472 * x)
        if squeeze < 0.27597 or (squeeze < 0.27846 and v * v < -4.0 * u * u * math.log(u)):
            return v / u


@inner
def gamma(stream: np.ndarray, shape: float) -> float:
    """Draw a gamma variable with a shape of at least 1, by Marsaglia and Tsang's method."""
    d = shape - 1.0 / 3.0
    while True:
        z = normal(stream)
        v = (1.0 + z / math.sqrt(9.0 * d)) ** 3
        if v > 0.0 and math.log(uniform(stream)) < 0.5 * z * z + d * (1.0 - v + math.log(v)):
            return d * v


@inner
def passes(stream: np.ndarray, log_chance: float) -> bool:
    """Return True with probability min(1, exp(log_chance)). NaN never passes."""
    return log_chance >= 0.0 or (log_chance > -37.0 and math.log(uniform(stream)) < log_chance)
