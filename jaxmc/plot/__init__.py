"""Figures from results. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

from jaxmc.plot.chains import autocorrelation, trace
from jaxmc.plot.curve import distance_curve
from jaxmc.plot.density import histogram
from jaxmc.plot.diagram import diagram
from jaxmc.plot.distance import band, horizon
from jaxmc.plot.volume import phases
from jaxmc.plot.walks import displacement, passage

__all__ = [
    "autocorrelation",
    "band",
    "diagram",
    "displacement",
    "distance_curve",
    "histogram",
    "horizon",
    "passage",
    "phases",
    "trace",
]
