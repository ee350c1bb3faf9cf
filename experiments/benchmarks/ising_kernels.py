"""Time real weights, cluster moves and the other Ising kernels beside mcising, peapods and thrml.

    pip install ".[bench]" && python experiments/benchmarks/ising_kernels.py [TABLE ...]

It prints tables of docs/performance.md. Nothing else should be running.
"""

import math
import sys
import time
from importlib.metadata import version

import jax
import numpy as np
import peers
from timing import CORES, Sweeps, header, rates, row

import jaxmc
from jaxmc import ising
from jaxmc.core import Kernel

KEY = jax.random.key(0)
CRITICAL = math.log(1 + math.sqrt(2)) / 2
ENERGY = {"e": ising.energy}


def ours(kernel: Kernel, chains: int, updates: int, **options: object) -> tuple[Sweeps, int]:
    def steps(count: int) -> None:
        run = jaxmc.sample(KEY, kernel, chains=chains, steps=count, progress=False, **options)
        jax.block_until_ready((run.final, run.mean))

    return steps, chains * updates


def glasses() -> None:
    """peapods measures as it goes, so jaxmc observes the energy at every sweep too."""
    header("Glass", "Copies", "jaxmc", "peapods", "thrml", "Ratio")
    ladder = np.linspace(0.5, 1, 8)
    for side, law, chains, samples, betas in (
        (16, "gaussian", 512, None, [1.0]),
        (16, "gaussian", 32, None, [1.0]),
        (8, "gaussian", 1, 256, [1.0]),
        (8, "gaussian", 1, 256, ladder),
        (8, "bimodal", 1, 256, ladder),
    ):
        model = ising.spin_glass(KEY, ising.lattice((side,) * 3), law, samples)
        kernel = ising.heat_bath(model.replace(replicas=2 if samples else 1), 1.0)
        copies, observe = chains * math.prod(kernel.model.batch) * len(betas), ENERGY
        name = f"{side}x{side}x{side}, {law}" + f", {samples} samples x 2" * bool(samples)
        if len(betas) > 1:
            kernel, name = jaxmc.parallel_tempering(kernel, betas), f"{name}, 8 betas"
            observe = {"e": jaxmc.every_beta(ising.energy)}
        contenders = [
            ours(kernel, chains, model.sites * copies // chains, observe=observe),
            peers.peapods(model.shape, law, betas, 32 if samples else 1, 2 if samples else 32),
        ]
        if not samples:
            contenders.append((peers.thrml(model, 1.0, chains, "philox4x32"), model.sites * chains))
        own, *others = rates(*contenders)
        cells = [f"{rate:.3f}" for rate in others] + ["-"] * bool(samples)
        row(name, f"{copies:,}", f"{own:.3g}", *cells, f"{own / max(others):.3g}x")


def per_second(energies: np.ndarray, seconds: float) -> float:
    return float(jaxmc.ess(energies)) / seconds


def ours_at_critical_point(kernel: Kernel, starts: jax.Array, steps: int) -> float:
    def run() -> np.ndarray:
        options = {"starts": starts, "observe": ENERGY, "keep": True, "progress": False}
        return np.asarray(jaxmc.sample(KEY, kernel, steps=steps, **options).trace["e"])

    run()
    began = time.perf_counter()
    energies = run()
    return per_second(energies, time.perf_counter() - began)


def mcising_at_critical_point(side: int, algorithm: str, interval: int) -> float:
    """One chain for about 5 seconds, after one that warms it up."""
    simulation = peers.mcising_simulation(side, "square", algorithm)
    options, count, began = {"temperature": 1 / CRITICAL}, 0, time.perf_counter()
    while time.perf_counter() - began < 1:
        count += 1
        simulation.sweep(10 * interval, **options)
    began = time.perf_counter()
    found = simulation.production_sweeps(50 * count, interval, store_configs=False, **options)
    return CORES * per_second(np.reshape(found["energies"], (1, -1)), time.perf_counter() - began)


def critical_point() -> None:
    header("L", "`wolff`", "`swendsen_wang`", "mcising Wolff", "mcising Swendsen-Wang", "Ratio")
    for side, steps in (32, 2000), (128, 200):
        model = ising.lattice((side, side))
        starts = jaxmc.sample(KEY, ising.wolff(model, CRITICAL), "up", chains=512, steps=60).final
        own = [
            ours_at_critical_point(build(model, CRITICAL), starts, steps)
            for build in (ising.wolff, ising.swendsen_wang)
        ]
        theirs = [
            max(mcising_at_critical_point(side, algorithm, interval) for interval in (2, 6))
            for algorithm in ("wolff", "swendsen_wang")
        ]
        row(side, *(f"{rate:,.0f}" for rate in own + theirs), f"{max(own) / max(theirs):.3g}x")


def other_kernels() -> None:
    header("Kernel and model", "Chains", "jaxmc", "mcising", "Ratio")
    square, noise = (32, 32), np.random.default_rng(0).normal(size=(32, 32))
    for name, model, beta, peer in (
        ("32x32", ising.lattice(square), 0.4, {}),
        ("32x32 triangular", ising.lattice(square, kind="triangular"), 0.25, {}),
        ("32x32 honeycomb", ising.lattice(square, kind="honeycomb"), 0.6, {}),
        ("32x32, J2 = -0.4", ising.lattice(square, second=-0.4), 0.8, {"second": -0.4}),
        ("32x32, random fields", ising.lattice(square, field=noise), 0.4, {}),
    ):
        simulation = peers.mcising_simulation(32, model.geometry.kind, "metropolis", **peer)
        own, theirs = rates(
            ours(ising.metropolis(model, beta), 4096, model.sites),
            (peers.sweeps_of(simulation, beta), model.sites * CORES),
        )
        row(f"`metropolis`, {name}", "4,096", f"{own:.3g}", f"{theirs:.2f}", f"{own / theirs:.3g}x")
    glass = ising.spin_glass(KEY, ising.curie_weiss(200), "gaussian")
    for name, kernel, updates in (
        ("`heat_bath`, Curie-Weiss, n = 1,000", ising.heat_bath(ising.curie_weiss(1000), 1), 1000),
        ("`heat_bath`, Sherrington-Kirkpatrick, n = 200", ising.heat_bath(glass, 1), 200),
        ("`glauber`, Curie-Weiss, n = 1,000", ising.glauber(ising.curie_weiss(1000), 1), 1),
        ("`glauber`, 32x32", ising.glauber(ising.lattice(square), 0.4), 1),
    ):
        row(name, "4,096", f"{rates(ours(kernel, 4096, updates))[0]:.3g}", "-", "-")


if __name__ == "__main__":
    versions = ", ".join(f"{x} {version(x)}" for x in ("jax", "mcising", "peapods", "thrml"))
    print(f"{jax.devices()[0].device_kind}, {CORES} cores; {versions}")
    tables = {table.__name__: table for table in (glasses, critical_point, other_kernels)}
    for name in sys.argv[1:] or tables:
        tables[name]()
