"""Progress bars on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

if find_spec("ipywidgets"):
    from tqdm.auto import tqdm
else:  # Without ipywidgets, tqdm.auto gives a warning in a notebook.
    from tqdm import tqdm

Advance = Callable[..., object]


@contextmanager
def progress_bar(total: float, description: str, enabled: bool = True) -> Iterator[Advance]:
    """Yield ``advance(n)``, which moves the bar on. The bar is wiped at the end, and a log file gets none."""
    with tqdm(total=total, desc=description, leave=False, disable=None if enabled else True) as bar:
        yield bar.update
