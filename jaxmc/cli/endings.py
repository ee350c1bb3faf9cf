"""How a command ends: its exit status, and what stderr says about it."""

import sys
import traceback
from typing import NamedTuple

import typer

CRASHED, REFUSED, INTERRUPTED, TERMINATED = 1, 2, 130, 143
_BAD_INPUT = ValueError, MemoryError, OSError


class Ending(NamedTuple):
    status: int
    cause: str = ""

    def report(self) -> None:
        if self.cause:
            print("jaxmc: error:", self.cause, file=sys.stderr, flush=True)


def of(error: BaseException) -> Ending:
    """The cause is one line, unless the error is a fault in the program."""
    if isinstance(error, typer.Exit):
        return Ending(error.exit_code)
    if isinstance(error, KeyboardInterrupt):
        return Ending(INTERRUPTED)
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        return Ending(error.code)
    if isinstance(error, typer.TyperException):
        return Ending(REFUSED, " ".join(error.format_message().split()))
    out_of_memory = isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" in str(error)  # XLA's
    if isinstance(error, _BAD_INPUT) or out_of_memory:
        return Ending(REFUSED, " ".join(str(error).split()) or type(error).__name__)
    return Ending(CRASHED, "".join(traceback.format_exception(error)).rstrip())
