"""The H-representation of cdd and lrs: each row (b, a) stands for b + a @ x >= 0."""

import re
import warnings

import numpy as np

from jaxmc.formats.cells import number
from jaxmc.host.text import counted, printable

_SIZE = re.compile(r"\s*(\d{1,12}|\*+)\s+(\d{1,12})(?:\s+(?:integer|rational|real))?(?!\S)", re.I)
_OPTION = r"(?im)^[ \t]*(?:{})(?!\S)"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?:/\d+)?"


def read_ine(text: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows as (A, b) for A x <= b, and which of them are equalities."""
    text = re.sub(r"(?m)#.*|^[ \t]*\*(?!\*+[ \t]+\d+[ \t]+[a-zA-Z]+[ \t]*$).*", "", text)
    marks = [*re.finditer(_OPTION.format("begin|end"), text)]
    if [mark[0].strip().lower() for mark in marks] != ["begin", "end"]:
        raise ValueError("the rows must stand between one line 'begin' and one line 'end'")
    options = text[: marks[0].start()] + "\n" + text[marks[1].end() :]
    if re.search(r"(?im)^\s*(V-representation|hull)\s*$", options):
        raise ValueError("the file lists vertices: convert it to inequalities with cdd or lrs")
    rows = _rows(text, marks[0].end(), marks[1].start())
    equal = np.zeros(len(rows), bool)
    for found in re.finditer(
        _OPTION.format("linearity|equality|partial_enum") + r"([\s\d]*)", options
    ):
        count, *listed = [int(word[:12]) for word in found[1].split()] or [-1]
        if count != len(listed) or not all(1 <= row <= len(rows) for row in listed):
            raise ValueError(
                f"linearity must be followed by a count, and that many rows from 1 to {len(rows):,}"
            )
        equal[np.array(listed, int) - 1] = True
    if re.search(r"(?im)^\s*nonnegative\s*$", options):
        signs = np.eye(rows.shape[1])[1:]
        rows, equal = np.r_[rows, signs], np.r_[equal, np.zeros(len(signs), bool)]
    return np.c_[-rows[:, 1:], rows[:, 0]], equal


def _rows(text: str, start: int, end: int) -> np.ndarray:
    """The format is free, so a row may run over several lines."""

    def line_at(place: int) -> int:
        return text.count("\n", 0, place) + 1

    if not (size := _SIZE.match(text, start, end)) or (width := int(size[2])) < 2:
        raise ValueError("'begin' must be followed by the numbers of rows and of columns")
    if wrong := re.compile(rf"(?<!\S)(?!{_NUMBER}(?!\S))\S+").search(text, size.end(), end):
        shown = printable(wrong[0][:40])
        raise ValueError(
            f"line {line_at(wrong.start()):,}: '{shown}' is not a number such as 2, -1/3 or 0.5"
        )
    lines = [line.split() for line in text[size.end() : end].split("\n")]
    values = np.array([number(word) for line in lines for word in line])
    if not np.isfinite(values).all():
        raise ValueError("a number has the denominator 0, or is too large for double precision")
    ends = np.cumsum([len(line) for line in lines])
    count, declared = len(values) // width, None if "*" in size[1] else int(size[1])
    aligned = np.isin(np.arange(1, count + 1) * width, ends)
    if len(values) % width or (count != declared and not aligned.all()):
        short = np.argmax(ends > width * np.r_[aligned, False].argmin())
        where = f"line {line_at(size.end()) + short:,}"
        raise ValueError(f"{where}: each row must have {width:,} numbers, as the header says")
    if declared not in (None, count):
        problem = f"the header says {counted(declared or 0, 'row')}, and the file has {count:,}"
        if count < (declared or 0):
            raise ValueError(problem)
        warnings.warn(f"{problem}: all of them are used", UserWarning, stacklevel=2)
    return values.reshape(count, width)
