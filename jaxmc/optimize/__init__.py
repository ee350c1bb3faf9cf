"""Simulated annealing, and the problems that are solved with it."""
