"""Thousands of Markov chains at once, with confidence bounds on how far they are from mixed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxmc import core, ising, plot
    from jaxmc.core import Run, from_step, sample
    from jaxmc.diagnostics import (
        Mixing,
        autocorrelation,
        autocorrelation_time,
        ess,
        exact_samples,
        mcse,
        mixing,
        nested_rhat,
        rhat,
    )
    from jaxmc.kernels import Rejection, inverse_transform, rejection

__version__ = "0.1.0"
__all__ = [
    "Mixing",
    "Rejection",
    "Run",
    "autocorrelation",
    "autocorrelation_time",
    "core",
    "ess",
    "exact_samples",
    "from_step",
    "inverse_transform",
    "ising",
    "mcse",
    "mixing",
    "nested_rhat",
    "plot",
    "rejection",
    "rhat",
    "sample",
]

# Names load on first use, so that `import jaxmc` and `jaxmc --help` don't wait for JAX.
_HOMES = {
    "Mixing": "diagnostics",
    "Rejection": "kernels",
    "Run": "core",
    "autocorrelation": "diagnostics",
    "autocorrelation_time": "diagnostics",
    "ess": "diagnostics",
    "exact_samples": "diagnostics",
    "from_step": "core",
    "inverse_transform": "kernels",
    "mcse": "diagnostics",
    "mixing": "diagnostics",
    "nested_rhat": "diagnostics",
    "rejection": "kernels",
    "rhat": "diagnostics",
    "sample": "core",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"jaxmc.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"jaxmc.{name}")
    raise AttributeError(f"module 'jaxmc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
