"""The other libraries, each set up as a function that does a number of sweeps."""

from collections.abc import Callable
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from timing import Sweeps

from jaxmc import ising


def mcising(side: int, dim: int, beta: float) -> Sweeps:
    """One ferromagnetic lattice under Metropolis, on one core."""
    from mcising import _core

    kind = {2: "square", 3: "cubic"}[dim]
    simulation = _core.IsingSimulation(side, 1.0, 0.0, 0.0, 0.0, 1, "metropolis", kind)
    return lambda sweeps: simulation.sweep(sweeps, temperature=1 / beta)


def thrml(model: ising.Model, beta: float, chains: int, key_type: str) -> Sweeps:
    """Block Gibbs over the model's colours, under `jit` and `vmap`."""
    from thrml import Block, SamplingSchedule, SpinNode, sample_states
    from thrml.models import IsingEBM, IsingSamplingProgram

    nodes = [SpinNode() for _ in range(model.sites)]
    edges = [(nodes[u], nodes[v]) for u, v in np.asarray(model.edges)]
    weights = model.coupling * model.signs
    energy = IsingEBM(nodes, edges, jnp.zeros(model.sites), weights, jnp.asarray(beta))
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
