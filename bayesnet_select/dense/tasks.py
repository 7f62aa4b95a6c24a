"""Runs tasks through joblib, with the same result on every backend and any number of workers."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


def run_tasks(
    function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], n_jobs: int | None
) -> list[Result]:
    """Return ``[function(*task) for task in tasks]``, computed on joblib's current backend."""
    # The limit is set here too, or with threads the end of one task would lift it for the others.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return list(Parallel(n_jobs=n_jobs)(delayed(_on_one_thread)(function, task) for task in tasks))


def _on_one_thread(function: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    # A threaded BLAS sums in an order that depends on its number of threads, and is slower at these sizes.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return function(*task)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
