"""Sizes past which the package refuses at once, rather than fill the memory."""

from contextlib import suppress
from pathlib import Path

import psutil

MAX_ROWS = 20_000_000
MAX_COLUMNS = 50_000
MAX_LEVELS = 1_000
MAX_CLASSES = 200
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """Return the free memory of the machine, or of the container if that is less."""
    limits = [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # The file may be absent, or hold "max".
            limits.append(int(Path(path).read_text()) - psutil.Process().memory_info().rss)
    return min(limits)


def check_memory(needed: float, what: str) -> None:
    """Refuse ``what`` if its ``needed`` bytes are more than the machine has free."""
    if needed >= 1e8 and needed > (free := available_bytes()):
        raise ValueError(
            f"{what} would take about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            "Use fewer rows or columns."
        )
