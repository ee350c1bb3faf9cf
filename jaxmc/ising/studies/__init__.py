"""Measurements of Ising models, and exact results to hold them against."""

from jaxmc.ising.studies.references import Exact, critical_temperature
from jaxmc.ising.studies.square import exact_torus, onsager

__all__ = ["Exact", "critical_temperature", "exact_torus", "onsager"]
