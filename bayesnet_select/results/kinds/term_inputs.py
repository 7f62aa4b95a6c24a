"""One table of all that can move a model's variable: the inputs of its networks, and any chosen data."""

from dataclasses import replace

import numpy as np

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.messages import listed, quoted
from bayesnet_select.results.kinds.copies import find_copy
from bayesnet_select.results.prediction.predictor import Predictor


def positions_by_input(table: Predictor, not_copied: list[str]) -> dict[str, list[int]]:
    return {
        name: table.positions(one.columns) for name, one in table.codings.items() if name not in not_copied
    }


def with_network(table: Predictor, network: str, other: Predictor, not_copied: list[str]) -> Predictor:
    """Add another network's inputs, but for those that repeat or follow an input of the table."""
    known = positions_by_input(table, not_copied)
    for row, columns in other.groups.items():
        members = {name: other.codings[name] for name in other.members(row)}
        for name, coding in list(members.items()):
            values = other.X[:, other.positions(coding.columns)]
            copy, doubtful = find_copy(values, table.X, known)
            if copy.slopes.any() or doubtful or not np.ptp(values, axis=0).any():
                del members[name]
        if not members:
            continue
        is_taken = {row, *members, *columns} & {*table.groups, *table.codings, *table.columns}
        start = f"{network}_" if is_taken else ""
        columns = [column for coding in members.values() for column in coding.columns]
        codings = [
            replace(one, name=start + one.name, columns=tuple(start + column for column in one.columns))
            for one in members.values()
        ]
        table = _extended(table, start + row, codings, other.X[:, other.positions(columns)])
    return table


def with_data(table: Predictor, name: str, values: np.ndarray, not_copied: list[str]) -> Predictor:
    """Add a ``pm.Data`` as an input. If it repeats one, its name sets that input, in the data's own units."""
    if values.shape != (len(table.X),) or not np.isfinite(values).all():
        raise ValueError(
            f"{quoted(name)} must have one finite value for each of the {len(table.X):,} rows to be varied, "
            f"and its shape is {values.shape}."
        )
    known, values = positions_by_input(table, not_copied), values.astype(float)
    copy = find_copy(values, table.X, known)[0]
    coding = InputCoding(name, "number", (name,), scale=1.0, low=values.min(), high=values.max())
    if not (sources := copy.sources(known)):
        return _extended(table, name, [coding], values[:, None])
    column, *more = known[sources[0]]
    if more:
        raise ValueError(f"{quoted(name)} is made from the input {listed(sources)}. Vary that instead.")
    scale = float(copy.slopes[column, 0])
    mean = float(np.mean(values - scale * table.X[:, column]))
    alias = replace(coding, columns=(table.columns[column],), mean=mean, scale=scale)
    return replace(table, codings={name: alias} | table.codings)


def _extended(table: Predictor, row: str, codings: list[InputCoding], values: np.ndarray) -> Predictor:
    columns = [column for one in codings for column in one.columns]
    return replace(
        table,
        X=np.hstack([table.X, values]),
        columns=table.columns + columns,
        codings=table.codings | {one.name: one for one in codings},
        groups=table.groups | {row: columns},
    )
