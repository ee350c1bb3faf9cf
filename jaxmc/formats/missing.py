"""Which cells hold no state."""

import re
from collections.abc import Collection
from typing import NoReturn

from jaxmc.formats.cells import is_text, number

MISSING = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "#N/A", "#VALUE!", "#DIV/0!"}
MISSING |= {"#NUM!", "#REF!", "#NAME?", "#NULL!"}
_AMONG_NUMBERS = {"?", ".", "missing", "Missing", "MISSING"}
_STATES_AMONG_WORDS = {"None", "none", "-", "--"}


def missing_marks(cells: Collection[str], given: set[str] | None) -> set[str]:
    """Which of these distinct cells are among the marks given, or else among the usual ones."""
    present = {cell for cell in cells if cell}
    if given is not None:
        values = {number(mark) for mark in given if mark and not is_text(mark)}  # -9 is -9.0 too
        return {cell for cell in present if cell in given or number(cell) in values}
    states = present - MISSING - _AMONG_NUMBERS - _STATES_AMONG_WORDS
    if any(map(is_text, states)):
        codes = all(re.fullmatch("[A-Z]{2}", state) for state in states)  # EU, AS, NA
        doubtful = present & (_AMONG_NUMBERS | ({"NA"} if codes else set()))
    else:
        doubtful = present & _STATES_AMONG_WORDS if states else set()
    marks = present & (MISSING | _AMONG_NUMBERS)
    if doubtful:
        mark = min(doubtful)
        raise ValueError(
            f"{mark!r} may be a state or a missing value: pass missing {_shown(marks | {mark})} "
            f"if it is missing, or missing {_shown(marks - {mark} or {''})} if it is a state"
        )
    return marks


def refuse_blank(line: int, cells: Collection[str]) -> NoReturn:
    marks = MISSING.intersection(cells)
    raise ValueError(
        f"line {line} is blank, which may be a missing value or only spacing: pass missing "
        f"{_shown(marks | {''})} to break the history there, or missing {_shown(marks or {'NA'})} "
        "to skip blank lines"
    )


def _shown(marks: set[str]) -> str:
    return " and ".join(map(repr, sorted(marks)))
