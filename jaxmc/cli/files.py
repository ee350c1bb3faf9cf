"""A chain from a file, and its states as they are typed on the command line."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from jaxmc.finite import MarkovChain

ChainFile = Annotated[
    Path,
    Argument(metavar="FILE", help="A transition matrix or an edge list: CSV, .npy, .npz, .mtx."),
]
Kind = Annotated[
    Literal["matrix", "transposed", "weights", "edges", "arcs"] | None,
    Option(help="What the file holds, if that is not plain."),
]


def state_of(chain: "MarkovChain", text: str) -> Any:
    """The label that prints as `text`. An index is never taken for a label."""
    for state in chain.states:
        if str(state) == text.strip():
            return state
    return chain.states[chain.index(text)]  # says which states there are


def start_of(chain: "MarkovChain", text: str) -> Any:
    """A state, or a law typed as a=1/3,b=2/3."""
    from fractions import Fraction

    if "=" not in text or text in map(str, chain.states):
        return state_of(chain, text)
    law: dict[Any, float] = {}
    for name, _, chance in (part.rpartition("=") for part in text.split(",")):
        try:
            value = float(Fraction(chance))
        except (ValueError, ZeroDivisionError):
            raise ValueError(f"--start must be a state, or as a=0.5,b=0.5; got {text!r}") from None
        state = state_of(chain, name)
        law[state] = law.get(state, 0) + value
    return law
