"""Scores: functions of a point, fitted to tell one cloud from another.

An event is {score >= level}. It gives a valid bound however poor the score is.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from jaxmc.diagnostics.clouds import Cloud

Score: TypeAlias = Callable[[Cloud], np.ndarray]

_MOST_SINGLE = 6  # coordinates that are looked at one by one
_CELLS = {1: 24, 2: 8, 3: 5}  # per side of a histogram, by its dimension
_ODD = np.uint64(0x9E3779B97F4A7C15)


def plain_scores(p: Cloud, q: Cloud) -> list[Score]:
    """The statistics, and the coordinates whose first two moments differ most."""
    centre, spread = centre_and_spread(q.coordinates)
    u, v = (standardized(cloud, centre, spread) for cloud in (p, q))
    apart = np.abs(u.mean(axis=1) - v.mean(axis=1)) + np.abs(u.std(axis=1) - v.std(axis=1))
    return [
        *(partial(_row, "statistics", i) for i in range(len(p.statistics))),
        *(partial(_row, "coordinates", i) for i in np.argsort(-apart)[:_MOST_SINGLE]),
    ]


def fitted_scores(p: Cloud, q: Cloud, plain: list[Score]) -> Iterator[Score]:
    """Unions of histogram cells, and in several dimensions a direction and a distance."""
    yield _by_cell(_identity, p, q)
    for score in plain:
        yield _histogram([score], p, q)
    size = len(p.coordinates)
    if size in _CELLS and size > 1:
        yield _histogram(plain[-size:], p, q)
    if size > 1:
        centre, spread = centre_and_spread(q.coordinates)
        u, v = (standardized(cloud, centre, spread) for cloud in (p, q))
        direction, middle = u.mean(axis=1) - v.mean(axis=1), np.median(u, axis=1)[:, None]
        yield lambda cloud: direction @ standardized(cloud, centre, spread)
        yield lambda cloud: np.linalg.norm(standardized(cloud, centre, spread) - middle, axis=0)


def centre_and_spread(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each row, shaped (row, 1). Heavy tails don't sway them, and the spread is never 0."""
    count = columns.shape[1]
    ranks = [int(0.16 * count), count // 2, int(0.84 * count)]
    low, centre, high = np.sort(columns, axis=1)[:, ranks].T
    spread = np.where(high > low, (high - low) / 2, columns.std(axis=1))
    return centre[:, None], np.where(spread > 0, spread, 1)[:, None]


def standardized(cloud: Cloud, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.clip((cloud.coordinates - centre) / spread, -8, 8)


def cells_of(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Up to 2 len(edges) + 1 cells: between edges, and at each, where a law may have an atom."""
    below = edges.searchsorted(values)
    return 2 * below + (edges[np.minimum(below, len(edges) - 1)] == values)


def edges_for(values: np.ndarray, cells: int) -> np.ndarray:
    return np.unique(np.sort(values)[np.arange(1, max(cells, 2)) * len(values) // max(cells, 2)])


def _row(field: str, index: int, cloud: Cloud) -> np.ndarray:
    return getattr(cloud, field)[index]


def _identity(cloud: Cloud) -> np.ndarray:
    """A hash of each point, in exact arithmetic, so that equal points always agree."""
    bits = cloud.coordinates.view(np.uint64)
    salts = np.arange(1, len(bits) + 1, dtype=np.uint64)[:, None] * _ODD
    mixed = (bits ^ (bits >> np.uint64(32)) ^ salts) * _ODD
    return (mixed ^ (mixed >> np.uint64(29))).sum(axis=0)


def _histogram(axes: list[Score], p: Cloud, q: Cloud) -> Score:
    grid = [(axis, edges_for(np.r_[axis(p), axis(q)], _CELLS[len(axes)])) for axis in axes]

    def cell(cloud: Cloud) -> np.ndarray:
        places = [cells_of(edges, axis(cloud)) for axis, edges in grid]
        return np.ravel_multi_index(places, [2 * len(edges) + 1 for _, edges in grid])

    return _by_cell(cell, p, q)


def _by_cell(cell: Score, p: Cloud, q: Cloud) -> Score:
    """The log of the ratio of the two clouds' shares in a point's cell."""
    seen, inverse = np.unique(np.r_[cell(p), cell(q)], return_inverse=True)
    in_p, in_q = (
        np.bincount(part, minlength=len(seen)) / len(part) + 0.5 / len(p)
        for part in np.split(inverse, [len(p)])
    )
    log_ratio = np.log(in_p / in_q)

    def score(cloud: Cloud) -> np.ndarray:
        cells = cell(cloud)
        places = np.minimum(seen.searchsorted(cells), len(seen) - 1)
        return np.where(seen[places] == cells, log_ratio[places], 0)

    return score
