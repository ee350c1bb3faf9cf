"""How far chains are from stationarity. Knows no model: it uses what a kernel offers."""

from jaxmc.diagnostics.convergence import ess, mcse, nested_rhat, rhat
from jaxmc.diagnostics.correlation import autocorrelation, autocorrelation_time
from jaxmc.diagnostics.distance import Distance, total_variation
from jaxmc.diagnostics.expectations import unbiased
from jaxmc.diagnostics.past import exact_samples
from jaxmc.diagnostics.result import Mixing
from jaxmc.diagnostics.study import mixing

__all__ = [
    "Distance",
    "Mixing",
    "autocorrelation",
    "autocorrelation_time",
    "ess",
    "exact_samples",
    "mcse",
    "mixing",
    "nested_rhat",
    "rhat",
    "total_variation",
    "unbiased",
]
