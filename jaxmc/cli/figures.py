"""`--plot FILE`: checking the destination before a run, and saving the figure after it."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from jaxmc.cli.team import leads

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jaxmc.finite import MarkovChain

_FORMATS = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg")


def check_destination(path: Path, option: str = "--plot") -> None:
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(
            f"{option} needs a name ending in {', '.join(_FORMATS)}; got {str(path)!r}"
        )
    check_writable(path, option)


def check_writable(path: Path, option: str) -> None:
    if not leads():
        return
    if not path.parent.is_dir():
        raise ValueError(f"{option}: there is no folder {str(path.parent)!r}")
    looped = os.path.islink(os.path.realpath(path))
    if looped or path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"{option}: can't write to {str(path)!r}")


@contextmanager
def saved_to(path: Path, size: tuple[float, float] = (7, 4)) -> Iterator["Axes"]:
    """Axes to draw on. The file is touched only once the whole figure has been rendered."""
    from matplotlib.figure import Figure

    figure, rendered = Figure(figsize=size, layout="constrained"), io.BytesIO()
    yield figure.subplots()
    figure.savefig(rendered, format=path.suffix[1:].lower(), dpi=150)
    path.write_bytes(rendered.getvalue())


def save_diagram(chain: "MarkovChain", path: Path) -> None:
    from jaxmc.plot.diagram import diagram, figure_size

    with saved_to(path, figure_size(chain)) as ax:
        diagram(chain, ax)
