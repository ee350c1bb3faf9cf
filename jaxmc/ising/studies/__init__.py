"""Measurements of Ising models, and exact results to hold them against."""

__all__: list[str] = []
