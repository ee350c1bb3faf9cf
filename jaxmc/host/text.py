"""Users' labels and counts in messages and reports."""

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
