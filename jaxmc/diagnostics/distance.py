"""Total variation from plain arrays, whatever sampler made them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxmc.core.devices.fetching import fetched
from jaxmc.core.noise import Noise
from jaxmc.core.starts import is_number_list
from jaxmc.core.trees import equal
from jaxmc.diagnostics.clouds import Cloud, check_statistics, listed, thinned
from jaxmc.diagnostics.contrast import Contrast
from jaxmc.diagnostics.histogram import against_law, between_samples
from jaxmc.diagnostics.laws import MAX_TABLE, Law
from jaxmc.host.checks import fraction, is_traced, whole


@dataclass(frozen=True, repr=False)
class Distance:
    """What a sample shows about its distance from another, or from a known law.

    Attributes:
        lower: With `upper`, bounds that hold together with probability at least `confidence`.
        upper: Below 1 only for whole numbers, against a table or a sample of whole numbers.
        histogram: The distance between histograms. It is biased upward, so it proves nothing.
        noise_floor: What `histogram` would be on average if the two laws were the same.
        cells: How many cells the histograms have.
    """

    lower: float
    upper: float
    histogram: float
    noise_floor: float
    cells: int
    confidence: float

    def __repr__(self) -> str:
        low, high = math.floor(1e3 * self.lower) / 1e3, math.ceil(1e3 * self.upper) / 1e3
        claim = f"between {low:g} and {high:g}" if high < 1 else f"at least {low:g}"
        return (
            f"Total variation is {claim} ({100 * self.confidence:.10g}% confidence)\n"
            f"  histograms of {self.cells:,} cells differ by {self.histogram:.3f}; "
            f"noise alone gives {self.noise_floor:.3f}"
        )


def total_variation(
    sample: Any,
    other: Any = None,
    *,
    law: Any = None,
    confidence: float = 0.95,
    statistics: Sequence[Callable[[Any], Array]] | None = None,
    bins: int | None = None,
    key: Array | None = None,
) -> Distance:
    """Bound the total variation between the laws of two samples, or a sample and a known law.

    The points of a sample must be independent: take one from each chain, such as `run.final`.
    The two samples must be independent too, except that their i-th points may be of one chain.

    Args:
        sample: An array or a pytree of arrays, with the points on the first axis.
        other: A second sample, of any size.
        law: Instead of `other`, a SciPy distribution of one number, or an array of probabilities
            that a point indexes.
        confidence: The least probability that the bounds hold.
        statistics: Functions of one point that may tell two samples apart.
        bins: About how many histogram cells to cut real values into. By default 2 n^(1/3).
        key: Fixes the split into points that choose an event and points that test it.

    >>> from scipy import stats
    >>> draws = np.random.default_rng(0).normal(1, 1, 100_000)
    >>> print(f"{total_variation(draws, law=stats.norm()).lower:.1f}")
    0.4
    """
    confidence = fraction("confidence", confidence)
    if (other is None) == (law is None):
        raise ValueError("give a second sample or law=, and not both")
    if hasattr(other, "cdf"):
        raise TypeError("pass a distribution as law=")
    trees = [_points("sample", sample)] + ([] if other is None else [_points("other", other)])
    rng = Noise.from_key(jax.random.key(0) if key is None else key).generator()
    flats = _flat(trees)
    count = min(flat.shape[1] for flat in flats)
    bins = round(2 * count ** (1 / 3)) if bins is None else whole("bins", bins, 2, MAX_TABLE)
    # Sorted points would split into parts with different laws. Both samples are put in one random
    # order, since their i-th points may be one chain's, and must then be in the same part.
    order = rng.permutation(max(flat.shape[1] for flat in flats))
    clouds = [_cloud(*pair, statistics, order) for pair in zip(trees, flats, strict=True)]

    dtype = jax.tree.leaves(trees[0])[0].dtype
    reference = clouds[1] if law is None else Law.of("law", law, dtype)
    if law is None:
        histogram = between_samples(flats[0], flats[1], bins)
    else:
        histogram = against_law(clouds[0], Law.of("law", law, dtype, bins))
    alpha, upper = 1 - confidence, 1.0
    if histogram.exact:
        # Its mean is at least the truth, and one point moves it by at most 1 / n (McDiarmid).
        alpha /= 2
        margin = math.sqrt(math.log(1 / alpha) / 2) * sum(len(cloud) ** -0.5 for cloud in clouds)
        upper = min(histogram.distance + margin, 1.0)
    lower = Contrast(reference, rng).gap(clouds[0], alpha, learn=True)
    return Distance(lower, upper, histogram.distance, histogram.floor, histogram.cells, confidence)


def _points(name: str, sample: Any) -> Any:
    if is_traced(sample):
        raise TypeError("total_variation works on known values: call it outside jit and vmap")
    tree = jax.tree.map(np.asarray, fetched(sample), is_leaf=is_number_list)
    leaves = jax.tree.leaves(tree)
    if len({x.shape[:1] for x in leaves}) != 1 or not all(x.ndim and x.size for x in leaves):
        shapes = jax.tree.map(np.shape, tree)
        raise ValueError(f"{name} needs one leading axis of points; got shapes {shapes}")
    for leaf in leaves:
        if not np.can_cast(leaf.dtype, np.float64):
            raise TypeError(f"{name} must hold real numbers; got {leaf.dtype}")
        if np.isnan(leaf).any():
            raise ValueError(f"{name} holds a NaN")
        if leaf.dtype.kind in "iu" and max(-int(leaf.min()), int(leaf.max())) > 2**53:
            raise ValueError(f"{name} holds integers beyond 2**53: number them with np.unique")
    return tree


def _flat(trees: list[Any]) -> list[np.ndarray]:
    """Each sample as (coordinate, point)."""
    shapes = [jax.tree.map(lambda x: x.shape[1:], tree) for tree in trees]
    if not equal(shapes[0], shapes[-1]):
        raise ValueError(f"the samples' points differ in shape: {shapes[0]} and {shapes[-1]}")

    def columns(leaves: tuple[np.ndarray, ...]) -> list[np.ndarray]:
        # 0.1 in float32 and in float64 are meant as one value.
        if all(x.dtype.kind == "f" for x in leaves):
            narrow = min((x.dtype for x in leaves), key=lambda kind: kind.itemsize)
            leaves = tuple(x.astype(narrow, copy=False) for x in leaves)
        return [x.reshape(len(x), -1).T for x in leaves]

    parts = map(columns, zip(*map(jax.tree.leaves, trees), strict=True))
    return [np.concatenate(rows, dtype=np.float64) for rows in zip(*parts, strict=True)]


def _cloud(tree: Any, flat: np.ndarray, statistics: Any, order: np.ndarray) -> Cloud:
    values = [jax.vmap(statistic)(tree) for statistic in listed(statistics)]
    check_statistics(values)
    order = order[order < flat.shape[1]]
    coordinates, rest = thinned(flat)
    return Cloud.of(coordinates.take(order, axis=1), [np.asarray(x)[order] for x in values + rest])
