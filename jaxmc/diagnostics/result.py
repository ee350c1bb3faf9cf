"""The result of `mixing`."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxmc.core.checks import fraction
from jaxmc.diagnostics.binomial import trials_needed

WORST_CASE = "worst case"


@dataclass(frozen=True, eq=False, repr=False)
class Mixing:
    """Bounds on the total-variation distance from stationarity, and on the mixing time.

    At any one time, `lower` <= distance <= `upper` with probability at least `confidence`. For
    any one eps, so does the interval for t_mix hold the first time with distance <= eps.

    Attributes:
        steps: The times at which the band is given: every step up to 256, then under 1% apart.
        lower: The lower bound at each time.
        upper: The upper bound at each time.
        meeting_times: Per chain, when its bottom and top copies met; inf if they didn't.
        start: Which start the bounds hold for. "worst case" is the maximum over all starts.
        method: How the bounds were obtained.
        guarantee: "finite-sample": the confidence holds for any number of chains.
    """

    steps: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    meeting_times: np.ndarray
    eps: float
    confidence: float
    max_steps: int
    start: str
    method: str
    guarantee: str

    @property
    def chains(self) -> int:
        return len(self.meeting_times)

    @property
    def t_mix(self) -> tuple[int, float]:
        """(low, high), both included. `high` is `math.inf` where mixing could not be shown."""
        return self.t_mix_at(self.eps)

    def t_mix_at(self, eps: float) -> tuple[int, float]:
        """The interval for another eps, from the same run."""
        low, high = self._crossings(fraction("eps", eps))
        return low, high if low <= high else math.inf

    def _crossings(self, eps: float) -> tuple[int, float]:
        unmixed, mixed = self.steps[self.lower > eps], self.steps[self.upper <= eps]
        low = int(unmixed[-1]) + 1 if unmixed.size else 0
        return low, int(mixed[0]) if mixed.size else math.inf

    @property
    def reason(self) -> str | None:
        """Why `t_mix` has no upper end, if it has none."""
        low, high = self._crossings(self.eps)
        if low > high:
            return "the two bounds contradict each other, so the kernel may not be monotone"
        if math.isfinite(high):
            return None
        needed = trials_needed(self.eps, (1 - self.confidence) / 2)
        apart = np.count_nonzero(np.isinf(self.meeting_times))
        if self.chains < needed:
            return f"this eps and confidence take at least {needed:,} chains"
        return f"{apart:,} of {self.chains:,} pairs had not met within max_steps"

    def headline(self, unit: str = "steps") -> str:
        """The interval in words."""
        (low, high), name = self.t_mix, f"t_mix({self.eps:.10g})"
        if math.isfinite(high):
            claim = f"{name} is between {low:,} and {high:,} {unit}"
        elif low:
            claim = f"t_mix > {low - 1:,} {unit} at eps = {self.eps:.10g}"
        else:
            return f"{name} could not be bounded"
        return f"{claim} ({100 * self.confidence:.10g}% confidence)"

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain Python values, with None for infinity, ready for JSON."""
        low, high = self.t_mix
        plain = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}
        times = [int(t) if math.isfinite(t) else None for t in plain["meeting_times"]]
        return {
            "t_mix": [low, high if math.isfinite(high) else None],
            "reason": self.reason,
            "chains": self.chains,
            **plain,
            "meeting_times": times,
        }

    def __repr__(self) -> str:
        lines = [self.headline()]
        if self.reason:
            lines.append(f"  no upper end: {self.reason}")
        lines.append(f"  start: {self.start}; chains: {self.chains:,}; {self.guarantee} guarantee")
        return "\n".join([*lines, f"  method: {self.method}"])
