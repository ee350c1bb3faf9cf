"""Finite chains: exact analysis, fitting and simulation."""
