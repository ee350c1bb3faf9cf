"""Probabilities, and random words whose bits are set with those probabilities."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmc.core.noise import Noise
from jaxmc.core.xla import materialize
from jaxmc.ising.bits import WORD, mask_of, union
from jaxmc.ising.packed import indices

HEAD_BITS = 11
TAIL_BITS = 31
LONG_HEAD_BITS = 16
OCTETS = 4
_NO_WORD = np.uint32(2**32 - 1)

Shape = tuple[int, ...]


class Chance(NamedTuple):
    """The probability `rare`, or 1 - `rare` where `inverted`.

    Floats near 1 can't tell rare exceptions from none, so it is the exception that is computed.
    """

    rare: Array
    inverted: Array

    def fixed_point(self) -> tuple[Array, Array]:
        """The probability as (head + tail / 2**31) / 2**11, to within 2**-42.

        The tail may be 2**31 itself, so that 1 needs no carry into a twelfth bit of the head.
        """
        scaled = self.rare * 2.0**HEAD_BITS
        whole = jnp.floor(scaled)
        head = whole.astype(np.uint32)
        tail = jnp.round((scaled - whole) * 2.0**TAIL_BITS).astype(np.uint32)
        return (
            jnp.where(self.inverted, np.uint32(2**HEAD_BITS - 1) - head, head),
            jnp.where(self.inverted, np.uint32(2**TAIL_BITS) - tail, tail),
        )

    def exceeds(self, head: Array, tail: Array) -> Array:
        """Whether it is above the uniform in the low 16 bits of `head` and top 31 of `tail`.

        Where inverted, the uniform's complement is compared with `rare`.
        """

        def real(bits: Array) -> Array:
            return bits.astype(np.int32).astype(self.rare.dtype)

        low, high = ((real(bits >> 1) + 0.5) * 2.0**-TAIL_BITS for bits in (tail, ~tail))
        whole = real((head ^ mask_of(self.inverted)) & (2**LONG_HEAD_BITS - 1))
        uniform = whole + jnp.where(self.inverted, high, low)
        return (uniform < self.rare * 2.0**LONG_HEAD_BITS) != self.inverted


class Uniforms(NamedTuple):
    """A uniform number for each bit of some words, shaped (stack, row, lane).

    Plane i holds the complement of bit i of each head. Only a bit whose head ties with its
    threshold's, one in 2**11, looks at the tail, and that one word is common to all 32.
    """

    planes: list[Array]
    tail: Array

    @classmethod
    def draw(cls, noise: Noise, shape: Shape, first_row: Array | int) -> "Uniforms":
        word, row = indices(shape, first_row)
        *planes, tail = (bits for stream in range(3) for bits in noise.bits(word, row, stream))
        return cls(planes, tail >> WORD - TAIL_BITS)

    def below(self, cases: Sequence[tuple[Array, Array, Array]]) -> Array:
        """Set where the uniform is below its threshold. A case is (its bits, head, tail)."""
        below = union([bits & mask_of(self.tail < tail) for bits, _, tail in cases])
        for i, random in enumerate(self.planes):  # from the lowest up, a differing bit overrules
            threshold = union([bits & mask_of(head >> i & 1) for bits, head, _ in cases])
            below = (threshold & random) | (below & (threshold | random))
        return below


def bit_by_bit(
    noise: Noise, shape: Shape, first_row: Array | int, chance_of: Callable[[int], Chance]
) -> Array:
    """Words shaped (stack, row, lane), each bit of which is set with a chance of its own.

    `chance_of(i)` is for bit i of each octet, shaped (stack, octet, row, lane). One block of noise
    holds an octet's heads, and the tail, which one bit in 2**16 looks at, is common to the row.
    """
    stack, rows, lanes = shape
    tail = noise.bits(_NO_WORD, indices((1, 1, rows, 1), first_row)[1], 1)[0]

    def octets() -> Array:
        word, row = indices((stack, OCTETS, rows, lanes), first_row)
        block = noise.bits(word * OCTETS + lax.broadcasted_iota(np.uint32, word.shape, 1), row)
        heads = [bits >> shift for bits in block for shift in (0, LONG_HEAD_BITS)]
        flags = [chance_of(i).exceeds(head, tail) for i, head in enumerate(heads)]
        return union([flag.astype(np.uint32) << i for i, flag in enumerate(flags)])

    drawn = materialize(octets)
    return union([drawn[:, octet] << 8 * octet for octet in range(OCTETS)])


def flags_at(words: Array, i: int) -> Array:
    """Bit i of each octet, from words shaped (stack, 1 or octet, row, lane)."""
    shape = (len(words), OCTETS, *words.shape[2:])
    return words >> 8 * lax.broadcasted_iota(np.uint32, shape, 1) & (1 << i) != 0


def values_at(values: Array, i: int) -> Array:
    """The entries for bit i of each octet, from (stack, row, 1 or 32, lane)."""
    return (values if values.shape[2] == 1 else values[:, :, i::8]).swapaxes(1, 2)


def coins(noise: Noise, shape: Shape, chance: Chance) -> Array:
    """Words shaped (stack, row, lane), for chances that broadcast to (row, 32, lane)."""
    if chance.rare.shape[1] > 1:
        return bit_by_bit(
            noise, shape, 0, lambda i: Chance(*(values_at(x[None], i) for x in chance))
        )
    head, tail = materialize(chance.fixed_point)
    everywhere = jnp.uint32(2**WORD - 1)
    return Uniforms.draw(noise, shape, 0).below([(everywhere, head[None, :, 0], tail[None, :, 0])])
