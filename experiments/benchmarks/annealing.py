"""Time to a solution, side by side with dwave-samplers, and the command's default runs.

    python experiments/benchmarks/annealing.py FOLDER [G11] [G14] [small] [dense] [large] [command]

FOLDER holds G11.txt, G14.txt, frb30-15-1.mis and C125.9.clq.
"""

import json
import math
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import dimod
import jax
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from timing import header, row, seconds

from jaxmc import formats, optimize

CORES = 2  # dwave-samplers uses one, so its time is halved
READS = 60  # at the middle length, and as much work at the others
CALLS, BUDGET = 200, 2
Instance = tuple[np.ndarray, np.ndarray]


def random_graph(vertices: int, edges: int, normal: bool) -> Instance:
    rng = np.random.default_rng(0)
    pairs = np.unique(np.sort(rng.integers(vertices, size=(edges, 2))), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return pairs, rng.normal(size=len(pairs)) if normal else np.ones(len(pairs))


def peer(edges: np.ndarray, weights: np.ndarray) -> Callable[[int, int], tuple[np.ndarray, float]]:
    """From sweeps and reads to the cuts, and the seconds of sampling alone for each read."""
    model = dimod.BQM.from_ising({}, dict(zip(map(tuple, edges.tolist()), weights, strict=True)))

    def run(sweeps: int, reads: int) -> tuple[np.ndarray, float]:
        found = SimulatedAnnealingSampler().sample(
            model, num_reads=reads, num_sweeps=sweeps, seed=1
        )
        taken = found.info["timing"]["sampling_ns"] / 1e9 / reads / CORES
        return (weights.sum() - found.record.energy) / 2, taken

    return run


def repeats(chance: float) -> float:
    return 1 if chance >= 0.99 else math.log(0.01) / math.log1p(-chance)


def with_best_sweeps(graph: Instance, target: float, lengths: list[int]) -> tuple[float, int]:
    """By the peer's formula, with a whole call in place of a read."""
    options = []
    for sweeps in lengths:
        keys = map(jax.random.key, range(100))
        calls = [optimize.max_cut(key, *graph, sweeps=sweeps) for key in keys]
        if chance := np.mean([call.value >= target for call in calls]):
            options.append((repeats(chance) * np.mean([call.seconds for call in calls]), sweeps))
        if chance >= 0.99:
            break
    return min(options)


def peer_with_best_sweeps(graph: Instance, target: float, lengths: list[int]) -> tuple[float, int]:
    run, options = peer(*graph), []
    for sweeps in lengths:
        cuts, taken = run(sweeps, READS * lengths[1] // sweeps)
        if chance := np.mean(cuts >= target):
            options.append((repeats(chance) * taken, sweeps))
    return min(options)


def with_target_alone(graph: Instance, target: float) -> float:
    """As for the peer, a count times a mean time, so that a stall of the machine is no outlier."""
    keys = map(jax.random.key, range(1, CALLS + 1))
    calls = [optimize.max_cut(key, *graph, target=target) for key in keys]
    needed = [call.sweeps if call.value >= target else math.inf for call in calls]
    per_sweep = sum(call.seconds for call in calls) / sum(call.sweeps for call in calls)
    return np.quantile(needed, 0.99, method="inverted_cdf") * per_sweep


def time_to(name: str, graph: Instance, target: float, lengths: list[int], own: list[int]) -> None:
    """The time within which 99% of runs reach the target."""
    theirs, sweeps = peer_with_best_sweeps(graph, target, lengths)
    first = seconds(lambda: optimize.max_cut(jax.random.key(0), *graph, sweeps=1))
    default = with_target_alone(graph, target)
    tuned, length = with_best_sweeps(graph, target, own)
    row(
        f"{name}, cut {target:g}",
        f"{theirs:.3g} s ({sweeps:,})",
        f"{tuned:.3g} s ({length:,}): {theirs / tuned:.1f}x",
        f"{default:.3g} s: {theirs / default:.1f}x",
        f"{first:.1f} s",
    )


def in_equal_time(name: str, graph: Instance, budget: float) -> None:
    """The peer makes one anneal on each core, or the best number of shorter ones."""
    run = peer(*graph)
    sweeps = budget / CORES / run(50, 1)[1] * 50
    sweeps *= budget / CORES / run(int(sweeps / 4), 1)[1] / 4
    theirs = max(run(int(sweeps / reads), CORES * reads)[0].max() for reads in (1, 8))
    first = seconds(lambda: optimize.max_cut(jax.random.key(0), *graph, sweeps=1))
    ours = optimize.max_cut(jax.random.key(1), *graph, seconds=budget)
    row(name, f"{ours.value:,.1f} in {ours.seconds:.1f} s", f"{first:.1f} s", f"{theirs:,.1f}")


def command(problem: str, path: Path, seeds: int) -> None:
    values, times = [], []
    for seed in range(seeds):
        line = [sys.executable, "-m", "jaxmc", "solve", problem, path, "--json", f"--seed={seed}"]
        began = time.perf_counter()
        values.append(json.loads(subprocess.check_output(line))["value"])
        times.append(time.perf_counter() - began)
    row(f"`{problem} {path.name}`", ", ".join(map(str, values)), f"{max(times):.1f} s")


def main(folder: Path, wanted: list[str]) -> None:
    if {"G11", "G14", "small"} & set(wanted):
        header("Goal", "dwave-samplers (sweeps)", "jaxmc (sweeps)", "jaxmc, default", "First call")
    for name, target, own in ("G11", 564, [512, 1024]), ("G14", 3058, [256, 512]):
        if name in wanted:
            graph = formats.read_graph(folder / f"{name}.txt")
            time_to(name, (graph.edges, graph.weights), target, [3000, 10_000, 30_000], own)
    if "small" in wanted:
        small = random_graph(200, 1000, normal=True)
        best = optimize.max_cut(jax.random.key(0), *small).value
        jax.clear_caches()
        time_to(
            "200 vertices, normal weights", small, best - 1e-9, [100, 1000, 3000], [16, 64, 256]
        )
    if {"dense", "large"} & set(wanted):
        header("Graph", "jaxmc", "First call", f"dwave-samplers in {BUDGET} s")
    if "dense" in wanted:
        in_equal_time("1,000 vertices, dense", random_graph(1000, 10**6, normal=True), BUDGET)
    if "large" in wanted:
        in_equal_time("100,000 vertices", random_graph(100_000, 300_000, normal=False), BUDGET)
    if "command" in wanted:
        header("`jaxmc solve`", "Values", "Longest")
        command("vertex-cover", folder / "frb30-15-1.mis", 3)
        command("clique", folder / "C125.9.clq", 3)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["G11", "G14", "small", "dense", "large", "command"])
