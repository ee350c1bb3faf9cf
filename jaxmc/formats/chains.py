"""Reading a chain: choosing the reader, and saying what the numbers are."""

from typing import Any

import numpy as np
from scipy import sparse

from jaxmc.finite.chain import MarkovChain
from jaxmc.finite.matrices import is_stochastic
from jaxmc.formats.arrays import read_market, read_numpy
from jaxmc.formats.edges import ASK, is_edge_list, read_edges
from jaxmc.formats.matrix import Matrix, read_matrix
from jaxmc.formats.source import Location, naming, suffix
from jaxmc.formats.table import read_table, without_title
from jaxmc.host.text import listing, printable

KINDS = ("matrix", "transposed", "weights", "edges", "arcs")
_READERS = {".npy": read_numpy, ".npz": read_numpy, ".mtx": read_market}


def read_chain(path: Location, *, kind: str | None = None) -> MarkovChain:
    """The chain in a text table, an edge list, or an .npy, .npz or .mtx file.

    Args:
        path: The file. Text is UTF-8, and may be gzipped.
        kind: "matrix" if rows sum to 1, "transposed" if columns do, "weights" for a matrix of
            counts or weights, "edges" for an undirected edge list, "arcs" for a directed one.
            With None the file must make it plain.

    Raises:
        ValueError: If the content is wrong, or could be read as two different chains.
    """
    if kind is not None and kind not in KINDS:
        raise ValueError(f"kind must be one of {listing(KINDS)}; got {kind!r}")
    graph = kind in ("edges", "arcs")
    with naming(path):
        if reader := _READERS.get(suffix(path)):
            if graph:
                raise ValueError("this format holds a matrix: for a graph's, pass kind 'weights'")
            return _chain(reader(path), kind)
        table = without_title(read_table(path)).filled()
        if graph or (kind is None and is_edge_list(table)):
            return read_edges(table, kind)
        try:
            return _chain(read_matrix(table, kind == "weights"), kind)
        except ValueError as error:
            if kind is None and table.width in (2, 3) and table.row(0)[0]:
                raise ValueError(f"{error}. If the file is an edge list, {ASK}") from None
            raise


def _chain(matrix: Matrix, kind: str | None) -> MarkovChain:
    values = matrix.values.T if kind == "transposed" else matrix.values
    if kind == "weights":
        return MarkovChain.from_weights(values, matrix.states)
    entries = values.data if sparse.issparse(values) else values
    try:
        return MarkovChain(values, matrix.states)
    except ValueError:
        if not (np.isfinite(entries) & (entries >= 0)).all() or is_stochastic(values):
            raise
    raise ValueError(_wrong_sum(matrix, values, kind == "transposed"))


def _wrong_sum(matrix: Matrix, values: Any, transposed: bool) -> str:
    """Which row is furthest from summing to 1, and the kind that would read the file."""
    sums = values.sum(axis=1)
    i = abs(sums - 1).argmax()
    where = "column" if transposed else "row"
    if matrix.states and i < len(matrix.states):
        where = f"the {where} of state {printable(matrix.states[i])}"
    else:
        where = f"{where} {i + 1} of {len(sums):,}"
    if matrix.lines is not None and not transposed:
        where += f" (line {matrix.lines[i]})"
    if not is_stochastic(values.T):
        remedy = "correct it, or for counts, percentages or weights pass kind 'weights'"
    elif transposed:
        remedy = "the rows sum to 1, so pass kind 'matrix'"
    else:
        remedy = "the columns sum to 1, so to read the transpose pass kind 'transposed'"
    return f"{where} sums to {sums[i]:.10g}, not 1: {remedy}"
