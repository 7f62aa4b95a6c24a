"""Measures whether the walkers agree. The search stops on the same measures that ``diagnose`` reports."""

from typing import NamedTuple

import numpy as np

from bayesnet_select.dense.bars.scored_models import ScoredModels

WALKER_LIMIT = 0.25
FREQUENCY_LIMIT = 0.1
LEAST_STEPS = 100


class Gaps(NamedTuple):
    """Differences between estimates of each input's inclusion and, last, of the number of units."""

    between_walkers: np.ndarray  # This is the range over the walkers, or over a lone walker's two halves.
    to_renormalised: np.ndarray  # This compares the visit frequencies with the renormalised scores.

    def within(self, share_of_limits: float) -> bool:
        return bool(
            self.between_walkers.max() <= share_of_limits * WALKER_LIMIT
            and self.to_renormalised.max() <= share_of_limits * FREQUENCY_LIMIT
        )


def gaps(record: ScoredModels) -> Gaps:
    paths = record.paths if len(record.paths) > 1 else np.array_split(record.paths[0], 2)
    return Gaps(
        _spread(record, [record.shares(path) for path in paths]),
        _spread(record, [record.shares(record.paths), record.renormalised]),
    )


def _spread(record: ScoredModels, estimates: list[np.ndarray]) -> np.ndarray:
    inclusion = np.ptp([record.inclusion(estimate) for estimate in estimates], axis=0)
    units = np.ptp([record.units_posterior(estimate) for estimate in estimates], axis=0)
    return np.append(inclusion, units.max())
