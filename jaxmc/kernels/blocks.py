"""Blocks: the part of a position that one update may change."""

import dataclasses
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.kernel import Position


@dataclasses.dataclass(frozen=True)
class Block:
    """Entries of a dict, dataclass, tuple or list, or rows of an array. Chains are last.

    `keys` is one key or a tuple of them, or None for the whole position. `among` is how many
    entries the position must have, where the user's list of updates implies it.
    """

    keys: Any = None
    among: int | None = None

    @classmethod
    def of(cls, keys: Any) -> Self:
        many = isinstance(keys, tuple | range)
        listed = tuple(int(k) if isinstance(k, Integral) else k for k in (keys if many else [keys]))
        if not listed or not all(isinstance(key, str | int) for key in listed):
            raise TypeError(f"a block is a name, an index, or a tuple of those; got {keys!r}")
        if len(set(listed)) < len(listed):
            raise ValueError(f"the block {keys!r} names an entry twice")
        return cls(listed if many else listed[0])

    def get(self, x: Position) -> Any:
        if self.keys is None:
            return x
        places = self._places(x)
        x = _fields_of(x)
        if not isinstance(self.keys, tuple):
            return x[places[0]]
        return x[np.array(places)] if isinstance(x, Array) else tuple(x[i] for i in places)

    def put(self, x: Position, value: Any) -> Position:
        """The position with the block replaced. An array widens to hold the new values."""
        if self.keys is None:
            return value
        places, many = self._places(x), isinstance(self.keys, tuple)
        if isinstance(x, Array):
            wide = x.astype(jnp.result_type(x, value))
            return wide.at[np.array(places) if many else places[0]].set(value)
        new = dict(zip(places, value if many else [value], strict=True))
        if dataclasses.is_dataclass(x):
            return dataclasses.replace(x, **new)  # type: ignore[type-var]
        if isinstance(x, Mapping):
            return type(x)({**x, **new})  # type: ignore[call-arg]
        entries = [new.get(place, old) for place, old in enumerate(x)]
        return x._make(entries) if hasattr(x, "_make") else type(x)(entries)

    def _places(self, x: Position) -> list[Any]:
        x = _fields_of(x)
        if isinstance(x, Mapping):
            known = {key: key for key in x}
        else:
            count = len(x) if isinstance(x, tuple | list) or np.ndim(x) > 1 else 0
            known = {place: place % count for place in range(-count, count)}
            known |= {name: place for place, name in enumerate(getattr(x, "_fields", ()))}
            if self.among not in (None, count):
                raise ValueError(
                    f"there are {self.among} conditionals for a position with {count} entries"
                )
        keys = self.keys if isinstance(self.keys, tuple) else [self.keys]
        for key in keys:
            if key not in known:
                has = f"; it has {', '.join(map(repr, x))}" if isinstance(x, Mapping) else ""
                raise ValueError(f"the position has no entry {key!r}{has}")
        return [known[key] for key in keys]

    def __str__(self) -> str:
        return ",".join(map(str, self.keys)) if isinstance(self.keys, tuple) else str(self.keys)


def _fields_of(x: Position) -> Any:
    if dataclasses.is_dataclass(x):
        return {field.name: getattr(x, field.name) for field in dataclasses.fields(x)}
    return x
