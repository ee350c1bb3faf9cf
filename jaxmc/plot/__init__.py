"""Figures from results. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

from jaxmc.plot.chains import autocorrelation, trace
from jaxmc.plot.curve import distance_curve
from jaxmc.plot.density import histogram
from jaxmc.plot.diagram import diagram
from jaxmc.plot.distance import band, horizon

__all__ = ["autocorrelation", "band", "diagram", "distance_curve", "histogram", "horizon", "trace"]
