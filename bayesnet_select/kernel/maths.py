"""Elementary functions that make no call into libm, which would stop a loop from vectorising.

Each is accurate to a few roundings. ``exp`` and ``tanh`` keep the precision of their argument.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from bayesnet_select.kernel.compile import inner, ordered

_LOG2_E = 1 / math.log(2)
_LN_2 = math.log(2)
LEVELS_OFF = 500 * _LN_2  # Beyond this size of a float64 argument, ``exp`` is constant.


def _exp_series(degree: int) -> tuple[float, ...]:
    """Return the coefficients, highest first, of the Chebyshev interpolant of 2^r on [-1/2, 1/2]."""
    fitted = np.polynomial.Chebyshev.interpolate(np.exp2, degree, domain=[-0.5, 0.5])
    rising = fitted.convert(kind=np.polynomial.Polynomial, domain=[-1, 1]).coef
    return (*(float(c) for c in rising[:0:-1]), 1.0)


_EXP_64 = _exp_series(10)
_EXP_32 = tuple(np.float32(c) for c in _exp_series(5))
_ATANH = tuple(2 / k for k in range(19, 0, -2))
_STIRLING = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_SUFFICES = 1e4  # From here on, one term of the series is exact to rounding.
_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


@intrinsic
def _reinterpret(typing_context: Any, value: Any) -> Any:
    """Return the bits of a float as an integer of the same width, or the reverse."""
    pairs = {types.float64: types.int64, types.float32: types.int32}
    result = (pairs | {v: k for k, v in pairs.items()})[value]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(value), generate


@intrinsic
def like(typing_context: Any, value: Any, example: Any) -> Any:
    """Cast ``value`` to the precision of ``example``. A plain constant would promote float32 to float64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], value, example)

    return example(value, example), generate


@ordered
def _polynomial(coefficients: tuple, x: Any) -> Any:
    total = coefficients[0]
    for c in coefficients[1:]:
        total = total * x + c
    return total


@ordered
def clamp(x: Any, bound: float) -> Any:
    """Limit x to [-bound, bound]. Unlike min and max, the comparisons let NaN through."""
    high = like(bound, x)
    x = high if x > high else x
    return -high if x < -high else x


@ordered
def _exp_64(x: float) -> float:
    power = clamp(x * _LOG2_E, 500.0)
    shifted = power + (1.5 * 2.0**52 + 1023)  # This rounds, and leaves the biased exponent in the low bits.
    rest = power - (shifted - (1.5 * 2.0**52 + 1023))
    return _polynomial(_EXP_64, rest) * _reinterpret(_reinterpret(shifted) << 52)


@ordered
def _exp_32(x: np.float32) -> np.float32:
    # The narrow bound keeps products of small results away from slow subnormal numbers.
    power = clamp(x * np.float32(_LOG2_E), 30.0)
    shifted = power + np.float32(1.5 * 2.0**23 + 127)
    rest = power - (shifted - np.float32(1.5 * 2.0**23 + 127))
    return _polynomial(_EXP_32, rest) * _reinterpret(np.int32(_reinterpret(shifted) << 23))


def exp(x: Any) -> Any:
    """Return e^x, limited to between 2^-500 and 2^500, or in single precision 2^-30 and 2^30."""
    raise NotImplementedError("Only compiled code calls this.")


@overload(exp, jit_options={"_nrt": False, "forceinline": True, "fastmath": False})
def _choose_exp(x):  # type: ignore[no-untyped-def]  # Numba compares this signature with the lambdas'
    return (lambda x: _exp_32(x)) if x == types.float32 else (lambda x: _exp_64(x))


@ordered
def tanh(x: Any) -> Any:
    one = like(1.0, x)
    return one - (one + one) / (exp(x + x) + one)


@ordered
def log(x: float) -> float:
    """Return the logarithm of a positive float64."""
    # Shifting by the bits of sqrt(1/2) centres the mantissa on 1, where the series is short.
    bits = _reinterpret(x) + (0x3FF0000000000000 - 0x3FE6A09E667F3BCD)
    mantissa = _reinterpret((bits & 0x000FFFFFFFFFFFFF) + 0x3FE6A09E667F3BCD)
    biased = np.int64(np.uint64(bits) >> np.uint64(52))
    exponent = _reinterpret(biased | 0x4330000000000000) - (2.0**52 + 1023)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * _LN_2 + s * _polynomial(_ATANH, s * s)


@ordered
def log1p(x: float) -> float:
    """Return log(1 + x) for a float64 of 0 or more, without losing a small x to rounding."""
    rounded = 1.0 + x
    return log(rounded) + (x - (rounded - 1.0) if x < 1.0 else 0.0)


@ordered
def log_gamma(x: float) -> float:
    """Return log Gamma(x) for 0 < x < 1e38, from Stirling's series at x + 8 and the recurrence."""
    pair, far = x * (x + 7.0), x + 8.0
    rising, inverse = pair * (pair + 6.0) * (pair + 10.0) * (pair + 12.0), 1.0 / far
    series = inverse * _polynomial(_STIRLING, inverse * inverse)
    return (far - 0.5) * log(far) - far + _HALF_LOG_TWO_PI + series - log(rising)


@ordered
def log_gamma_ratio(a: float, step: float) -> float:
    """Return log(Gamma(a + step) / (Gamma(a) a^step)), which tends to 0 as ``a`` grows.

    For a large ``a`` the difference of two log-gammas would be all rounding, so it is taken analytically.
    """
    if a < _STIRLING_SUFFICES:
        return log_gamma(a + step) - log_gamma(a) - step * log(a)
    return (a + step - 0.5) * log1p(step / a) - step - step / (12.0 * a * (a + step))


@inner
def log_normal(x: float, mean: float, precision: float) -> float:
    """Return the log density of a Normal distribution."""
    return 0.5 * (math.log(precision / (2 * math.pi)) - precision * (x - mean) ** 2)
