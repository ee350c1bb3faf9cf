"""Spreading chains over devices and processes.

Kernels are written for all the chains at once, and XLA partitions that one program. So a chain's
path can't depend on where it runs, and a poor guess at an array's axis of chains costs only time.
"""
