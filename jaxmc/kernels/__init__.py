"""Kernels for any target, their combinations, and direct samplers."""

from jaxmc.kernels.inverse import inverse_transform
from jaxmc.kernels.rejection import Rejection, rejection

__all__ = ["Rejection", "inverse_transform", "rejection"]
