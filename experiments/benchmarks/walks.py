"""Time lattice walks that track their returns, beside a parallel Numba loop.

    pip install ".[bench]" && python experiments/benchmarks/walks.py [dims] [sizes] [kinds]

Both record each walk's first return and its visits, on all cores. The loop is compiled for its
dimension, and of two ways to draw its moves the quicker counts. Nothing else should be running.
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import numba
import numpy as np
from timing import header, milliseconds, row

from jaxmc import walks

KEY = jax.random.key(0)


@cache
def loop(dim: int, from_floats: bool) -> Callable[[int, int], Any]:
    @numba.njit
    def one(steps: int) -> tuple[int, int]:
        point = np.zeros(dim + 32, np.int64)[16:]  # no cache line is shared with another thread
        away, first, visits = 0, 0, 0
        for time in range(1, steps + 1):
            if from_floats:
                move = int(np.random.random() * (2 * dim))  # noqa: NPY002
            else:
                move = np.random.randint(0, 2 * dim)  # noqa: NPY002
            before = point[move >> 1]
            point[move >> 1] = after = before + 2 * (move & 1) - 1
            away += (before == 0) - (after == 0)
            if away == 0:
                first, visits = first or time, visits + 1
        return first, visits

    @numba.njit(parallel=True)
    def many(chains: int, steps: int) -> np.ndarray:
        found = np.zeros((chains, 2), np.int64)
        for chain in numba.prange(chains):
            found[chain, 0], found[chain, 1] = one(steps)
        return found

    return many


def compare(dim: int, chains: int, steps: int) -> None:
    ours = partial(walks.returns, KEY, walks.lattice(dim), chains=chains, steps=steps)
    peers = [partial(loop(dim, from_floats), chains, steps) for from_floats in (False, True)]
    for contender in ours, *peers:
        contender()
    mine, *theirs = chains * steps / milliseconds(ours, *peers) / 1e3
    peer = max(theirs)
    row(dim, f"{chains:,}", f"{steps:,}", f"{mine:,.0f}", f"{peer:,.0f}", f"{mine / peer:.1f}x")


def dims() -> None:
    header("d", "Chains", "Steps", "jaxmc, M steps/s", "Numba", "Ratio")
    for dim in 1, 2, 3, 10:
        compare(dim, 4096, 16_000)


def sizes() -> None:
    header("d", "Chains", "Steps", "jaxmc, M steps/s", "Numba", "Ratio")
    for chains, steps in (100, 1000), (4096, 1000), (1, 3 * 10**7), (300_000, 100):
        compare(3, chains, steps)
    for dim in 100, 1000:
        compare(dim, 4096, 5000)


def kinds() -> None:
    header("Walk, 4,096 chains of 10,000 steps", "M steps/s")
    for walk in (
        walks.lattice(3, "diagonal"),
        walks.lattice(3, stay=0.5),
        walks.lattice(3, stay=0.1, drift=[0.1, 0, 0]),
        walks.torus((10, 10, 10)),
        walks.region(lambda x: x @ x <= 100, [0, 0]),
        walks.hypercube(100),
    ):
        run = partial(walks.returns, KEY, walk, steps=10_000)
        run()
        row(walk, f"{4096 * 10 / milliseconds(run)[0]:,.0f}")


if __name__ == "__main__":
    for part in dims, sizes, kinds:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
