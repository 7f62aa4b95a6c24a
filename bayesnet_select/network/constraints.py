"""What a user's knowledge asks of a network: directions, odds and forced inputs, and where it is refused."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.grouping import find_input
from bayesnet_select.data.messages import quoted, warn
from bayesnet_select.data.observed import Slope
from bayesnet_select.families.base import Family
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.priors import CappedSparsity, StructurePrior

MOST_DIRECT_COLUMNS = 20  # An input with more, such as a hospital, has too many effects to leave unshrunk.


def constrained(
    layout: Layout, prior: StructurePrior, directions: Mapping[str, int], main_outputs: int
) -> Layout:
    """Give the columns their ``directions``, and under ``CappedSparsity`` make the forced inputs direct."""
    if directions:
        by_column = tuple(directions.get(column, 0) for column in layout.columns)
        layout = replace(layout, main_outputs=main_outputs, directions=by_column)
    if isinstance(prior, CappedSparsity) and any(layout.forced):
        layout = with_direct(replace(layout, main_outputs=main_outputs))
    return layout


def with_direct(layout: Layout) -> Layout:
    """Keep the shortcuts of the forced inputs on.

    Otherwise one idle connection would do to be in. The prior would then have a spike at no effect, which
    draws any modest estimate toward it.
    """
    is_direct = (layout.input_widths <= MOST_DIRECT_COLUMNS) & layout.forced
    return replace(layout, direct=tuple(is_direct.nonzero()[0].tolist()))


def with_known_odds(
    prior: StructurePrior, encoder: InputEncoder, groups: Mapping[str, Any]
) -> StructurePrior:
    """Check the names in a prior's ``odds`` against a table, and drop those of inputs that are left out."""
    if not (isinstance(prior, CappedSparsity) and prior.odds):
        return prior
    for name in [name for name in prior.odds if name not in groups]:
        if find_input(name, encoder.inputs, "odds", False, groups) not in encoder.left_out:
            raise ValueError(f"odds names {quoted(name)}, which is in a group. Give the odds of that group.")
        warn(f"odds has no bearing on {quoted(name)}, which is left out: {encoder.left_out[name]}.")
    return replace(prior, odds={name: one for name, one in prior.odds.items() if name in groups})


def check_can_be_monotone(family: Family, outputs: int) -> None:
    if obstacle := family.why_not_monotone(outputs):
        raise ValueError(f"monotonic_cst cannot hold here, since {obstacle}.")


def check_monotone(layout: Layout, family: Family, slopes: Iterable[Slope]) -> None:
    """Refuse a likelihood under which a monotone network need not give a monotone prediction."""
    if not layout.directions:
        return
    check_can_be_monotone(family, layout.outputs)
    if layout.main_outputs < (needed := family.main_outputs(layout.outputs)):
        raise ValueError(f"For monotonic_cst to hold under {family.title}, give main_outputs={needed}.")
    for slope in slopes:
        if layout.directions[slope.column]:
            raise ValueError(
                f"{quoted(layout.columns[slope.column])} is in both monotonic_cst and cluster_slopes, and a "
                "cluster's own slope could go either way. Leave it out of one."
            )
