"""Checks of arguments, each ending in one error that names the argument."""

import operator
import sys
from typing import Any

import numpy as np

MAX_CHAINS = 2**30
MAX_MAGNITUDE = 1e30  # a sum of many such numbers is still finite in float32


def is_traced(tree: Any) -> bool:
    """Whether any value is unknown for now, being inside `jit`, `vmap` or the like."""
    jax = sys.modules.get("jax")  # nothing is traced before JAX has been loaded
    return jax is not None and any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(tree))


def check_untraced(caller: str, tree: Any) -> None:
    if is_traced(tree):
        raise TypeError(f"{caller} decides on the host when to stop: call it outside jit and vmap")


def whole(name: str, value: Any, least: int, most: int) -> int:
    """A whole number in [least, most]. Floats such as 1e6 will do."""
    if is_traced(value):
        raise TypeError(f"{name} must be a Python integer, not a traced value: make it static")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number; got {value!r}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least:,}; got {number:,}")
    if number > most:
        raise ValueError(f"{name} must be at most {most:,}; got {number:,}")
    return number


def fraction(name: str, value: Any) -> float:
    """A number strictly between 0 and 1."""
    if not 0 < numbers(name, value, scalar=True) < 1:
        raise ValueError(f"{name} must be strictly between 0 and 1; got {value}")
    return float(value)


def numbers(name: str, value: Any, *, scalar: bool = False) -> Any:
    """Finite real numbers, as a float64 NumPy array. A traced value has only its shape checked."""
    try:
        array = (sys.modules["jax"].numpy if is_traced(value) else np).asarray(value)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    if scalar and array.ndim:
        raise ValueError(f"{name} must be one number; got shape {array.shape}")
    if is_traced(array):
        return array
    if array.dtype.kind not in "iuf":
        raise TypeError(
            f"{name} must be a real number, or a list or array of them; got {value!r:.60}"
        )
    array = array.astype(np.float64)
    wrong = array[~(np.abs(array) <= MAX_MAGNITUDE)]
    if wrong.size:
        raise ValueError(
            f"{name} must be finite, and at most {MAX_MAGNITUDE:g} in size; got {wrong[0]}"
        )
    return array


def check_scan(scan: Any) -> None:
    if scan not in (scans := ("systematic", "random", "forward-backward")):
        raise ValueError(f"scan must be one of {', '.join(map(repr, scans))}; got {scan!r}")


def edge_list(
    edges: Any, count: int | None, noun: str, most: int, nouns: str = ""
) -> tuple[np.ndarray, int]:
    """Pairs of vertices, numbered from 0, and how many vertices there are."""
    nouns = nouns or f"{noun}s"
    if is_traced(edges):
        raise TypeError("edges must be concrete: build the graph outside jit and pass it in")
    pairs = numbers("edges", edges)
    if not pairs.size:
        pairs = pairs.reshape(0, 2)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"edges must have shape (m, 2); got {pairs.shape}")
    if count is None:
        if not pairs.size:
            raise ValueError(f"a graph without edges needs its number of {nouns}: pass {nouns}")
        count = max(int(pairs.max()) + 1, 1)
    count = whole(f"the number of {nouns}", count, 1, most)
    refuse_edges(pairs, (pairs % 1 != 0) | (pairs < 0), f"{nouns} are whole numbers from 0")
    refuse_edges(pairs, pairs >= count, f"there are only {count:,} {nouns}")
    return pairs.astype(np.int64), count


def refuse_edges(pairs: np.ndarray, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        row = wrong.any(axis=1).argmax()
        raise ValueError(f"edge {row} is ({pairs[row, 0]:g}, {pairs[row, 1]:g}): {problem}")
