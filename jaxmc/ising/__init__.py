"""Ising models on lattices and graphs, their bit-packed kernels, and measurements of them."""

from jaxmc.ising.builders import curie_weiss, graph, lattice, spin_glass
from jaxmc.ising.clusters import Houdayer, SwendsenWang, Wolff, houdayer, swendsen_wang, wolff
from jaxmc.ising.exact import gibbs_chain
from jaxmc.ising.kernels import HeatBath, Metropolis, heat_bath, metropolis
from jaxmc.ising.model import Model
from jaxmc.ising.observables import energy, magnetization, overlap
from jaxmc.ising.qubo import from_qubo, to_qubo
from jaxmc.ising.single import Glauber, glauber
from jaxmc.ising.studies import (
    Estimate,
    Exact,
    Measurement,
    Scan,
    critical_temperature,
    enumeration,
    exact_torus,
    measure,
    onsager,
    scan,
)

__all__ = [
    "Estimate",
    "Exact",
    "Glauber",
    "HeatBath",
    "Houdayer",
    "Measurement",
    "Metropolis",
    "Model",
    "Scan",
    "SwendsenWang",
    "Wolff",
    "critical_temperature",
    "curie_weiss",
    "energy",
    "enumeration",
    "exact_torus",
    "from_qubo",
    "gibbs_chain",
    "glauber",
    "graph",
    "heat_bath",
    "houdayer",
    "lattice",
    "magnetization",
    "measure",
    "metropolis",
    "onsager",
    "overlap",
    "scan",
    "spin_glass",
    "swendsen_wang",
    "to_qubo",
    "wolff",
]
