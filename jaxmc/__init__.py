"""Thousands of Markov chains at once, with confidence bounds on how far they are from mixed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxmc.host.version import __version__ as __version__

if TYPE_CHECKING:
    from jaxmc import core, finite, formats, ising, optimize, plot, volume, walks
    from jaxmc.core import Run, from_step, sample
    from jaxmc.diagnostics import (
        Distance,
        Mixing,
        autocorrelation,
        autocorrelation_time,
        ess,
        exact_samples,
        mcse,
        mixing,
        nested_rhat,
        rhat,
        total_variation,
        unbiased,
    )
    from jaxmc.formats import load
    from jaxmc.kernels import (
        Rejection,
        cycle,
        every_beta,
        from_blackjax,
        gibbs,
        graph_metropolis,
        independence_sampler,
        inverse_transform,
        lazy,
        metropolis_hastings,
        mixture,
        parallel_tempering,
        random_walk,
        rejection,
    )

__all__ = [
    "Distance",
    "Mixing",
    "Rejection",
    "Run",
    "autocorrelation",
    "autocorrelation_time",
    "core",
    "cycle",
    "ess",
    "every_beta",
    "exact_samples",
    "finite",
    "formats",
    "from_blackjax",
    "from_step",
    "gibbs",
    "graph_metropolis",
    "independence_sampler",
    "inverse_transform",
    "ising",
    "lazy",
    "load",
    "mcse",
    "metropolis_hastings",
    "mixing",
    "mixture",
    "nested_rhat",
    "optimize",
    "parallel_tempering",
    "plot",
    "random_walk",
    "rejection",
    "rhat",
    "sample",
    "total_variation",
    "unbiased",
    "volume",
    "walks",
]
_MODULES = ("core", "finite", "formats", "ising", "optimize", "plot", "volume", "walks")


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `import jaxmc` and `jaxmc --help` don't wait for JAX."""
    if name not in __all__:
        raise AttributeError(f"module 'jaxmc' has no attribute {name!r}")
    for package in ("core", "kernels", "diagnostics", "formats") if name not in _MODULES else ():
        if name in (home := import_module(f"jaxmc.{package}")).__all__:
            return getattr(home, name)
    return import_module(f"jaxmc.{name}")


def __dir__() -> list[str]:
    return __all__
