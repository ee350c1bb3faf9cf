"""The header of a table of observations: whether there is one, and which column is which."""

import re
from itertools import pairwise

from jaxmc.formats.cells import is_text, keyword, number
from jaxmc.formats.missing import MISSING
from jaxmc.formats.table import Table
from jaxmc.host.text import listing

Column = str | int
_STATE_WORDS = {"state", "states", "status", "sequence", "value", "values", "observation", "label"}


def is_id(name: str) -> bool:
    """Whether a column of this name tells whose row it is. A row index has no name."""
    return bool(re.fullmatch(r"(?i:(.*[\W_])?id|)|.*[a-z]I[dD]", name))


def is_index(name: str) -> bool:
    """Whether this is a row index: with no name, or the one that pandas or readr makes up."""
    return bool(re.fullmatch(r"|Unnamed: 0(\.\d+)?|\.\.\.\d", name))


def refuse_repeated(names: list[str], body: Table) -> None:
    """Raise if the header comes again, as it does where files were joined."""
    columns = [j for j, name in enumerate(names) if name]
    if len(names) < 2 or not any(map(is_text, names)):
        return
    for j in columns:
        body = body[body.block([j])[:, 0] == names[j]]
    if len(body):
        raise ValueError(f"line {body.lines[0]} repeats the header: delete it")


def split_header(
    table: Table, wanted: list[Column], rows: bool, header: bool | None
) -> tuple[list[str], Table]:
    """The names of the columns, if they have any, and the rows below them."""
    names = {keyword(name) for name in wanted if isinstance(name, str) and is_text(name)}
    if header is None:
        header = bool(names) or _has_header(table.filled(), rows, bool(wanted))
    if not header:
        return [], table
    top = _row_with(table, names)
    found, body = table.row(top), table[top + 1 :]
    numbered = body[:100].column(0) == [str(i + 1) for i in range(min(len(body), 100))]
    if numbered and table.separator != "," and body.width == len(found) + 1:
        found.insert(0, "")  # R gives the column of row numbers no cell in the header
    body.refuse_beyond(len(found))
    refuse_repeated(found, body)
    last = body.row(-1) if len(body) else []
    if last[1:] and keyword(last[0]) in ("total", "totals") and body.column(0).count(last[0]) == 1:
        body = body[:-1]
    return found, body


def _row_with(table: Table, names: set[str]) -> int:
    """The row that has all these names, below any title; or else the first."""
    for i in range(min(len(table), 100)):
        cells = table.row(i)
        if names <= set(map(keyword, cells)):
            return i
        if any(cells[:1]) and cells[0] in table[i + 1 : i + 10_000].column(0):
            break  # what recurs is data
    return 0


def find(option: str, wanted: Column, names: list[str], width: int) -> int:
    """The column with this name, or else at this position, counted from 1."""
    text = str(wanted).strip()
    if isinstance(wanted, str):
        found = [j for j, name in enumerate(names) if name == text]
        found = found or [j for j, name in enumerate(names) if keyword(name) == keyword(text) != ""]
        if len(found) > 1:
            raise ValueError(f"several columns are named {text!r}: pass {option} as a position")
        if found:
            return found[0]
    if text.isdecimal() and 1 <= int(text) <= width:
        return int(text) - 1
    raise ValueError(f"{option} {wanted!r} is not among the columns, {described(names, width)}")


def described(names: list[str], width: int) -> str:
    shown = listing([name or "(no name)" for name in names], 12)
    return f"which are {shown}" if names else f"which have no names and count from 1 to {width}"


def _has_header(table: Table, rows: bool, has_id: bool) -> bool:
    """Names differ from one another and from what lies below them; states recur."""
    top, body = table.row(0), table[1:]
    cells = list(filter(None, top))
    if not len(body):
        return bool(top[0]) and is_id(top[0])
    if len(set(cells)) < len(cells):
        return False
    later = set(table.cells[body.starts[0] :])
    fresh = later.isdisjoint(cells)
    counts = len(cells) > 1 and all(number(b) - number(a) == 1 for a, b in pairwise(cells))
    indexed = len(top) > 1 and (is_id(top[0]) or is_index(top[0])) and top[0] not in body.column(0)
    if indexed and (top[0] or fresh or cells == [str(j) for j in range(len(top) - 1)]):
        return True
    if fresh and all(map(is_text, cells)):
        columns = (set(body[:10_000].column(j)) - {"", *MISSING} for j in range(min(len(top), 100)))
        if (
            _STATE_WORDS & set(map(keyword, cells))
            or any(below and not any(map(is_text, below)) for below in columns)
            or (rows and len(cells) > 2 and is_numbered(cells[1:]))
        ):
            return True
    if rows:
        doubtful = (counts and len(cells) > 2) or not later.issuperset(filter(None, top[has_id:]))
    else:
        doubtful = (fresh or counts) and any(map(is_text, top + body.row(0)))
        doubtful |= fresh and top == [str(j) for j in range(len(top))]  # as pandas names columns
    if doubtful:
        raise ValueError(
            f"line {table.lines[0]} ({listing(cells)}) may be a header or observed states: "
            "name a column, or say which with the header option"
        )
    return False


def is_numbered(names: list[str]) -> bool:
    """Whether these are one word with different numbers, such as week1, week2, week3."""
    stems = {re.sub(r"\d+", "0", name) for name in names}
    return len(stems) == 1 and all(map(is_text, names)) and "0" in stems.pop()
