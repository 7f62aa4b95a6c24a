"""What a benchmark yields, and how it is timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass
class Table:
    title: str
    rows: list[dict[str, Any]]

    def markdown(self) -> str:
        columns = list(dict.fromkeys(name for row in self.rows for name in row))
        lines = [columns, ["---"] * len(columns)]
        lines += [[_cell(row.get(name, "")) for name in columns] for row in self.rows]
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_line(row: dict[str, Any]) -> str:
    return "; ".join(f"{name} {_cell(value)}" for name, value in row.items())


def cpu_timed(call: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the CPU seconds that all threads of this process spent on it."""
    began = time.process_time()
    return call(), time.process_time() - began


def target(met: bool, wording: str) -> str:
    return f"{wording}: {'met' if met else 'MISSED'}"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return (
            f"{value:,.0f}"
            if abs(value) >= 100
            else f"{value:.3f}"
            if 0.1 <= abs(value) < 2
            else f"{value:#.3g}"
        )
    return f"{value:,}" if type(value) is int else str(value)
