"""Elimination without subtraction (Grassmann, Taksar and Heyman 1985), as matrix products."""

from typing import NamedTuple

import numpy as np

_SWEPT = 8  # blocks up to this size are inverted one state at a time
_PANEL = 256
_LEAKY, _FACTORED = 8, 64  # steps that a block may hold the chain for, and its size


def inverse(moves: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """N for moves shaped (..., m, m), whose diagonal is ignored, and exits shaped (..., m)."""
    size = exits.shape[-1]
    if size <= _SWEPT:
        return _swept(moves, exits)
    if size <= _FACTORED and (found := _of_leaky(moves, exits)) is not None:
        return found
    a, b = slice(size // 2), slice(size // 2, size)
    across, back = moves[..., a, b], moves[..., b, a]
    first = inverse(moves[..., a, a], exits[..., a] + across.sum(axis=-1))
    onward, detours = first @ across, back @ first
    leaks = (detours @ exits[..., a, None])[..., 0]
    second = inverse(moves[..., b, b] + back @ onward, exits[..., b] + leaks)
    result = np.empty(moves.shape)
    result[..., b, b], result[..., b, a] = second, second @ detours
    result[..., a, b] = onward @ second
    result[..., a, a] = first + onward @ result[..., b, a]
    return result


def _of_leaky(moves: np.ndarray, exits: np.ndarray) -> np.ndarray | None:
    """LAPACK's, if every state is quick to leave the block.

    The transpose is then dominant by columns, so no rows are swapped. Only a pivot is found by
    subtraction, and it keeps all but three of its bits.
    """
    if not exits.all():
        return None
    system, own = -moves, np.arange(exits.shape[-1])
    system[..., own, own] = 0
    leaving = exits - system.sum(axis=-1)
    if not np.all(leaving < _LEAKY * exits):
        return None
    system[..., own, own] = leaving
    return np.linalg.inv(system.mT).mT


def _swept(moves: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """Gauss-Jordan, with each pivot taken as the sum of what is left in its row."""
    size = exits.shape[-1]
    table = np.empty((size + 1, size, *exits.shape[-2::-1]))  # transposed: the batch comes last
    table[:-1], table[-1] = moves.T, exits.T
    for k in range(size):
        table[k, k] = 1
        row, column = table[:, k] / table[k + 1 :, k].sum(axis=0), table[k].copy()
        table[k] = 0
        table += row[:, None] * column
        table[:, k] = row
    return np.ascontiguousarray(table[:-1].T)


class Stage(NamedTuple):
    """A batch of sets of states that are eliminated together. The index m is padding."""

    pivots: np.ndarray  # (batch, p)
    border: np.ndarray  # (batch, b): their neighbours among the states that remain
    visits: np.ndarray  # (batch, p, p)
    onward: np.ndarray  # (batch, p, b): where the chain first reaches the border
    inward: np.ndarray  # (batch, b, p): the moves from the border


def eliminate(
    pivots: np.ndarray, border: np.ndarray, fronts: np.ndarray, padding: int
) -> tuple[Stage, np.ndarray]:
    """From the moves among pivots and border: the stage, and the moves of the chain on the border.

    The border includes the exit, as a state that is never left.
    """
    p = pivots.shape[1]
    outward, inward = fronts[:, :p, p:], fronts[:, p:, :p].copy()
    visits = inverse(fronts[:, :p, :p], outward.sum(axis=-1) + (pivots == padding))
    onward = visits @ outward
    remaining = inward @ onward
    remaining += fronts[:, p:, p:]
    return Stage(pivots, border, visits, onward, inward), remaining


def dense_stages(moves: np.ndarray, exits: np.ndarray) -> list[Stage]:
    """In Crout's order, which writes each entry once."""
    size, stages = len(exits), []
    factors, escapes, indices = np.empty_like(moves), np.empty(size), np.arange(size)[None]
    for start in range(0, size, _PANEL):
        done, here, later = slice(start), slice(start, start + _PANEL), slice(start + _PANEL, size)
        row = factors[here, done] @ factors[done, start:]
        row += moves[here, start:]
        leaks = exits[here] + factors[here, done] @ escapes[done]
        visits = inverse(row[:, :_PANEL], leaks + row[:, _PANEL:].sum(axis=1))
        escapes[here] = visits @ leaks
        onward, inward = factors[here, later], factors[later, here]
        np.matmul(visits, row[:, _PANEL:], out=onward)
        np.add(factors[later, done] @ factors[done, here], moves[later, here], out=inward)
        stages.append(
            Stage(indices[:, here], indices[:, later], visits[None], onward[None], inward[None])
        )
    return stages


def substitute(stages: list[Stage], columns: np.ndarray, transposed: bool) -> np.ndarray:
    """N, or its transpose, times columns shaped (m, k)."""
    x = np.vstack([columns, np.zeros(columns.shape[1])])
    for pivots, border, visits, onward, inward in stages:
        if transposed:
            passed = onward.mT @ x[pivots]
        else:
            x[pivots] = within = visits @ x[pivots]
            passed = inward @ within
        flat = border[..., None] * x.shape[1] + np.arange(x.shape[1])
        np.add.at(x.reshape(-1), flat.ravel(), passed.ravel())
        x[-1] = 0
    for pivots, border, visits, onward, inward in reversed(stages):
        if transposed:
            x[pivots] = visits.mT @ (x[pivots] + inward.mT @ x[border])
        else:
            x[pivots] += onward @ x[border]
        x[-1] = 0
    return x[:-1]
