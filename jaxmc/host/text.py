"""Labels, counts and figures in messages and reports."""

import math
from collections.abc import Sequence
from typing import Any


def printable(label: Any) -> str:
    """A label as one line of text, with anything that would steer a terminal spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(label))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(labels: Sequence[Any], most: int = 8) -> str:
    """The first few labels, and how many more there are."""
    shown = ", ".join(map(printable, labels[:most]))
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def on_devices(names: Sequence[str]) -> str:
    """A clause that names the devices of a run, if there were several."""
    return f", on {len(names):,} devices ({listing(names, 4)})" if len(names) > 1 else ""


def plain(value: Any) -> Any:
    """Ready for JSON: arrays become lists, named tuples dicts, and infinity and NaN None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
