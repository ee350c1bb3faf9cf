"""DIMACS files: comments that start with c, one line that starts with p, and then the data."""

import re

import numpy as np

from jaxmc.formats.numbered import Listed, check_count, counts_in, read_numbered
from jaxmc.formats.table import Table, table_of
from jaxmc.host.text import printable

_COMMENT = r"[ \t]*[cC#%].*"
_GRAPHS = ("edge", "edges", "col", "clq", "clique", "mis", "td", "tw", "sp", "graph")


def dimacs_table(text: str) -> Table | None:
    """The rows from the p line on, if there is such a line above all the data."""
    problem = re.search(r"(?mi)^[ \t]*p[ \t]+[a-z]+([ \t]+\w+)?([ \t]+\d+){2}", text)
    if not problem:
        return None
    text = re.sub(rf"(?m)^{_COMMENT}", "", text)
    table = table_of("sep= \n" + text).filled()
    table.lines[:] -= 1
    if table.row(0)[0].lower() != "p":
        table.refuse(0, 0, "comes before the p line, where only comments may stand")
    return table


def read_dimacs(table: Table) -> Listed:
    """A graph: `p edge n m`, then `e u v` with perhaps a weight. PACE's files leave out the e."""
    _, name, *sizes = table.row(0)
    if name.lower() not in _GRAPHS or len(counts_in(sizes)) != 2:
        shown = printable(" ".join(table.row(0))[:40])
        raise ValueError(f"line {table.lines[0]} must read 'p edge VERTICES EDGES'; got '{shown}'")
    size, declared = counts_in(sizes)
    body = table[1:]
    if len(body) and not body.row(0)[0].isdecimal():
        marks = body.block([0])[:, 0]
        weighted = np.isin(marks, ["n", "v"])
        _refuse_vertex_weights(body[weighted])
        if (other := ~weighted & ~np.isin(marks, ["e", "E", "a"])).any():
            body.refuse(other.argmax(), 0, "doesn't start an edge (e) or a comment (c)")
        body = body[~weighted].after(1)
    listed = read_numbered(body, size)
    check_count(declared, len(body), "edge", or_both_ways=True)
    return listed


def _refuse_vertex_weights(rows: Table) -> None:
    if len(rows) and (heavy := rows.floats([2])[:, 0] != 1).any():
        raise ValueError(
            f"line {rows.lines[heavy.argmax()]} gives a vertex a weight, and only edges may have "
            "weights: delete such lines to count every vertex as 1"
        )
