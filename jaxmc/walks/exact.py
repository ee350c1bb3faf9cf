"""Exact probabilities of being back at the start, and of being back for the first time."""

from typing import Any

import numpy as np

from jaxmc.host import memory
from jaxmc.host.checks import whole
from jaxmc.walks.rule import Rule
from jaxmc.walks.series import interleave, reciprocal
from jaxmc.walks.subject import Subject

_MOST_STEPS = 2**30
_BYTES = 120  # per step


def return_probabilities(walk: Any, steps: int, start: Any = None) -> np.ndarray:
    """u_t, the probability of being at the start after t steps, for t = 0, ..., `steps`.

    >>> from jaxmc import walks
    >>> return_probabilities(walks.lattice(2), 4)
    array([1.      , 0.      , 0.25    , 0.      , 0.140625])
    """
    subject, steps = Subject.of(walk, start), _checked(steps)
    if subject.is_free:
        u, decay = _without_decay(subject.walk.rule, steps)
        return u * decay
    one_less_f = -first_returns(subject, steps)
    one_less_f[0] = 1
    return _renewed(one_less_f, +1)


def first_return_probabilities(walk: Any, steps: int, start: Any = None) -> np.ndarray:
    """f_t, the probability that t is the first time after 0 at the start, for t = 0, ..., `steps`.

    On Z^d it solves the renewal equation u_t = f_1 u_(t-1) + ... + f_t u_0. A pause at the start
    is a return. The sum up to t is the probability of having returned by then.

    >>> from jaxmc import walks
    >>> first_return_probabilities(walks.lattice(1), 4)
    array([0.   , 0.   , 0.5  , 0.   , 0.125])
    >>> print(f"{first_return_probabilities(walks.lattice(3), 1000).sum():.4f}")
    0.3315
    """
    return first_returns(Subject.of(walk, start), _checked(steps))


def first_returns(subject: Subject, steps: int) -> np.ndarray:
    if not subject.is_free:
        chain, row = subject.finite
        flags = np.arange(len(chain)) == row
        return chain.first_passage_law(steps, chain.states[row], flags)
    u, decay = _without_decay(subject.walk.rule, steps)
    return _renewed(u, -1) * decay


def balanced(rule: Rule) -> tuple[np.ndarray, float]:
    """For each axis 2 sqrt(p q), and the log of the factor by which a move's drift shrinks u_t.

    A loop has as many steps up as down. So its probability is that factor to the power of its
    length, times its probability without drift, if axes are chosen in proportion to 2 sqrt(p q).
    """
    drift = rule.given[1]
    weights = np.sqrt((1 - drift) * (1 + drift))
    if rule.moves == "diagonal":
        return weights, float(np.log1p(-(drift**2)).sum() / 2)
    return weights, float(np.log1p(-np.mean(drift**2 / (1 + weights))))


def on_a_line(steps: int) -> np.ndarray:
    """u_2t = C(2t, t) / 4^t."""
    u = np.zeros(steps + 1)
    u[::2] = np.cumprod(np.r_[1, 1 - 0.5 / np.arange(1, steps // 2 + 1)])
    return u


def _checked(steps: Any) -> int:
    count = whole("steps", steps, 0, _MOST_STEPS)
    memory.require(_BYTES * count, "the exact law", "use fewer steps")
    return count


def _without_decay(rule: Rule, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """u_t of a walk without drift, and the geometric factors that make it this walk's."""
    stay, (weights, log_shrink) = rule.given[0], balanced(rule)
    line = on_a_line(steps)
    u = line**rule.dim if rule.moves == "diagonal" else _on_axes(np.sort(weights), line, {})
    if stay:
        moved = (1 - stay) * np.exp(log_shrink)
        u = interleave(u, np.ones(len(u)), moved / (moved + stay))
        log_shrink = np.log1p((1 - stay) * np.expm1(log_shrink))
    return u, np.exp(log_shrink * np.arange(steps + 1))


def _on_axes(weights: np.ndarray, line: np.ndarray, known: dict[bytes, np.ndarray]) -> np.ndarray:
    """The axes are halved again and again. Halves that are alike are computed once."""
    key = (weights / weights[0]).tobytes()
    if len(weights) > 1 and key not in known:
        first, second = np.array_split(weights, 2)
        u, v = (_on_axes(half, line, known) for half in (first, second))
        known[key] = interleave(u, v, first.sum() / weights.sum())
        known[key][1::2] = 0
    return known.get(key, line)


def _renewed(series: np.ndarray, sign: int) -> np.ndarray:
    """U = 1 / (1 - F) from 1 - F, or with a sign of -1, F from U. Odd times may be impossible."""
    result, period = np.zeros(len(series)), 1 if series[1::2].any() else 2
    result[::period] = np.maximum(sign * reciprocal(series[::period]), 0)
    return result + 0.0
