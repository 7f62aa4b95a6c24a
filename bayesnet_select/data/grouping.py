"""The user's ``groups`` and ``always_include``, checked against the table's inputs."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from bayesnet_select.data.messages import quoted, suggestion


def group_members(inputs: Sequence[str], groups: Any, by_position: bool = False) -> dict[str, list[str]]:
    """Return the inputs of each group, in table order. An input in no group is a group of its own."""
    if groups is not None and not isinstance(groups, Mapping):
        raise ValueError(
            f"groups must map a name to a list of inputs, like {{'size': ['a', 'b']}}; got {groups!r}."
        )
    owner: dict[str, str] = {}
    known = set(inputs)
    for group, references in (groups or {}).items():
        if not as_list(references):
            raise ValueError(f"The group {quoted(group)} is empty. Give it an input, or remove it.")
        for reference in as_list(references):
            name = reference
            if not (isinstance(name, str) and name in known):  # A search is slow on wide data.
                name = find_input(reference, inputs, f"The group {quoted(group)}", by_position)
            if owner.setdefault(name, str(group)) != str(group):
                raise ValueError(
                    f"The input {quoted(name)} is in two groups, {quoted(owner[name])} and {quoted(group)}. "
                    "Keep it in one."
                )
    for group in set(owner.values()) & (known - set(owner)):
        raise ValueError(
            f"The group {quoted(group)} has the name of an input that is not in it. Rename the group."
        )
    members: dict[str, list[str]] = {}
    for name in inputs:
        members.setdefault(owner.get(name, name), []).append(name)
    return members


def forced_groups(
    inputs: Sequence[str], members: Any, always_include: Any, by_position: bool = False
) -> list[str]:
    """Return the keys of ``members`` that ``always_include`` names, directly or by one of their inputs."""
    owner = {name: group for group, names in members.items() for name in names}
    forced = {
        reference
        if isinstance(reference, str) and reference in members
        else owner[find_input(reference, inputs, "always_include", by_position, members)]
        for reference in as_list(always_include)
    }
    return [group for group in members if group in forced]


def wanted_inputs(inputs: Sequence[str], groups: Any, always_include: Any) -> set[str]:
    """Return the inputs that the user has asked for, in ``always_include`` or in a group."""
    members = group_members(inputs, groups)
    named = [*forced_groups(inputs, members, always_include), *map(str, groups or ())]
    return {name for group in named for name in members[group]}


def as_list(references: Any) -> list[Any]:
    is_many = isinstance(references, Iterable) and not isinstance(references, str)
    return list(references) if is_many else [] if references is None else [references]


def find_input(reference: Any, inputs: Sequence[str], where: str, by_position: bool, also: Any = ()) -> str:
    """Return the input that a name or a position stands for. ``where`` and ``also`` go into the error.

    A number that is one column's name and another's position is refused, unless ``by_position`` is set.
    """
    name = str(reference)
    if isinstance(reference, Integral) and not isinstance(reference, bool):
        position = int(reference)
        if -len(inputs) <= position < len(inputs):
            if not by_position and name in inputs and name != inputs[position]:
                raise ValueError(
                    f"{where} has {name}, which is one column's name and another's position. "
                    "Give the name as a string."
                )
            return inputs[position]
        if name not in inputs:
            raise ValueError(
                f"{where} has position {name}, but the inputs count from 0 to {len(inputs) - 1}."
            )
    if name not in inputs:
        hint = suggestion(name, dict.fromkeys([*inputs, *also]))
        raise ValueError(f"{where} names an unknown input, {quoted(name)}. {hint}")
    return name
