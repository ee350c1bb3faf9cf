"""From sequences as users hold them to one array of state numbers."""

from collections.abc import Iterable, Mapping, Sequence, Set
from enum import Enum
from itertools import chain
from typing import Any

import numpy as np

from jaxmc.finite.labels import encode
from jaxmc.host.text import listing

MAX_STATES = 2_000_000  # three state numbers in a row still make one 64-bit key


def coded(sequences: Any, states: Any) -> tuple[np.ndarray, tuple[Any, ...]]:
    """The state number of every observation, and the states.

    The histories are laid end to end. A -1 stands between two of them, and for a missing value.
    """
    states = _categories(sequences) if states is None else _listed(states)
    values, lengths = _flattened(sequences, states)
    present, values = _observed(values)
    codes, found = _encoded(values)
    if states is None:
        states = tuple(found)
    else:
        codes = _renumbering(found, states)[codes]
    if len(states) > MAX_STATES:
        raise ValueError(
            f"there are {len(states):,} states, and a fit takes at most {MAX_STATES:,}: "
            "group measurements into bins first"
        )
    codes = codes.astype(np.min_scalar_type(-len(states) - 1), copy=False)
    if present is not None:
        codes, seen = np.full(len(present), -1, codes.dtype), codes
        codes[present] = seen
    return np.insert(codes, np.cumsum(lengths)[:-1], -1) if len(lengths) > 1 else codes, states


def _observed(values: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """Where the values are not masked or NaN (None if everywhere), and those values."""
    data = np.ma.getdata(values)
    absent: Any = np.ma.getmask(values)
    if data.dtype.kind == "f":
        absent = absent | np.isnan(data)
    present = ~absent if absent.any() else None
    data = data if present is None else data[present]
    if data.dtype.kind == "f" and ((np.rint(data) == data) & (abs(data) < np.float64(2**53))).all():
        data = data.astype(np.int64)
    return present, data


def _encoded(values: np.ndarray) -> tuple[np.ndarray, Sequence[Any]]:
    try:
        return encode(values)
    except TypeError as error:
        raise TypeError(f"a label must be hashable, like a number or a string: {error}") from None


def _listed(states: Any) -> tuple[Any, ...]:
    if not isinstance(states, Iterable) or isinstance(states, Set):
        raise TypeError(f"states must list the labels in order; got {states!r:.60}")
    labels = tuple(states.tolist() if hasattr(states, "tolist") else states)
    codes, distinct = encode(labels)
    if (codes < 0).any():
        raise ValueError("states holds a missing value, which is no state")
    if len(distinct) < len(labels):
        raise ValueError(
            f"states lists {distinct[int(np.bincount(codes).argmax())]!r} more than once"
        )
    return labels


def _categories(sequences: Any) -> tuple[Any, ...] | None:
    """The states that a pandas Categorical declares."""
    categories = getattr(getattr(sequences, "dtype", None), "categories", None)
    return None if categories is None else tuple(categories.tolist())


def _renumbering(found: Sequence[Any], states: Sequence[Any]) -> np.ndarray:
    """Where each label found is in `states`. The last entry takes -1 to itself."""
    number = {label: i for i, label in enumerate(states)}
    if strangers := [repr(label) for label in found if label not in number]:
        raise ValueError(
            f"the data hold {listing(strangers)}, "
            f"but the states are {listing([repr(label) for label in states])}"
        )
    return np.array([*(number[label] for label in found), -1])


def _flattened(sequences: Any, states: Sequence[Any] | None) -> tuple[np.ndarray, Any]:
    """All the observations in one array, and the length of each history."""
    values = _array(sequences)
    if values.ndim == 2:
        rows, columns = values.shape
        one_column = columns == 1 and hasattr(sequences, "columns")
        return values.reshape(-1), [rows] if one_column else np.full(rows, columns)
    if values.ndim != 1:
        raise ValueError(
            f"sequences must be 1-d, or 2-d with one history per row; got shape {values.shape}"
        )
    if values.dtype != object or not _holds_histories(values, states):
        return values, [len(values)]
    if all(isinstance(item, list | tuple) for item in values):
        return _array(chain.from_iterable(values)), list(map(len, values))
    histories = [_array(item) for item in values]
    for number, history in enumerate(histories):
        if history.ndim != 1:
            raise ValueError(f"history {number} must be 1-d; got shape {history.shape}")
    if len({history.dtype for history in histories}) > 1:  # NumPy would turn 1 into "1"
        histories = [history.astype(object) for history in histories]
    join: Any = np.ma.concatenate if any(map(np.ma.is_masked, histories)) else np.concatenate
    return join(histories), list(map(len, histories))


def _holds_histories(items: np.ndarray, states: Sequence[Any] | None) -> bool:
    """Whether the items are histories rather than labels."""
    kinds = set(map(type, items))
    labels: tuple[type, ...] = (str, bytes, Set, Mapping, Enum)
    if any(issubclass(kind, tuple) for kind in kinds):
        if states is None and all(issubclass(kind, tuple) for kind in kinds):
            raise ValueError(
                "the tuples in sequences could be histories or labels: pass histories as lists, "
                "and one history of tuples as [history]"
            )
        labels += (tuple,) * any(isinstance(label, tuple) for label in states or ())
    nested = {kind for kind in kinds if issubclass(kind, Iterable) and not issubclass(kind, labels)}
    if nested and nested != kinds:
        flags = [type(item) in nested for item in items]
        raise ValueError(
            f"sequences mixes histories and labels: item {flags.index(True)} is a history and "
            f"item {flags.index(False)} is {items[flags.index(False)]!r:.60}"
        )
    return bool(nested)


def _array(values: Any) -> np.ndarray:
    """An array of the values, with no label turned into a different one."""
    if isinstance(values, np.ma.MaskedArray):
        return values
    if hasattr(getattr(values, "dtype", None), "na_value"):  # pandas would round integers
        return np.asarray(values.astype(object))
    if hasattr(values, "__array__"):
        return np.asarray(values)
    if not isinstance(values, Iterable) or isinstance(values, Mapping | Set):
        raise TypeError(
            "sequences must be a sequence of labels, or a list or 2-d array of such sequences; "
            f"got {type(values).__name__}"
        )
    items = np.fromiter(values, object)
    if any(kind.__hash__ is None for kind in set(map(type, items))):  # JAX's scalars, or masked
        items = np.fromiter(
            (x.tolist() if getattr(x, "ndim", 1) == 0 else x for x in items), object
        )
    return items
