"""Kernels for any target, their combinations, and direct samplers."""
