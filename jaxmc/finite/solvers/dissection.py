"""The order of a sparse elimination: cut the graph in two, and the halves again (George 1973)."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from jaxmc.finite.graphs import depths, greatest, search
from jaxmc.finite.matrices import Matrix, entries

_LEAF = 24  # pieces up to this size are eliminated whole


class Level(NamedTuple):
    """The pieces at one depth. Pairs are coded as piece * (m + 1) + state, in rising order."""

    pivots: np.ndarray  # each piece with the states that cut it
    border: np.ndarray  # each piece with its neighbours in the cuts above, and the exit, m
    piece_of: np.ndarray  # per state, while it is in a piece


def dissect(graph: Matrix, most_work: float) -> list[Level] | None:
    """The levels from the top down, or None as soon as their multiplications pass `most_work`."""
    size, levels, work = graph.shape[0], [], 0.0
    states, inner, outer = np.arange(size), np.zeros(0, int), np.zeros(0, int)
    while states.size:
        # The graph is symmetric, and its strong components are found without a transpose.
        count, piece = csgraph.connected_components(graph, connection="strong")
        cut = _cuts(graph, piece)
        piece_of = np.zeros(size, np.int32)
        piece_of[states] = piece
        code = np.int64(size + 1)
        border = np.sort(np.r_[piece_of[inner] * code + outer, np.arange(count) * code + size])
        border = border[np.diff(border, prepend=-1) > 0]
        levels.append(Level(np.sort(piece[cut] * code + states[cut]), border, piece_of))
        p, b = np.bincount(piece[cut]).astype(float), np.bincount(border // code)
        if (work := work + np.sum(p * (p * p + p * b + b * b))) > most_work:
            return None
        gone, (rows, columns, _) = np.zeros(size, bool), entries(graph[cut])
        gone[states[cut]] = True
        inner, outer = np.r_[inner, states[columns]], np.r_[outer, states[cut][rows]]
        inner, outer = inner[~gone[inner]], outer[~gone[inner]]
        states, graph = states[~cut], graph[~cut][:, ~cut]
    return levels


def _cuts(graph: Matrix, piece: np.ndarray) -> np.ndarray:
    """Flags for the states that cut each piece: its hubs, or a ring around one of its far ends."""
    sizes = np.bincount(piece)
    order, _ = search(graph, greatest(piece, np.zeros(len(piece))))
    ends = order[greatest(piece[order], np.arange(len(order)))]
    depth = depths(search(graph, ends)[1])
    heights = depth[greatest(piece, depth)] + 1
    ring = (heights.cumsum() - heights)[piece] + depth
    owner, widths = np.arange(len(sizes)).repeat(heights), np.bincount(ring)
    beyond = sizes.cumsum()[owner] - widths.cumsum()
    within = sizes[owner] - beyond - widths
    chosen = greatest(owner, np.minimum(within, beyond) / widths + 1e-9 * widths / sizes[owner])
    hubs = np.diff(graph.indptr) > 32 + 8 * np.sqrt(sizes)[piece]
    cut = np.where(np.bincount(piece, hubs)[piece] > 0, hubs, ring == chosen[piece])
    # A cut that leaves nearly everything on one side isn't worth a level of its own.
    lopsided = (np.minimum(within, beyond)[chosen] < widths[chosen] / 4) & (heights < 5)
    whole = (sizes <= _LEAF) | (lopsided & (np.bincount(piece, hubs) == 0))
    return cut | whole[piece]
