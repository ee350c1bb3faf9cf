"""Simulated return times, hitting times and visits."""

from collections.abc import Sequence, Set
from contextlib import suppress
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxmc.core.functions import refreshed, user_function
from jaxmc.core.starts import DEFAULT_CHAINS, resolve_start
from jaxmc.finite import Unanswerable
from jaxmc.host.checks import numbers
from jaxmc.walks.base import Walk
from jaxmc.walks.cube import Cube
from jaxmc.walks.kernel import Lattice
from jaxmc.walks.listing import in_batches, listed
from jaxmc.walks.passage import Passage, Returns
from jaxmc.walks.simulation import Simulation, Target
from jaxmc.walks.spaces import Grid, Region, farthest, flags_of
from jaxmc.walks.subject import Subject, positions_of

_UNBOUNDED = "it may be infinite: the walk has too many points to wander among"


def returns(
    key: Array,
    walk: Any,
    start: Any = None,
    *,
    chains: int = DEFAULT_CHAINS,
    steps: int = 1000,
    confidence: float = 0.95,
    progress: bool | None = None,
) -> Returns:
    """Simulate when a walk first returns to its start, and how often it is there.

    Memory doesn't grow with `steps`. A pause at the start is a return.

    Args:
        key: A JAX key.
        walk: A walk from `jaxmc.walks`, or a finite chain's kernel.
        start: One position, or on a graph a label. By default the origin, or the first state.
        chains: How many independent walks.
        steps: The length of each.
        confidence: Of each interval.
        progress: Whether to show a bar. By default, on a terminal and for slow runs.

    >>> from jaxmc import walks
    >>> found = returns(jax.random.key(0), walks.lattice(3), chains=10**5)
    >>> print(f"{found.probability.value:.2f} {found.exact_by(1000):.4f}", found.mean_time)
    0.33 0.3315 None
    """
    run = Simulation.of(key, walk, start, chains, steps, confidence, progress)
    times, visits = run.visits(run.subject.start)
    return Returns(times, visits + 1, run.steps, run.confidence, run.subject, _UNBOUNDED.__str__)


def hitting(
    key: Array,
    walk: Any,
    target: Any,
    start: Any = None,
    *,
    chains: int = DEFAULT_CHAINS,
    steps: int = 1000,
    confidence: float = 0.95,
    progress: bool | None = None,
) -> Passage:
    """Simulate when a walk is first in a target, and how often it is there. Time 0 counts.

    `target` is one position, a list of them, or a JAX function from a position to True or False.
    The other arguments are as in `returns`.

    >>> from jaxmc import walks
    >>> found = hitting(jax.random.key(0), walks.lattice(3), [1, 0, 0], chains=10**5)
    >>> print(f"{found.probability.value:.2f}")
    0.33
    """
    run = Simulation.of(key, walk, start, chains, steps, confidence, progress)
    goal = _target(run.subject, target)
    there = bool(_in_target(goal, run.subject.start[None])[0])
    times, visits = run.visits(goal)
    doubt = partial(_doubt, run.subject, goal)
    times = np.zeros_like(times) if there else times
    return Passage(times, visits + there, run.steps, run.confidence, run.subject, doubt)


def _target(subject: Subject, target: Any) -> Target:
    if callable(target):
        if not isinstance(subject.walk, Walk) and not _sees_labels(subject.walk):
            raise ValueError(
                "target can be a function only on a graph whose labels are integers, since JAX "
                "can't pass it others; give a list of labels"
            )
        return refreshed(user_function(target))
    empty = not target if isinstance(target, Sequence | Set) else getattr(target, "size", 1) == 0
    if target is None or (empty and not isinstance(target, str)):
        raise ValueError("target must be a position, a list of them, or a function of one")
    try:
        points = (_points if isinstance(subject.walk, Walk) else _labelled)(subject.walk, target)
    except (ValueError, TypeError) as error:
        problem = str(error).replace("the start", "it").replace(" in chain ", ", at entry ")
        raise ValueError(f"target: {problem.splitlines()[0]}") from None
    return points[0] if len(points) == 1 else Partial(_among, points)


def _sees_labels(walk: Any) -> bool:
    """Whether a graph's positions are its labels, and not the numbers of its rows."""
    solved = walk.solution()
    return solved.positions.tolist() == list(solved.chain.states)


def _points(walk: Walk, target: Any) -> np.ndarray:
    given, dim = numbers("it", list(target) if isinstance(target, Set) else target), walk.rule.dim
    given = given.reshape(-1, 1) if dim == 1 and given.ndim < 2 else given
    if given.shape[-1:] not in ((), (dim,)) or given.ndim > 2:
        raise ValueError(f"a position is a list of {dim:,} numbers; got shape {given.shape}")
    if np.any((given % 1 != 0) | (np.abs(given) >= min(farthest(), 2**53))):
        raise ValueError(f"coordinates are whole numbers below {farthest():,} in size")
    points = np.broadcast_to(np.atleast_2d(given), (max(given.size // dim, 1), dim)).astype(int)
    return positions_of(walk, resolve_start(None, points, None))


def _labelled(walk: Any, target: Any) -> np.ndarray:
    solved = walk.solution()
    one = not isinstance(target, list | tuple | Set | range | np.ndarray)
    if one or (isinstance(target, tuple) and target in solved.chain.states):
        target = [target]
    return solved.positions[[solved.chain.index(label) for label in target]]


def _among(points: Array, position: Array) -> Array:
    return (points == position[None]).reshape(len(points), -1).all(axis=1).any()


def _in_target(target: Target, positions: np.ndarray) -> Any:
    return _test(target if callable(target) else Partial(_among, target[None]), positions)


@jax.jit
def _test(test: Any, positions: Array) -> Array:
    return flags_of("target", jax.vmap(test)(jnp.asarray(positions)))


def _doubt(subject: Subject, target: Target) -> str | None:
    """Why the mean hitting time may be infinite, although some chain has reached the target."""
    walk, inside = subject.walk, partial(in_batches, partial(_in_target, target))
    if isinstance(walk, Cube):
        return None
    if not isinstance(walk, Lattice):
        chain, row = subject.finite
        certain = np.isfinite(chain.hitting_times(inside(walk.solution().positions))[row])
        return None if certain else "it is infinite: the target may never be reached"
    space = walk.space
    if isinstance(space, Grid) or (isinstance(space, Region) and space.has_stationary_law):
        return None
    if subject.is_free and walk.rule.dim == 1 and (heading := int(np.sign(walk.rule.given[1][0]))):
        ahead = subject.start + heading * np.arange(2**16)[:, None]
        if inside(ahead).any() if callable(target) else heading * (target - subject.start) > 0:
            return None
    if subject.is_free and not callable(target):
        return "it is infinite: the walk can wander off without passing the target"
    with suppress(Unanswerable):
        listed(walk, subject.start, inside)
        return None
    return _UNBOUNDED
