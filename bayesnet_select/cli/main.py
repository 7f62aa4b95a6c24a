"""The entry point. A command's module is imported only once its arguments have parsed."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from bayesnet_select.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    _write_utf8()
    parser = build_parser()
    try:
        args = parser.parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    if args.command is None:
        parser.print_help(sys.stderr)
        return 2
    try:
        with warnings.catch_warnings():
            _show_warnings_plainly()
            import_module(f"bayesnet_select.cli.{args.command}").run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except Exception as error:
        if args.traceback:
            raise
        print(f"error: {' '.join(_explain(error).split())}", file=sys.stderr)
        return 1
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory: {str(error).rstrip('.') or 'use fewer rows, columns or draws'}."
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    return f"Unexpected {type(error).__name__}: {error} (--traceback shows where)."


def _show_warnings_plainly() -> None:
    seen = set()

    def show(message: Warning | str, *origin: Any, **more: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    warnings.showwarning = show
    warnings.simplefilter("always", UserWarning)
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing|PyTensor could not link to a BLAS")


def _write_utf8() -> None:
    """Make the results in a pipe or a file UTF-8, whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
