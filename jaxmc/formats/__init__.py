"""Files of finite chains, observed states and polytopes. See docs/files.md."""

from jaxmc.formats.chains import read_chain
from jaxmc.formats.polytopes import read_polytope
from jaxmc.formats.sequences import read_sequences
from jaxmc.formats.writing import write_chain

__all__ = ["read_chain", "read_polytope", "read_sequences", "write_chain"]
