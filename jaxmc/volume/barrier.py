"""Newton's method on the logarithmic barrier, which no change of scale or of axes affects."""

from dataclasses import dataclass

import numpy as np

from jaxmc.volume.constraints import Constraints, triangle

_LENGTHS = 2 ** np.arange(-8, 10, 0.5)  # tried along a step, in units of the longest safe one
_KEPT = 0.05  # of each slack, at the least


@dataclass
class Barrier:
    """-sum of weights * log(slacks + theta * shifts) + pull * theta, and a point on the way down.

    Theta moves only if there is a pull. It is the last coordinate of `axes`, whose columns span
    the ellipsoid of the Hessian.
    """

    constraints: Constraints
    point: np.ndarray
    axes: np.ndarray
    shifts: np.ndarray
    weights: np.ndarray
    theta: float = 0.0
    pull: float = 0.0

    @property
    def slacks(self) -> np.ndarray:
        return self.constraints.slacks(self.point) + self.theta * self.shifts

    def reshape(self) -> np.ndarray:
        """Fit `axes` to the Hessian. Returns by what share each slack falls along each axis."""
        constraints, dim = self.constraints, len(self.point)
        slacks = np.maximum(self.slacks, 1e-3 * constraints.noise(self.point))
        normals = constraints.normals(self.point)
        normals = np.c_[normals, -self.shifts] if self.pull else normals
        # In the last axes the system is well conditioned, however thin the body is.
        falls, faces = normals @ self.axes / slacks[:, None], len(constraints.faces.offsets)
        bends = zip(constraints.balls, 2 * self.weights[faces:] / slacks[faces:], strict=True)
        rows = [np.sqrt(factor) * ball.matrix @ self.axes[:dim] for ball, factor in bends]
        root = triangle(np.vstack([np.sqrt(self.weights)[:, None] * falls, *rows]))
        change = np.linalg.inv(root)
        self.axes = self.axes @ change
        return falls @ change

    def descend(self) -> float:
        """One step. Returns Newton's decrement before it: below 1, there is a minimum nearby."""
        falls, dim = self.reshape(), len(self.point)
        direction = -(self.weights @ falls + self.pull * self.axes[-1])
        step, fall = self.axes @ direction, falls @ direction
        bend = np.zeros(len(fall))
        for k, ball in enumerate(self.constraints.balls, len(self.constraints.faces.offsets)):
            bend[k] = np.sum((ball.matrix @ step[:dim]) ** 2) / abs(self.slacks[k])
        if not (quickest := max(abs(fall).max(), np.sqrt(bend.max()))):
            return 0.0
        lengths = np.r_[1, _LENGTHS / quickest][:, None]
        left = 1 - lengths * (fall + lengths * bend)
        costs = (
            self.pull * step[-1] * lengths[:, 0] - np.log(np.maximum(left, _KEPT)) @ self.weights
        )
        step *= lengths[np.where(left.min(axis=1) > _KEPT, costs, np.inf).argmin()]
        self.point, self.theta = self.point + step[:dim], self.theta + step[dim:].sum()
        return float(np.linalg.norm(direction))
