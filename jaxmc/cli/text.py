"""Tables and JSON on stdout."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rich.cells import cell_len

from jaxmc.host.text import plain, printable


def print_table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    """Indented columns: the first to the left, the others to the right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        pads = (" " * (w - cell_len(c)) for c, w in zip((first, *rest), widths, strict=True))
        cells = [first + next(pads), *(next(pads) + cell for cell in rest)]
        print("  " + "  ".join(cells).rstrip())


def print_json(content: dict[str, Any]) -> None:
    """Arrays become lists, and infinity and NaN become null."""
    print(json.dumps(plain(content), allow_nan=False))
