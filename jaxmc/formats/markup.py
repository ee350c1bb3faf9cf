"""Other formats' markup, which a plain list of pairs would take for names."""

import re

import numpy as np

from jaxmc.formats.edges import EdgeRows
from jaxmc.formats.table import Table
from jaxmc.host.text import printable

_MARKUP = re.compile(r"(?i)<?[-=]+>|--|\*(vertices|edges|arcs)|[(\[{]+'?\w+'?|\d+[)\]}:;]+")
_LINE_MARKS = ("e", "E", "a")
_WAY_OUT = "delete it, or if it is a name, start the file with the header from, to"


def numbers_columns(table: Table) -> bool:
    """Whether the first row is 0,1,2,... as pandas writes it above columns that have no names."""
    counting = table.row(0) == [str(j) for j in range(table.width)]
    return counting and table.separator == "," and len(table) > 1


def refuse_markup(rows: EdgeRows) -> None:
    """Raise if a list without column names seems to hold more than pairs and their weights."""
    if rows.header or not isinstance(rows.labels[0], str):
        return
    labels, (sources, _) = rows.labels, rows.pairs
    numbered = np.array([label.isdecimal() for label in labels])[rows.pairs]
    alike = rows.weights is not None and (sources == sources[0]).all() and numbered[1].all()
    if stray := next(filter(_MARKUP.fullmatch, labels), None):
        problem = "may be another format's markup"
    elif alike and labels[sources[0]] in _LINE_MARKS:
        stray, problem = labels[sources[0]], "may mark DIMACS edges that lack their p line"
    elif not numbered.all() and 3 * numbered.all(axis=0).sum() >= len(sources):
        stray, problem = labels[rows.pairs.T[~numbered.T][0]], "stands among numbered vertices"
    else:
        return
    raise ValueError(f"'{printable(stray[:40])}' {problem}: {_WAY_OUT}")
