"""Check the kernels on the default device, and then time them and the main job.

    python experiments/benchmarks/gpu.py [TABLE ...]

It needs no install and no peer, and prints tables of docs/performance.md.
"""

import math
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from timing import Sweeps, header, rates, row, seconds

sys.path.insert(0, str(Path(__file__).parents[2]))
import jaxmc
from jaxmc import ising, walks
from jaxmc.core import Kernel

KEY = jax.random.key(0)
CRITICAL = math.log(1 + math.sqrt(2)) / 2
SIGMAS = 5
MEASURED = {"e": ising.energy, "m": ising.magnetization}
brief_rates = partial(rates, rounds=3, duration=0.3)


def normal(x: Array) -> Array:
    return -jnp.sum(x**2) / 2


def known_means() -> Iterator[tuple[str, Kernel, object, object, float]]:
    """A name, a kernel, its start, an observable and its exact mean."""
    torus = ising.lattice((4, 4))
    glass = ising.spin_glass(KEY, torus, "gaussian").replace(field=0.3)
    for name, model, builders in (
        ("4x4", torus, (ising.heat_bath, ising.metropolis, ising.glauber, ising.wolff)),
        ("4x4 glass in a field", glass, (ising.heat_bath, ising.swendsen_wang)),
    ):
        exact = float(ising.enumeration(model, CRITICAL).energy)
        for build in builders:
            yield f"`{build.__name__}`, {name}", build(model, CRITICAL), None, ising.energy, exact
    yield "`random_walk`, d = 10", jaxmc.random_walk(normal, 0.75), np.zeros(10), normal, -5


def checks() -> None:
    header("Check", "Mean", "Exact", "Errors apart")
    for name, kernel, start, observable, exact in known_means():
        options = {"burn_in": 2000, "steps": 500, "observe": {"x": observable}, "progress": False}
        run = jaxmc.sample(KEY, kernel, start, chains=2**14, **options)
        apart = (run.mean["x"] - exact) / run.stderr["x"]
        row(name, f"{run.mean['x']:.5f}", f"{exact:.5f}", f"{apart:.1f}")
        if not abs(apart) < SIGMAS:
            sys.exit("A kernel is wrong on this device, so nothing is timed.")


def ours(kernel: Kernel, chains: int, updates: int, **options: object) -> tuple[Sweeps, int]:
    """A whole call of `sample`, which leaves the final positions packed."""

    def steps(count: int) -> None:
        run = jaxmc.sample(KEY, kernel, chains=chains, steps=count, progress=False, **options)
        jax.block_until_ready(run)

    return steps, chains * updates


def spins() -> None:
    header("Kernel", "Model", "Chains", "Updates per ns")
    square, cube = ising.lattice, ising.lattice((32, 32, 32))
    for build, name, model, chains, observe in (
        (ising.heat_bath, "512x512", square((512, 512)), 4096, None),
        (ising.heat_bath, "512x512, observed", square((512, 512)), 4096, MEASURED),
        (ising.heat_bath, "2048x2048", square((2048, 2048)), 32, None),
        (ising.heat_bath, "32x32", square((32, 32)), 4096, None),
        (ising.heat_bath, "32x32x32, +-J", ising.spin_glass(KEY, cube), 4096, None),
        (
            ising.heat_bath,
            "32x32x32, Gaussian",
            ising.spin_glass(KEY, cube, "gaussian"),
            4096,
            None,
        ),
        (ising.metropolis, "512x512", square((512, 512)), 4096, None),
        (ising.wolff, "128x128", square((128, 128)), 4096, None),
        (ising.swendsen_wang, "128x128", square((128, 128)), 4096, None),
        (ising.glauber, "32x32", square((32, 32)), 2**18, None),
    ):
        updates = 1 if build is ising.glauber else model.sites
        (rate,) = brief_rates(
            ours(build(model, CRITICAL), chains, updates, start="up", observe=observe)
        )
        row(f"`{build.__name__}`", name, f"{chains:,}", f"{rate:,.4g}")


def plain_walk(size: int, chains: int, scale: float) -> tuple[Sweeps, int]:
    """Random-walk Metropolis as a scan over a vmap of `jax.random`."""

    def step(key: Array, x: Array, density: Array) -> tuple[Array, Array]:
        move, coin = jax.random.split(key)
        y = x + scale * jax.random.normal(move, x.shape)
        taken = jnp.log(jax.random.uniform(coin)) < normal(y) - density
        return jnp.where(taken, y, x), jnp.where(taken, normal(y), density)

    @partial(jax.jit, static_argnums=0)
    def run(steps: int) -> Array:
        def body(state: tuple[Array, Array], key: Array) -> tuple[tuple[Array, Array], None]:
            return jax.vmap(step)(jax.random.split(key, chains), *state), None

        start = jnp.zeros((chains, size)), jnp.zeros(chains)
        return lax.scan(body, start, jax.random.split(KEY, steps))[0][0]

    return lambda steps: run(steps).block_until_ready(), chains


def others() -> None:
    header("Kernel", "Chains", "Steps per ns", "Plain `vmap`", "Ratio")
    for size, chains in (10, 4096), (10, 2**20):
        scale = 2.4 / size**0.5
        walk = ours(jaxmc.random_walk(normal, scale), chains, 1, start=np.zeros(size))
        own, plain = brief_rates(walk, plain_walk(size, chains, scale))
        cells = f"{own:.3g}", f"{plain:.3g}", f"{own / plain:.2g}x"
        row(f"`random_walk`, d = {size}", f"{chains:,}", *cells)
    matrix = np.random.default_rng(0).dirichlet(np.ones(1000), 1000)
    for name, kernel in (
        ("Finite chain, 1,000 states", jaxmc.finite.MarkovChain(matrix).kernel()),
        ("Lattice walk, d = 3", walks.lattice(3)),
    ):
        start = 0 if name.startswith("Finite") else None
        row(
            name,
            f"{2**20:,}",
            f"{brief_rates(ours(kernel, 2**20, 1, start=start))[0]:.3g}",
            "-",
            "-",
        )


def main_job() -> None:
    header("`mixing`, heat bath, 4,096 chains", "First call, s", "Second call, s", "t_mix")
    for side, beta in (32, 0.4), (512, 0.4):
        kernel, found = ising.heat_bath(ising.lattice((side, side)), beta), []

        def study(kernel: Kernel = kernel, found: list = found) -> None:
            found.append(jaxmc.mixing(KEY, kernel, progress=False).t_mix)

        times = f"{seconds(study):.1f}", f"{seconds(study):.2f}"
        row(f"{side}x{side}, beta = {beta}", *times, list(found[0]))


if __name__ == "__main__":
    print(f"{jax.devices()[0].device_kind}; jax {jax.__version__}")
    tables = {table.__name__: table for table in (checks, spins, others, main_job)}
    for name in sys.argv[1:] or tables:
        tables[name]()
