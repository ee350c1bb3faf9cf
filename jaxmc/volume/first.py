"""The first law: exact draws from all of space, of which those in the body give its mass."""

import numpy as np

from jaxmc.volume.frame import Frame
from jaxmc.volume.schedules import Schedule

_PILOT, _BATCH = 256, 2**21  # points; numbers


class First:
    def __init__(self, frame: Frame, schedule: Schedule, rng: np.random.Generator) -> None:
        self._frame, self._schedule, self._rng = frame, schedule, rng
        self._size = self._largest_size()
        self.law, self._log_whole = schedule.first(self._size, frame.dim)
        self.draws, self._inside = 0, 0

    def draw(self, count: int, keep: int = 0) -> np.ndarray:
        """Count this many more. Returns up to `keep` of those in the body."""
        frame, kept = self._frame, np.zeros((0, self._frame.dim))
        most = _BATCH // (frame.dim + len(frame.weights)) + 1
        for done in range(0, count, most):
            points = self._size * self._schedule.draws(
                self._rng, min(most, count - done), frame.dim
            )
            inside = frame.holds(points)
            self.draws, self._inside = self.draws + len(points), self._inside + int(inside.sum())
            kept = np.r_[kept, points[inside][: keep - len(kept)]] if keep else kept
        return kept

    @property
    def log_mass(self) -> float:
        return self._log_whole + float(np.log(self._inside / self.draws))

    @property
    def variance(self) -> float:
        """Of `log_mass`. One draw more counts as outside, in case none has been."""
        return 1 / self._inside - 1 / (self.draws + 1)

    def _largest_size(self) -> float:
        """By bisection on draws that count for nothing else."""
        points = self._schedule.draws(self._rng, _PILOT, self._frame.dim)
        low, high = -30.0, 10.0
        for _ in range(12):
            middle = (low + high) / 2
            enough = self._frame.holds(2**middle * points).mean() >= self._schedule.inside
            low, high = (middle, high) if enough else (low, middle)
        return 2**low
