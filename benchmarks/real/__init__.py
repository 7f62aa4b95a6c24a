"""Real tables, in four parts. A part imports its peers only when it runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module

from benchmarks.tables import Table

PARTS = ("selection", "outcomes", "awkward", "tall")


@dataclass(frozen=True)
class Options:
    part: str | None = None
    development: bool = False
    peers: bool = True
    tables: str | None = None  # names of tall tables, or names or kinds of awkward ones, with commas
    controls_only: bool = False


def run(quick: bool, options: Options) -> Iterator[Table]:
    for part in [options.part] if options.part else PARTS:
        yield from import_module(f"benchmarks.real.{part}").run(quick, options)
