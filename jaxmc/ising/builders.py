"""Ising models from a lattice's shape or a graph's edges."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxmc.core.parameters import parameter
from jaxmc.host import memory
from jaxmc.host.checks import edge_list, is_traced, numbers, refuse_edges, whole
from jaxmc.ising import graphs
from jaxmc.ising.layout import arrange
from jaxmc.ising.model import Model

MAX_SITES = 2**29
MAX_EDGES = 2**30 - 1  # both ends of every edge are counted in int32
MAX_DIM = 32


def lattice(
    shape: Sequence[int],
    coupling: Any = 1.0,
    field: Any = 0.0,
    periodic: bool | Sequence[bool] = True,
) -> Model:
    """The Ising model with nearest-neighbour bonds on a box or torus of any dimension.

    Args:
        shape: The sides. A periodic side of 2 has doubled bonds, and a side of 1 has none.
        coupling: J for every bond, or one of +J, -J and 0 per bond. Bonds are listed axis by axis,
            and within an axis by the site that they leave in the + direction, in C order.
        field: The uniform field h.
        periodic: Whether to wrap around, for all axes or for each.

    >>> lattice((32, 32))
    Ising model: 32x32 torus, J = 1, h = 0
    """
    if np.ndim(shape) != 1:
        raise TypeError(
            f"shape must list the sides, such as (32, 32), or (32,) for a ring; got {shape!r}"
        )
    whole("the number of dimensions", len(shape), 1, MAX_DIM)
    sides = tuple(whole("each side of the lattice", side, 1, MAX_SITES) for side in shape)
    if np.asarray(periodic).dtype != bool or np.shape(periodic) not in ((), (len(sides),)):
        raise ValueError(f"periodic must be True or False, or one per axis; got {periodic!r}")
    wraps = np.broadcast_to(periodic, len(sides))
    sites = math.prod(sides)
    _check_size(sites, sites * sum(side > 1 for side in sides))

    index = np.arange(sites, dtype=np.int32).reshape(sides)
    bonds, colors, palette = [], np.zeros(sides, np.int32), 2
    for axis, (side, wrap) in enumerate(zip(sides, wraps, strict=True)):
        ring = bool(wrap) and side > 1
        leaving = (slice(None),) * axis + (slice(None if ring else -1),)
        bonds.append(np.stack([index[leaving].ravel(), np.roll(index, -1, axis)[leaving].ravel()]))
        # Neighbours differ along one axis, so a sum of colourings of the axes is a colouring.
        along = np.arange(side, dtype=np.int32) % 2
        if ring and side % 2:
            along[-1], palette = 2, 3
        colors += along.reshape(side, *[1] * (len(sides) - axis - 1))

    kind = "torus" if wraps.all() else "cylinder" if wraps.any() else "box"
    name = f"{'x'.join(map(str, sides))} {kind}"
    if len(sides) == 1:
        name = f"{'ring' if wraps.all() else 'path'} of {sites}"
    edges = np.concatenate(bonds, axis=1).T
    return _model(name, sides, edges, coupling, field, colors.ravel() % palette)


def graph(
    edges: ArrayLike, coupling: Any = 1.0, field: Any = 0.0, *, sites: int | None = None
) -> Model:
    """The Ising model on any graph, which is coloured automatically.

    Args:
        edges: Pairs of sites, numbered from 0, shaped (m, 2). List each edge once: repeats add up.
        coupling: J for every edge, or one of +J, -J and 0 per edge.
        field: The uniform field h.
        sites: How many sites there are. By default, up to the highest one in `edges`.

    >>> graph([(0, 1), (1, 2), (2, 0)], coupling=[1, 1, -1], field=0.5)
    Ising model: graph of 3 sites and 3 edges, J = +-1, h = 0.5
    """
    pairs, sites = edge_list(edges, sites, "site", MAX_SITES)
    _check_size(sites, len(pairs))
    refuse_edges(pairs, pairs[:, :1] == pairs[:, 1:], "an edge must join two different sites")
    name = f"graph of {sites:,} sites and {len(pairs):,} edges"
    return _model(name, (sites,), pairs.astype(np.int32), coupling, field, None)


def _check_size(sites: int, edges: int) -> None:
    whole("the number of sites", sites, 1, MAX_SITES)
    whole("the number of edges", edges, 0, MAX_EDGES)
    needed = 100 * (sites + edges)
    memory.require(needed, "building this model", "use a smaller one")


def _model(
    name: str,
    shape: tuple[int, ...],
    edges: np.ndarray,
    coupling: Any,
    field: Any,
    colors: np.ndarray | None,
) -> Model:
    sites = math.prod(shape)
    strength, signs = _split(coupling, len(edges))
    strength, field = parameter("coupling", strength), parameter("field", _uniform(field, shape))
    bonds = edges if signs.all() else edges[signs != 0]
    if colors is None:
        colors = graphs.color(sites, bonds)
    layout = arrange(bonds, signs[signs != 0] < 0, colors)
    put = jax.device_put
    return Model(strength, field, put(edges), put(signs), put(layout), shape, name)


def _split(coupling: Any, edges: int) -> tuple[Any, np.ndarray]:
    """Weights as one number J times a sign per edge."""
    weights = numbers("coupling", coupling)
    if not weights.ndim:
        return weights, np.ones(edges, np.int8)
    if is_traced(weights):
        raise TypeError("a coupling per edge must be concrete: build the model outside jit")
    if weights.shape != (edges,):
        raise ValueError(
            f"coupling must be one number, or one per edge, shape ({edges},); got {weights.shape}"
        )
    sizes = np.abs(weights[weights != 0])
    strength = sizes.max(initial=0)
    if np.any(sizes != strength):
        raise ValueError(
            f"couplings must be +J, -J or 0 for one J; got sizes {sizes.min()} and {strength}"
        )
    return strength, np.sign(weights).astype(np.int8)


def _uniform(field: Any, shape: tuple[int, ...]) -> Any:
    values = numbers("field", field)
    if is_traced(values) or values.shape != shape:
        return values
    if values.min() != values.max():
        raise ValueError(f"field must be uniform; got values from {values.min()} to {values.max()}")
    return values.max()
