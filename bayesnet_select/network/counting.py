"""Exact sums of the truncated-Poisson mass over all valid structures.

With B = 1 + z, the structures' generating function by size is a polynomial in B with whole
coefficients. The mass that B^e collects is the Laguerre polynomial L_e(-rate). The coefficients
alternate in sign, so the sum is taken in decimal arithmetic with digits to spare.
"""

import decimal
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from math import comb, factorial, log10

from bayesnet_select.network.connections import Layout

Polynomial = dict[int, int]  # exponent of B -> coefficient


def log_masses(layout: Layout, rate: float, min_size: int, without: Sequence[int]) -> list[float]:
    """Return the log total mass when ``w`` free columns have no connection, for each w in ``without``."""
    free = len(layout.columns) - sum(_forced_widths(layout))
    return _log_sums(layout, rate, min_size, [{free - w: 1} for w in without], 0)


def log_set_masses(
    layout: Layout, rate: float, min_size: int, counts: Sequence[Sequence[int]]
) -> list[float]:
    """Return the log mass of one set of free inputs, for each row of ``counts`` of inputs by width."""
    sums = []
    for row in counts:
        # Inclusion-exclusion over the inputs that have no connection after all.
        terms = {0: 1}
        for width, count in zip(layout.free_widths, row, strict=True):
            terms = _times(terms, {width * n: (-1) ** (count - n) * comb(count, n) for n in range(count + 1)})
        sums.append(terms)
    return _log_sums(layout, rate, min_size, sums, max(map(sum, counts)))


def _log_sums(
    layout: Layout, rate: float, min_size: int, sums: list[Polynomial], required: int
) -> list[float]:
    """Return the logs of signed sums of masses. Each sum maps a number of free columns to a coefficient."""
    forced = _forced_widths(layout)
    required += len(forced) + min_size
    lost_digits = required * (6 + abs(log10(rate))) + layout.units * (1 + layout.outputs)
    with decimal.localcontext(prec=60 + int(lost_digits), Emax=decimal.MAX_EMAX):
        mass = _mass_of_powers(layout.n_connections, Decimal(rate), min_size)
        by_columns = {
            free: sum((c * mass[e] for e, c in _structures(layout, free, forced).items()), Decimal(0))
            for free in set().union(*sums)
        }
        totals = [sum((c * by_columns[free] for free, c in terms.items()), Decimal(0)) for terms in sums]
    return [
        float(total.ln(decimal.Context(prec=30, Emax=decimal.MAX_EMAX)))
        if _largest_size(layout, sum(forced) + max(terms)) >= min_size
        else float("-inf")
        for total, terms in zip(totals, sums, strict=True)
    ]


def _forced_widths(layout: Layout) -> list[int]:
    return [int(width) for width, forced in zip(layout.input_widths, layout.forced, strict=True) if forced]


def _largest_size(layout: Layout, columns: int) -> int:
    return layout.n_connections - (len(layout.columns) - columns) * (layout.units + layout.outputs)


def _mass_of_powers(largest: int, rate: Decimal, min_size: int) -> list[Decimal]:
    """Return, for each e, the sum over m >= min_size of C(e, m) rate^m / m!."""
    laguerre = [Decimal(1), 1 + rate]
    for e in range(1, largest):
        laguerre.append(((2 * e + 1 + rate) * laguerre[e] - e * laguerre[e - 1]) / (e + 1))
    small = [rate**m / factorial(m) for m in range(min_size)]
    return [
        whole - sum((comb(e, m) * mass for m, mass in enumerate(small)), Decimal(0))
        for e, whole in enumerate(laguerre)
    ]


def _structures(layout: Layout, free: int, forced: list[int]) -> Polynomial:
    """Return the generating polynomial, by inclusion-exclusion over the units that the columns may feed."""
    q, total = layout.outputs, defaultdict[int, int](int)
    for reached in range(layout.units + 1):
        targets = reached + q
        term = {targets * (free + 1): comb(layout.units, reached)}
        factors = [{q: 1, 0: -1}] * reached + [{0: 2, q: -1}] * (layout.units - reached)
        for factor in factors + [{targets * width: 1, 0: -1} for width in forced]:
            term = _times(term, factor)
        for exponent, coefficient in term.items():
            total[exponent] += coefficient
    return total


def _times(a: Polynomial, b: Polynomial) -> Polynomial:
    product = defaultdict[int, int](int)
    for i, x in a.items():
        for j, y in b.items():
            product[i + j] += x * y
    return product
