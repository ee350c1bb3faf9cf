"""Time the simulation and the exact analysis of finite chains beside QuantEcon and deeptime.

    pip install ".[bench]" && python experiments/benchmarks/finite.py [simulate] [solve]

A peer's rate is scaled up to two cores if it uses fewer, except for a single chain, which has no
use for two. Nothing else should be running.
"""

import multiprocessing
import sys
import tracemalloc
from collections.abc import Callable
from time import perf_counter
from typing import Any

import jax
import numpy as np
import quantecon
from deeptime.markov.tools import analysis
from scipy import sparse
from timing import cores, header, milliseconds, row

import jaxmc
from jaxmc.finite import MarkovChain

RNG, PATIENCE = np.random.default_rng(0), 30


def dense(size: int) -> np.ndarray:
    return RNG.dirichlet(np.ones(size), size)


def normalised(weights: Any) -> Any:
    return sparse.csr_matrix(MarkovChain.from_weights(weights).matrix, copy=True)


def scattered(size: int) -> Any:
    """Ten moves from each state: one to the next, and nine to anywhere."""
    targets = RNG.integers(size, size=(size, 10))
    targets[:, 0] = np.roll(np.arange(size), -1)
    ends = np.arange(size).repeat(10), targets.ravel()
    return normalised(sparse.coo_array((RNG.random(10 * size), ends)))


def grid(side: int, reversible: bool) -> Any:
    sites = np.arange(side**2).reshape(side, side)
    u, v = np.r_[sites[1:].flat, sites[:, 1:].flat], np.r_[sites[:-1].flat, sites[:, :-1].flat]
    weights = sparse.coo_array((RNG.random(2 * len(u)) + 0.5, (np.r_[u, v], np.r_[v, u])))
    return normalised(weights + weights.T if reversible else weights)


def simulate(name: str, matrix: Any) -> None:
    kernel, peer = MarkovChain(matrix).kernel(), quantecon.MarkovChain(matrix)
    for chains, steps in ((4096, 2500), (1000, 10_000), (100, 100_000), (1, 10**7)):

        def ours(chains: int = chains, steps: int = steps) -> object:
            run = jaxmc.sample(jax.random.key(0), kernel, chains=chains, steps=steps, keep=True)
            return np.asarray(run.trace["position"])

        def theirs(chains: int = chains, steps: int = steps) -> object:
            return peer.simulate_indices(steps, init=0, num_reps=chains)

        own, other = chains * steps / 1e3 / milliseconds(ours, theirs)
        ratio = own / other / (2 / cores(theirs) if chains > 1 else 1)
        row(name, f"{chains:,}", f"{own:.0f}", f"{other:.1f}", f"{ratio:.1f}x")


def peak_of(work: Callable[[], Any]) -> str:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return f"{peak:.0f}"


def solve(name: str, ours: Callable[[], Any], peers: dict[str, Callable[[], Any]]) -> None:
    answer, peak = ours(), peak_of(ours)
    for peer, theirs in peers.items():
        own, other = milliseconds(ours, theirs)
        gap = np.max(abs(np.ravel(theirs()) - answer) / np.where(answer, answer, 1))
        used = cores(theirs)
        ratio = f"{other * used / 2 / own:.1f}x"
        row(name, f"{own:.0f}", peak, f"{peer} {other:,.0f}", f"{used:.0f}", ratio, f"{gap:.0e}")


def beyond_the_peer(name: str, matrix: Any) -> None:
    """deeptime's factors fill up here, so it runs in a process that can be stopped."""

    def ours() -> Any:
        return MarkovChain(matrix).stationary()

    (own,) = milliseconds(ours)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(analysis.stationary_distribution, [np.eye(1)])
        began, job = perf_counter(), pool.apply_async(analysis.stationary_distribution, [matrix])
        job.wait(PATIENCE)
        other, over = 1e3 * (perf_counter() - began), "over " * (not job.ready())
    peer, ratio = f"deeptime {over}{other:,.0f}", f"{over}{other / 2 / own:.0f}x"
    row(f"Stationary law, {name}", f"{own:.0f}", peak_of(ours), peer, "-", ratio, "-")


def stationary(name: str, matrix: Any) -> None:
    peers = {"deeptime": lambda: analysis.stationary_distribution(matrix)}
    if not sparse.issparse(matrix):
        peers["QuantEcon"] = lambda: quantecon.MarkovChain(matrix).stationary_distributions
    solve(f"Stationary law, {name}", lambda: MarkovChain(matrix).stationary(), peers)


def hitting(name: str, matrix: Any) -> None:
    peers = {"deeptime": lambda: analysis.mfpt(matrix, 0)}
    solve(f"Hitting times, {name}", lambda: MarkovChain(matrix).hitting_times(0), peers)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["simulate", "solve"]
    if "simulate" in parts:
        header("States", "Chains", "jaxmc, M steps/s", "QuantEcon, one core", "Ratio")
        simulate("10", dense(10))
        simulate("1,000", dense(1000))
        simulate("100,000, sparse", scattered(100_000))
    if "solve" in parts:
        header("Question", "jaxmc, ms", "Peak MiB", "Peer, ms", "Its cores", "Ratio", "Difference")
        stationary("dense 2,000", dense(2000))
        stationary("316x316 grid", grid(316, True))
        stationary("the grid, not reversible", grid(316, False))
        beyond_the_peer("random sparse 100,000", scattered(100_000))
        hitting("dense 2,000", dense(2000))
        hitting("316x316 grid", grid(316, True))
