"""The other libraries, each set up as a function that does a number of sweeps."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from timing import Sweeps

from jaxmc import ising


def mcising_simulation(side: int, kind: str, algorithm: str, second: float = 0.0) -> Any:
    """One ferromagnetic lattice, on one core."""
    from mcising import _core

    return _core.IsingSimulation(side, 1.0, second, 0.0, 0.0, 1, algorithm, kind)


def sweeps_of(simulation: Any, beta: float) -> Sweeps:
    return lambda sweeps: simulation.sweep(sweeps, temperature=1 / beta)


def mcising(side: int, dim: int, beta: float) -> Sweeps:
    return sweeps_of(mcising_simulation(side, {2: "square", 3: "cubic"}[dim], "metropolis"), beta)


def peapods(
    shape: tuple[int, ...], law: str, betas: Any, samples: int, replicas: int
) -> tuple[Sweeps, int]:
    """Metropolis on all cores, with tempering if there are several betas. Also the spins."""
    from peapods import Ising

    temperatures = np.sort(1 / np.asarray(betas))
    glass = Ising(shape, law, temperatures, n_replicas=replicas, n_disorder=samples)
    swaps = 1 if len(betas) > 1 else None
    spins = math.prod(shape) * len(betas) * samples * replicas
    return lambda sweeps: glass.sample(sweeps, pt_interval=swaps, warmup_ratio=0), spins


def thrml(model: ising.Model, beta: float, chains: int, key_type: str) -> Sweeps:
    """Block Gibbs over the model's colours, under `jit` and `vmap`."""
    from thrml import Block, SamplingSchedule, SpinNode, sample_states
    from thrml.models import IsingEBM, IsingSamplingProgram

    nodes = [SpinNode() for _ in range(model.sites)]
    edges = [(nodes[u], nodes[v]) for u, v in np.asarray(model.edges)]
    energy = IsingEBM(nodes, edges, jnp.zeros(model.sites), model.weights, jnp.asarray(beta))
    members = [np.flatnonzero(model.colors == color) for color in np.unique(model.colors)]
    blocks = [Block([nodes[site] for site in sites]) for sites in members]
    program = IsingSamplingProgram(energy, blocks, [])
    keys = jax.random.split(jax.random.key(0, impl=key_type), chains)
    starts = [jnp.ones((chains, len(sites)), bool) for sites in members]

    @cache
    def compiled(sweeps: int) -> Callable[..., object]:
        schedule = SamplingSchedule(n_warmup=sweeps, n_samples=1, steps_per_sample=1)
        return jax.jit(jax.vmap(lambda k, s: sample_states(k, program, schedule, s, [], blocks)))

    return lambda sweeps: jax.block_until_ready(compiled(sweeps)(keys, starts))
