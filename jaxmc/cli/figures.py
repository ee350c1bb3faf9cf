"""`--plot FILE`: checking the destination before a run, and saving the figure after it."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FORMATS = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg")


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot needs a name ending in {', '.join(_FORMATS)}; got {str(path)!r}")
    if not path.parent.is_dir():
        raise ValueError(f"--plot: there is no folder {str(path.parent)!r}")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"--plot: can't write to {str(path)!r}")


@contextmanager
def saved_to(path: Path) -> Iterator["Axes"]:
    """Axes to draw on. The file is touched only once the whole figure has been rendered."""
    from matplotlib.figure import Figure

    figure, rendered = Figure(figsize=(7, 4), layout="constrained"), io.BytesIO()
    yield figure.subplots()
    figure.savefig(rendered, format=path.suffix[1:].lower(), dpi=150)
    path.write_bytes(rendered.getvalue())
