"""Timing contenders side by side, and printing Markdown tables."""

import math
import time
from collections.abc import Callable

import numpy as np

ROUNDS, SECONDS = 7, 1.0
Sweeps = Callable[[int], object]


def seconds(work: Callable[..., object], *args: object) -> float:
    began = time.perf_counter()
    work(*args)
    return time.perf_counter() - began


def rates(*contenders: tuple[Sweeps, int]) -> np.ndarray:
    """Updates per ns, from (sweeps, updates per sweep). They take turns; the median counts."""
    lengths = []
    for sweeps, _ in contenders:
        count = 1
        while (taken := min(seconds(sweeps, count), seconds(sweeps, count))) < 0.7 * SECONDS:
            count = math.ceil(count * SECONDS / taken)
        lengths.append(count)
    pairs = list(zip(contenders, lengths, strict=True))
    rounds = [[size * n / seconds(sweeps, n) for (sweeps, size), n in pairs] for _ in range(ROUNDS)]
    return np.median(rounds, axis=0) / 1e9


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
