"""The decorators that compile the kernel's functions, and the cache of compiled code."""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from numba import cfunc, njit

from bayesnet_select.kernel.deferred import DeferredCompiler

# Sums may be reordered and fused, so that they vectorise. NaN and infinity keep their meaning.
_MATHS = {"fastmath": {"contract", "reassoc", "nsz", "arcp"}, "error_model": "numpy"}
# The kernel allocates nothing, and counting references to its many arrays would cost more than
# the arithmetic. Only entry points need the large wrapper that Python calls.
_INNER = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": DeferredCompiler,
}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_FINGERPRINT = hashlib.sha256(_SOURCES).hexdigest()[:12]
_uncached: list[str] = []


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled functions call."""
    return njit(**_MATHS, **_INNER)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile like ``inner``, and inline the function, because a call would cost as much as its work."""
    return njit(forceinline=True, **_MATHS, **_INNER)(function)


def spliced(function: Callable[..., Any]) -> Any:
    """Compile a function that returns a view of an array, which Numba allows here only if it is inlined."""
    return njit(inline="always")(function)


def ordered(function: Callable[..., Any]) -> Any:
    """Compile like ``inlined``, but forbid the reordering of arithmetic, where rounding matters."""
    return njit(fastmath={"contract"}, error_model="numpy", forceinline=True, **_INNER)(function)


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It runs without the GIL."""
    return _cached(partial(njit, nogil=True, no_cfunc_wrapper=True), function)


def pointer(function: Any, signature: Any) -> Any:
    """Compile an ``inner`` function on its own, for the kernel to call by its ``address``.

    A function from outside the kernel is not cached, because nothing would notice a change in what it calls.
    """
    compiler = partial(cfunc, signature, _nrt=False)
    is_ours = function.py_func.__module__.startswith(f"{__package__}.")
    return _cached(compiler, function.py_func) if is_ours else compiler(**_MATHS)(function.py_func)


@contextmanager
def compiling() -> Iterator[None]:
    """Pause the garbage collector, which Numba's millions of objects would trigger again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def compiling_notice() -> str:
    """Return the message that explains the wait to the user."""
    if _uncached:
        return "Compiling the sampler, at every start: set NUMBA_CACHE_DIR to a writable folder to keep it."
    return "Compiling the sampler. This happens once."


def _cached(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    # Numba checks only the function's own file, so a change in a callee must change the cache's name.
    function.__qualname__ = f"{function.__name__}_{_FINGERPRINT}"
    try:
        return compiler(cache=True, **_MATHS)(function)
    except RuntimeError:  # There is no writable place for the cache.
        _uncached.append(function.__name__)
        return compiler(**_MATHS)(function)
