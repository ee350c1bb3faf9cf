"""Opening a file: its format, its size and its text."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jaxmc.host.text import printable

Location = str | os.PathLike[str]
MAX_BYTES = 2**31


def suffix(path: Location) -> str:
    """The extension in lower case, looking past a final .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: Location) -> bool:
    return Path(path).suffix.lower() == ".gz"


@contextmanager
def naming(path: Location) -> Iterator[None]:
    """Start the message of any complaint about the content with the name of the file."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{printable(os.fspath(path))}: {error}") from None


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"the content is over the limit of {MAX_BYTES / 2**30:g} GiB")


def read_text(path: Location) -> str:
    """The text of a UTF-8 file, gzipped or not, with every line ending in a line feed."""
    check_size(os.path.getsize(path))
    pieces, size = [], 0
    try:
        with (gzip.open if is_gzipped(path) else open)(path, "rt", encoding="utf-8-sig") as file:
            while piece := file.read(2**22):
                if "\0" in piece:
                    raise UnicodeError
                check_size(size := size + len(piece))
                pieces.append(piece)
    except UnicodeError:
        raise ValueError("this is not UTF-8 text: save it as CSV UTF-8") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"this is not a complete gzip file ({error})") from None
    return "".join([*pieces, "" if not pieces or pieces[-1].endswith("\n") else "\n"])
