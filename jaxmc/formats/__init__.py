"""Files of finite chains and of observed states. See docs/files.md."""

from jaxmc.formats.chains import read_chain
from jaxmc.formats.sequences import read_sequences
from jaxmc.formats.writing import write_chain

__all__ = ["read_chain", "read_sequences", "write_chain"]
