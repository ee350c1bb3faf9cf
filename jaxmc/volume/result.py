"""The result of a volume estimate."""

import math
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from jaxmc.core.storage.codec import storable
from jaxmc.core.storage.result import Result
from jaxmc.host.text import counted, on_devices, plain


@storable
class Phase(NamedTuple):
    """One law on the way: the weight exp(-beta |z|**2) within `radius`, in the rounded body."""

    beta: float
    radius: float
    steps: int  # of each chain, not counting those thrown away
    log_ratio: float  # of its mass to the previous phase's
    log_mass: float  # in the units of the body's volume
    stderr: float  # of that


@dataclass(frozen=True, repr=False)
class Volume(Result):
    """Logarithms are natural. A body is flat if `dim` is less than `ambient_dim`."""

    log_hull_volume: float
    stderr: float
    margin: float
    confidence: float
    dim: int
    ambient_dim: int
    phases: tuple[Phase, ...]
    schedule: str
    walk: str
    chains: int
    steps: int
    devices: tuple[str, ...] = field(default=(), compare=False)

    @property
    def log_hull_interval(self) -> tuple[float, float]:
        """Around the volume within the affine hull: a length, an area, and so on."""
        return self.log_hull_volume - self.margin, self.log_hull_volume + self.margin

    @property
    def hull_volume(self) -> float:
        return _exp(self.log_hull_volume)

    @property
    def log_volume(self) -> float:
        """-inf for a flat body."""
        return self.log_hull_volume if self.dim == self.ambient_dim else -math.inf

    @property
    def log_interval(self) -> tuple[float, float]:
        return self.log_volume - self.margin, self.log_volume + self.margin

    @property
    def volume(self) -> float:
        """It is 0 or inf where only the logarithm fits in a float."""
        return _exp(self.log_volume)

    @property
    def interval(self) -> tuple[float, float]:
        return _exp(self.log_interval[0]), _exp(self.log_interval[1])

    @property
    def rel_error(self) -> float:
        """The ends of the interval are this far from the estimate, as a factor 1 + rel_error."""
        return math.expm1(self.margin)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with None for infinity."""
        names = [*vars(self), *(k for k, v in vars(Volume).items() if isinstance(v, property))]
        return plain({name: getattr(self, name) for name in names})

    def __repr__(self) -> str:
        if not self.dim:
            return "Volume 0: the body is a single point"
        digits = max(math.ceil(-math.log10(self.margin)), 1) + 1
        logs = self.log_hull_volume, *self.log_hull_interval
        value, low, high = (_written(x, digits + 1) for x in logs)
        text = (
            f"{value}, with {100 * self.confidence:.10g}% confidence between {low} and {high} "
            f"(ln = {logs[0]:.{digits}f} +- {self.margin:.{digits}f}){on_devices(self.devices)}"
        )
        if self.dim == self.ambient_dim:
            return f"Volume {text}"
        flat = f"the body is flat, with {counted(self.dim, 'dimension')} of {self.ambient_dim:,}"
        return f"Volume 0: {flat}\nWithin its affine hull: {text}"


def _exp(x: float) -> float:
    return math.exp(x) if x < 709.78 else math.inf


def _written(log: float, digits: int) -> str:
    """A number from its logarithm, also beyond the range of a float."""
    return format(Decimal(log).exp(), f".{digits}g" if abs(log) < 9 else f".{digits - 1}e")
