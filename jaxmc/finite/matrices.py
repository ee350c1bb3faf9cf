"""Dense and sparse matrices behind the same few operations, and the checks on users' matrices."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from jaxmc.finite.rounding import wrong_rows

Matrix: TypeAlias = Any
"""A float64 NumPy array, or a CSR array with sorted indices and no stored zeros."""

MAX_DENSE = 5000
_SPARSE_ENOUGH = 0.02
_NOISE = 1e-12  # what 1 - (the rest of the row) can leave below zero


class Unanswerable(ValueError):
    """The chain has no such quantity, or it is beyond what can be computed reliably."""


def require_dense(count: int, what: str, instead: str) -> None:
    if count > MAX_DENSE:
        raise Unanswerable(
            f"{what} is computed exactly for up to {MAX_DENSE:,} states, not {count:,}: {instead}"
        )


def square(name: str, matrix: Any) -> tuple[Matrix, float]:
    """A float64 copy, and the precision that the entries came in."""
    if np.ma.is_masked(matrix):
        raise ValueError(f"{name} has masked entries: fill them first, as with .filled(0)")
    try:
        array = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    kind = array.dtype.kind
    try:
        if kind in "cUSMm" or not array.ndim:
            raise TypeError
        if array.ndim == 2 and sparse.issparse(array):
            copy = tidy(sparse.csr_array(array.astype(np.float64)))
        else:
            copy = np.array(array, np.float64, order="C")
    except (TypeError, ValueError):
        raise TypeError(f"{name} must hold real numbers; got {matrix!r:.60}") from None
    if copy.ndim != 2 or copy.shape[0] != copy.shape[1] or not copy.shape[0]:
        raise ValueError(f"{name} must be square, with at least one row; got shape {copy.shape}")
    bfloat16 = 2.0**-7 if array.dtype.name == "bfloat16" else 0.0
    return copy, max(np.finfo(array.dtype).eps if kind == "f" else bfloat16, 2.0**-52)


def check_entries(name: str, matrix: Matrix, states: Sequence[Any]) -> np.ndarray:
    """Refuse entries that are negative or not finite. Returns the row sums."""
    values = stored(matrix)
    with np.errstate(all="ignore"):
        sums = row_sums(matrix)
    if values.min(initial=0) >= 0 and np.isfinite(sums).all():
        return sums
    rows, columns, values = entries(matrix)
    wrong = ~np.isfinite(values) | (values < np.where(rows == columns, -_NOISE, 0))
    if wrong.any():
        k = wrong.argmax()
        rates = values[k] < 0 and rows[k] == columns[k] and abs(sums[rows[k]]) < -1e-6 * values[k]
        raise ValueError(
            f"{name} must hold finite numbers, 0 or more; the entry from state "
            f"{states[rows[k]]!r} to state {states[columns[k]]!r} is {values[k]:g}"
            + ". For the rates Q of a continuous-time chain, pass expm(Q)"
            * bool(rates)
        )
    if not np.isfinite(sums).all():
        raise ValueError(f"the rows of {name} sum to more than float64 holds: scale them down")
    np.maximum(stored(matrix), 0, out=stored(matrix))
    return row_sums(tidy(matrix))


def normalise(matrix: Matrix, sums: np.ndarray, precision: float, states: Sequence[Any]) -> None:
    """Make the rows sum to 1, in place, if they already do as far as their digits tell."""
    wrong = wrong_rows(matrix, sums, precision)
    rounded = np.flatnonzero(abs(sums - 1) > 1e-4 + precision)
    if not wrong.size and rounded.size and abs(row_sums(matrix.T) - 1).max() < 1e-6:
        wrong = rounded  # the columns fit exactly, so it is hardly rounding
    if wrong.size:
        others = f" ({wrong.size:,} rows are off)" * (wrong.size > 1)
        raise ValueError(
            f"the row of state {states[wrong[0]]!r} sums to {sums[wrong[0]]:.10g}, not 1{others}"
            + _hint(matrix, sums, precision)
        )
    divisors = np.where(abs(sums - 1) > 1e-15, sums, 1)
    if np.any(divisors != 1):
        divide_rows(matrix, divisors)


def _hint(matrix: Matrix, sums: np.ndarray, precision: float) -> str:
    if is_stochastic(matrix.T, precision):
        return ". The columns sum to 1: use the transpose, so that each row is one state's moves"
    if np.all(abs(sums - 100) < 2):
        return ". If these are percentages, divide them by 100, or give them as weights"
    if np.all(stored(matrix) % 1 == 0) and sums.max() > 1:
        return ". If these are counts, give them as weights (MarkovChain.from_weights)"
    return ". A state that is never left needs a 1 on the diagonal" * bool((sums == 0).any())


def is_stochastic(matrix: Matrix, precision: float = 2.0**-52) -> bool:
    """Whether each row is a law, as far as its digits tell."""
    matrix = sparse.csr_array(matrix, dtype=float) if sparse.issparse(matrix) else matrix
    with np.errstate(all="ignore"):
        sums = row_sums(matrix)
    valid = np.isfinite(sums).all() and stored(matrix).min(initial=0) >= -_NOISE
    return bool(valid and not wrong_rows(matrix, sums, precision).size)


def tidy(matrix: Matrix) -> Matrix:
    if sparse.issparse(matrix):
        matrix = matrix.tocsr()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def stored(matrix: Matrix) -> np.ndarray:
    return matrix.data if sparse.issparse(matrix) else matrix


def dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def csr(matrix: Matrix) -> Matrix:
    if sparse.issparse(matrix):
        return matrix
    present = matrix != 0  # SciPy's own conversion takes four times as long
    columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)
    ends = np.r_[0, np.count_nonzero(present, axis=1).cumsum()].astype(np.int32)
    return sparse.csr_array((matrix[present], columns[present], ends), matrix.shape)


def thrifty(matrix: Matrix) -> Matrix:
    """The matrix in whichever form is quicker to work with."""
    count = matrix.shape[0]
    if count <= 200:
        return dense(matrix)
    if sparse.issparse(matrix):
        return dense(matrix) if matrix.nnz > 0.25 * count**2 else matrix
    sample = matrix[:: count // 100]
    return csr(matrix) if np.count_nonzero(sample) < _SPARSE_ENOUGH * sample.size else matrix


def entries(matrix: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and values of the entries that aren't zero."""
    matrix = csr(matrix)
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype).repeat(np.diff(matrix.indptr))
    return rows, matrix.indices, matrix.data


def row_sums(matrix: Matrix) -> np.ndarray:
    return matrix.sum(axis=1) if sparse.issparse(matrix) else matrix @ np.ones(matrix.shape[1])


def divide_rows(matrix: Matrix, divisors: np.ndarray) -> Matrix:
    """In place."""
    if sparse.issparse(matrix):
        matrix.data /= divisors.repeat(np.diff(matrix.indptr))
    else:
        matrix /= divisors[:, None]
    return matrix


def block(matrix: Matrix, chosen: np.ndarray) -> Matrix:
    """A copy of the rows and columns at some rising indices."""
    if sparse.issparse(matrix):
        return matrix[chosen][:, chosen]
    if chosen.size and chosen[-1] - chosen[0] == chosen.size - 1:
        span = slice(chosen[0], chosen[-1] + 1)
        return matrix[span, span].copy()
    return matrix[chosen].take(chosen, axis=1)


def without_diagonal(matrix: Matrix) -> Matrix:
    """In place."""
    if not sparse.issparse(matrix):
        np.fill_diagonal(matrix, 0)
        return matrix
    rows, columns, values = entries(matrix)
    values[rows == columns] = 0
    return tidy(matrix)
