"""Time Metropolis kernels beside BlackJAX, and whole mixing studies.

    pip install ".[bench]" && python experiments/benchmarks/metropolis.py [words in a row's name]

It prints tables of docs/performance.md. Nothing else should be running.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from timing import Sweeps, header, rates, row, seconds

import jaxmc
from jaxmc.core import Kernel

Case = tuple[str, int, int, Kernel, Any]  # name, dimension, chains, our kernel, BlackJAX's


def normal(x: Array) -> Array:
    return -jnp.sum(x**2) / 2


def logistic_regression(rows: int, size: int) -> Callable[[Array], Array]:
    rng = np.random.default_rng(0)
    signed = jnp.asarray(rng.normal(size=(rows, size)) * rng.choice([-1, 1], (rows, 1)))
    return lambda w: normal(w) + jax.nn.log_sigmoid(signed @ w).sum()


def walk(name: str, target: Callable[[Array], Array], root: np.ndarray, chains: int) -> Case:
    ours = jaxmc.random_walk(target, root @ root.T if root.ndim == 2 else root)
    return name, len(root), chains, ours, blackjax.normal_random_walk(target, jnp.asarray(root))


def own_proposal(size: int, symmetric: bool) -> Case:
    scale, pull = 2.4 / size**0.5, 1.0 if symmetric else 0.9

    def propose(key: Array, x: Array) -> Array:
        return pull * x + scale * jax.random.normal(key, x.shape)

    def log_q(x: Array, y: Array) -> Array:
        return normal((y - pull * x) / scale)

    ours = jaxmc.metropolis_hastings(normal, propose, log_q, symmetric=symmetric)
    between = None if symmetric else lambda a, b: log_q(a.position, b.position)
    name = f"Own proposal, {'symmetric' if symmetric else 'asymmetric'}"
    return name, size, 4096, ours, blackjax.rmh(normal, propose, between)


def cases() -> Iterator[Case]:
    for size, chains in [(1, 4096), (10, 4096), (100, 4096), (3, 1000), (10, 10**5), (10, 16)]:
        yield walk("Random walk", normal, np.full(size, 2.4 / size**0.5), chains)
    yield walk("Random walk", normal, np.full(1000, 0.07), 1)
    yield walk("Random walk", normal, np.full(1, 2.4), 1)
    yield walk("Full covariance", normal, np.linalg.cholesky(0.05 + 0.1 * np.eye(30)), 4096)
    yield walk("Logistic regression, 200 rows", logistic_regression(200, 8), np.full(8, 0.1), 4096)
    for size in (1, 10, 100):
        yield own_proposal(size, symmetric=True)
    yield own_proposal(10, symmetric=False)
    hmc = blackjax.hmc(normal, 0.3, jnp.ones(10), 5)
    yield "BlackJAX's HMC", 10, 4096, jaxmc.from_blackjax(hmc), hmc


def through_sample(kernel: Kernel, size: int, chains: int) -> tuple[Sweeps, int]:
    def run(steps: int) -> None:
        result = jaxmc.sample(
            jax.random.key(0), kernel, np.zeros(size), chains=chains, steps=steps, progress=False
        )
        result.final.block_until_ready()

    return run, chains


def by_hand(algorithm: Any, size: int, chains: int, key_type: str) -> tuple[Sweeps, int]:
    """A scan over a vmap of the step, keeping only the last state."""

    def loop(key: Array, steps: int) -> Array:
        def step(state: Any, key: Array) -> tuple[Any, None]:
            return jax.vmap(algorithm.step)(jax.random.split(key, chains), state)[0], None

        start = jax.vmap(algorithm.init)(jnp.zeros((chains, size)))
        return lax.scan(step, start, jax.random.split(key, steps))[0].position

    compiled, key = jax.jit(loop, static_argnums=1), jax.random.key(0, impl=key_type)
    return lambda steps: compiled(key, steps).block_until_ready(), chains


def kernels(wanted: str) -> None:
    header("Kernel", "d", "Chains", "jaxmc", "BlackJAX", "Ratio")
    for name, size, chains, kernel, algorithm in cases():
        if wanted in f"{name} {size}x{chains}":
            peers = (by_hand(algorithm, size, chains, k) for k in ("threefry2x32", "philox4x32"))
            ours, *theirs = 1e3 * rates(through_sample(kernel, size, chains), *peers)
            best = max(theirs)
            row(name, size, f"{chains:,}", f"{ours:.3g}", f"{best:.3g}", f"{ours / best:.3g}x")


def studies() -> None:
    header("Study", "First call, s", "Second call, s", "t_mix(0.25)")
    for name, kernel, start in [
        ("N(0, 1) from 10, scale 0.5", jaxmc.random_walk(normal, 0.5), 10.0),
        ("10-d normal from (3, ..., 3), adapted", jaxmc.random_walk(normal), np.full(10, 3.0)),
        ("100-d normal from (3, ..., 3)", jaxmc.random_walk(normal, 0.24), np.full(100, 3.0)),
    ]:
        jax.clear_caches()
        found = []

        def study(kernel: Kernel = kernel, start: Any = start, found: list = found) -> None:
            found.append(jaxmc.mixing(jax.random.key(0), kernel, start, progress=False).t_mix)

        row(name, f"{seconds(study):.1f}", f"{seconds(study):.2f}", list(found[0]))


if __name__ == "__main__":
    words = " ".join(sys.argv[1:])
    if words != "studies":
        kernels(words)
    if words in ("", "studies"):
        studies()
