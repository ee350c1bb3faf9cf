"""Fitting a finite chain to observed sequences."""

from jaxmc.finite.fitting.estimate import fit
from jaxmc.finite.fitting.result import Fit

__all__ = ["Fit", "fit"]
