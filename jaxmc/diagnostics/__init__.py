"""How far chains are from stationarity. Knows no model: it uses what a kernel offers."""

from jaxmc.diagnostics.past import exact_samples
from jaxmc.diagnostics.result import Mixing
from jaxmc.diagnostics.study import mixing

__all__ = ["Mixing", "exact_samples", "mixing"]
