"""A table with a linear constraint on each row."""

import numpy as np

from jaxmc.formats.cells import is_text, keyword
from jaxmc.formats.headers import is_index, refuse_repeated
from jaxmc.formats.table import Table

_SIGNS = {
    **dict.fromkeys(["<=", "=<", "<", "≤", "le", "leq"], 1),
    **dict.fromkeys([">=", "=>", ">", "≥", "ge", "geq"], -1),
    **dict.fromkeys(["=", "==", "eq"], 0),
}
_SIDES = ("rhs", "righthandside", "bound", "limit", "b")
_NO_BOUND = {"inf": 1, "+inf": 1, "infinity": 1, "-inf": -1, "-infinity": -1}


def read_inequalities(table: Table) -> tuple[np.ndarray, np.ndarray, list[str] | None]:
    """The rows as (A, b) for A x <= b, which of them are equalities, and the variables' names."""
    names, table = _split_header(table)
    if not len(table):
        raise ValueError("the file holds no constraint")
    refuse_repeated(names, table)
    width = len(names) or table.ends[0]
    table.refuse_beyond(width)
    columns = list(range(width))
    if (names and is_index(names[0])) or all(map(is_text, table.column(0))):
        columns.pop(0)  # the constraints' names or numbers
    signs, side = np.ones(len(table)), columns[-1] if columns else 0
    if relations := [j for j in columns if _sign(table[:1].column(j)[0]) is not None]:
        found = list(map(_sign, table.column(relations[0])))
        if None in found:
            table.refuse(found.index(None), relations[0], "is not one of <=, >= and =")
        if relations != columns[-2:-1]:
            raise ValueError("the relation must stand just before the last column, which is b")
        signs = np.array(found, float)
        columns.remove(relations[0])
    elif names:
        side = _side(names, columns)
    columns = [j for j in columns if j == side or (names and names[j]) or any(table.column(j))]
    if len(columns) < 2:
        raise ValueError("each row must hold the coefficients and then b, for A x <= b")
    columns.remove(side)
    cells = table.names(side, "the bound b")
    binding = np.array([_NO_BOUND.get(cell.lower(), 2) for cell in cells]) != signs
    rows, signs = table[binding].numbers([*columns, side], signed=True), signs[binding]
    variables = [names[j] for j in columns] if any(map(is_text, names)) else None
    return rows * np.where(signs < 0, -1, 1)[:, None], signs == 0, variables


def _sign(cell: str) -> int | None:
    return _SIGNS.get(cell.removeprefix("'").lower())


def _side(names: list[str], columns: list[int]) -> int:
    """The last column, unless another is named as the bound."""
    keywords = [keyword(names[j]) for j in columns]
    if keywords[:2] == ["a", "b"]:  # the second of the variables a, b, c
        keywords[1] = ""
    named = (columns[keywords.index(side)] for side in _SIDES if side in keywords)
    return next(named, columns[-1])


def _split_header(table: Table) -> tuple[list[str], Table]:
    top = table.row(0)
    words = [cell for cell in top[1:] if is_text(cell) and cell.lower() not in _NO_BOUND]
    numeric = [cell for cell in top[1:] if cell and not is_text(cell)]
    if top[-1] in words and (not numeric or keyword(top[-1]) in _SIDES):
        return top, table[1:]
    count = [str(k) for k in range(max(len(top), len(table)))]
    if (
        top[1:] == count[: len(top) - 1]
        and table[1:].column(0) == count[: len(table) - 1]
        and not top[0]
    ):
        return top, table[1:]
    if top == count[: len(top)] and len(top) > 2:
        raise ValueError(
            f"line {table.lines[0]} may be a constraint or the columns' numbers: put names above "
            "the columns, such as x,y,b"
        )
    return [], table
