"""What is read after every step: whole numbers wherever possible, so that no digit is lost."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxmc.core.observers import Observer
from jaxmc.core.xla import materialize
from jaxmc.ising import observables
from jaxmc.ising.layout import rows_of
from jaxmc.ising.packed import Packed
from jaxmc.ising.studies.traits import Traits

_ROUNDINGS = 8  # by how many a sum of real weights may be off


def observer(traits: Traits) -> Observer:
    classes = traits.classes and traits.classes[1]
    return Observer.of(Partial(_read, *jax.device_put((tuple(traits.patterns), classes))))


def _read(
    patterns: tuple[Array, ...], classes: Any, kernel: Any, state: Packed
) -> dict[str, Array]:
    model = kernel.model
    bonds, pulled, spins = (read(kernel, state) for read in observables.energy.reads)
    if classes:
        words = state.by_site(model.layout)
        bonds = jnp.stack([sum_over_edges(state, words, edges) for edges in classes], axis=-1)
    found = {"bonds": bonds, "spins": spins} | ({} if pulled is None else {"pulled": pulled})
    if patterns:
        signs = (Packed.repeat(model.layout, state.seating, -pattern) for pattern in patterns)
        sums = [observables.sum_of_spins(kernel, state.map(jnp.bitwise_xor, x)) for x in signs]
        found["staggered"] = jnp.stack(sums, axis=-1)
    if model.replicas == 2:
        found["overlap"] = observables.overlap.reads[0](kernel, state)
    return found


def sum_over_edges(state: Packed, words: Array, edges: Array) -> Array:
    """Per copy, the sum of s_u s_v, from words shaped (stack, site, lane)."""
    unequal = materialize(lambda: rows_of(words, edges[:, 0]) ^ rows_of(words, edges[:, 1]))
    return len(edges) - 2 * state.count(lambda: unequal[:, :, None])


def totals(traits: Traits, draws: dict[str, np.ndarray], betas: int) -> dict[str, np.ndarray]:
    """Readings as float64 totals, shaped (chain, draw, beta, sample, replica).

    "pulled" is the sum of h_u s_u.
    """
    model, (chains, count) = traits.model, draws["spins"].shape[:2]
    shape = chains, count, betas, model.samples or 1, -1
    found = {name: values.astype(np.float64) for name, values in draws.items()}
    bonds, spins = found.pop("bonds"), found["spins"]
    if model.complete:
        bonds = (spins**2 - model.sites) / 2
    if traits.classes:
        bonds = np.einsum("...k,k", bonds, traits.classes[0])
    elif not traits.coupling.ndim:
        bonds *= traits.coupling
    if not traits.field.ndim and traits.field:
        found["pulled"] = traits.field * spins
    found["energy"] = -bonds - found["pulled"] if "pulled" in found else -bonds
    if "staggered" in found:
        found["staggered"] = np.linalg.norm(found["staggered"], axis=-1)
    return {name: values.reshape(shape) for name, values in found.items()}


def resolution(traits: Traits) -> float:
    """How far apart two readings of one energy may be."""
    real = [traits.weights] * bool(traits.coupling.ndim and not traits.classes)
    real += [traits.field] * bool(traits.field.ndim)
    rounded = sum(np.abs(x).sum(axis=-1).max() for x in real if np.any(x % 1))
    rounding = rounded * np.finfo(traits.model.field.dtype).eps
    return float(_ROUNDINGS * (rounding + traits.largest_flip * traits.model.sites * 2**-52))
