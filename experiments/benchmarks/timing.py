"""Timing contenders side by side, and printing Markdown tables."""

import math
import os
import time
from collections.abc import Callable

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
ROUNDS, SECONDS = 7, 1.0
_REST = 0.2  # seconds until the idle threads of other work have stopped spinning
Sweeps = Callable[[int], object]


def seconds(work: Callable[..., object], *args: object) -> float:
    began = time.perf_counter()
    work(*args)
    return time.perf_counter() - began


def rates(
    *contenders: tuple[Sweeps, int], rounds: int = ROUNDS, duration: float = SECONDS
) -> np.ndarray:
    """Updates per ns, from (sweeps, updates per sweep). They take turns; the median counts."""
    lengths = []
    for sweeps, _ in contenders:
        count = 1
        while (taken := min(seconds(sweeps, count), seconds(sweeps, count))) < 0.7 * duration:
            count = math.ceil(count * duration / taken)
        lengths.append(count)
    pairs = list(zip(contenders, lengths, strict=True))
    found = [[size * n / seconds(sweeps, n) for (sweeps, size), n in pairs] for _ in range(rounds)]
    return np.median(found, axis=0) / 1e9


def milliseconds(*contenders: Callable[[], object]) -> np.ndarray:
    """For one call of each, after a first. They take turns for some seconds; the median counts."""

    def rested(work: Callable[[], object]) -> float:
        time.sleep(_REST)
        return seconds(work)

    first = sum(map(rested, contenders))
    rounds = int(np.clip(2 * SECONDS / first, 1 if first > 10 else ROUNDS, 15))
    return 1e3 * np.median([list(map(rested, contenders)) for _ in range(rounds)], axis=0)


def cores(work: Callable[[], object]) -> float:
    """How many cores the work has a use for: 1 or 2."""
    time.sleep(_REST)
    began = time.process_time()
    taken = seconds(work)
    return 2 if time.process_time() - began > 1.1 * taken else 1


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
