"""Measurements of Ising models, and exact results to hold them against."""

from jaxmc.ising.studies.enumerating import enumeration
from jaxmc.ising.studies.estimate import Estimate
from jaxmc.ising.studies.measuring import measure
from jaxmc.ising.studies.references import Exact, critical_temperature
from jaxmc.ising.studies.results import Measurement, Scan
from jaxmc.ising.studies.scanning import scan
from jaxmc.ising.studies.square import exact_torus, onsager

__all__ = [
    "Estimate",
    "Exact",
    "Measurement",
    "Scan",
    "critical_temperature",
    "enumeration",
    "exact_torus",
    "measure",
    "onsager",
    "scan",
]
