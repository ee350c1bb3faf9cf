"""What gives a result its `save`."""

import dataclasses
from os import PathLike
from pathlib import Path
from typing import Any, Self

import jax

from jaxmc.core.devices.cluster import Cluster
from jaxmc.core.devices.fetching import is_shared
from jaxmc.core.storage import container
from jaxmc.core.storage.container import Record
from jaxmc.host.atomic import path_of


class Result:
    """For a dataclass. Its name and its `parts` are part of the file format."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to a file for `jaxmc.load`. The file is replaced whole or not at all."""
        path = path_of("path", path)
        record = self._record(path)
        shared = any(map(is_shared, jax.tree.leaves((record.result, record.progress))))
        container.write(path, record, Cluster(shared))

    def _record(self, path: Path) -> Record:
        return Record(type(self).__name__, self._parts())

    def _parts(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name.lstrip("_"): getattr(self, field.name) for field in fields}

    @classmethod
    def _from_record(cls, record: Record, path: Path) -> Self:
        return cls._from_parts(record.result)

    @classmethod
    def _from_parts(cls, parts: dict[str, Any]) -> Self:
        fields = dataclasses.fields(cls)  # type: ignore[arg-type]
        return cls(**{field.name: parts[field.name.lstrip("_")] for field in fields})
