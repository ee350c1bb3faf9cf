"""Ising models on lattices and graphs, and their bit-packed heat-bath kernel."""

from jaxmc.ising.builders import graph, lattice
from jaxmc.ising.exact import gibbs_chain
from jaxmc.ising.kernels import HeatBath, heat_bath
from jaxmc.ising.model import Model
from jaxmc.ising.observables import energy, magnetization
from jaxmc.ising.studies import *  # noqa: F403

__all__ = [
    "HeatBath",
    "Model",
    "energy",
    "gibbs_chain",
    "graph",
    "heat_bath",
    "lattice",
    "magnetization",
]
