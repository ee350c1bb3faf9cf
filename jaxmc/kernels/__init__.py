"""Kernels for any target, their combinations, and direct samplers."""

from jaxmc.kernels.algorithms import from_blackjax
from jaxmc.kernels.combinators import cycle, mixture
from jaxmc.kernels.gaussian import random_walk
from jaxmc.kernels.inverse import inverse_transform
from jaxmc.kernels.laziness import lazy
from jaxmc.kernels.neighbours import graph_metropolis
from jaxmc.kernels.proposals import independence_sampler, metropolis_hastings
from jaxmc.kernels.rejection import Rejection, rejection
from jaxmc.kernels.scans import gibbs
from jaxmc.kernels.tempering import every_beta, parallel_tempering

__all__ = [
    "Rejection",
    "cycle",
    "every_beta",
    "from_blackjax",
    "gibbs",
    "graph_metropolis",
    "independence_sampler",
    "inverse_transform",
    "lazy",
    "metropolis_hastings",
    "mixture",
    "parallel_tempering",
    "random_walk",
    "rejection",
]
