"""A body in coordinates where it is round: of full dimension, with the origin deep inside."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jaxmc.volume.bodies import Body, check_body
from jaxmc.volume.constraints import Affine, Constraints, Empty, triangle
from jaxmc.volume.interior import Interior, interior
from jaxmc.volume.oracles import Oracle, check_resolved


@dataclass(frozen=True)
class Frame:
    place: Affine  # to the body's own coordinates
    log_scale: float  # by how much that multiplies a volume
    constraints: Constraints
    oracles: tuple[Oracle, ...]
    weights: np.ndarray  # for a polytope, |z|**2 is the weighted sum of the squares of `faces @ z`

    @property
    def dim(self) -> int:
        return self.constraints.dim

    @property
    def is_polytope(self) -> bool:
        return not (self.constraints.balls or self.oracles)

    @property
    def is_round(self) -> bool:
        """Whether the frame needs no rounding by samples: it is a polytope's or an ellipsoid's."""
        return self.is_polytope or (len(self.weights) == 1 and not self.oracles)

    @property
    def faces(self) -> np.ndarray:
        """The rows of faces @ z <= 1."""
        return self.constraints.faces.matrix / self.constraints.faces.offsets[:, None]

    def holds(self, points: np.ndarray) -> np.ndarray:
        inside = np.all(self.constraints.slacks(points) >= 0, axis=-1)
        for oracle in self.oracles:
            inside &= oracle.holds(self.place(points))
        return inside

    def check_reach(self, points: np.ndarray) -> None:
        """For points of the body."""
        for oracle in self.oracles:
            oracle.check_outer(placed := self.place(points))
            sizes = self.place.inverse() * abs(placed).max(axis=0)
            check_resolved(np.linalg.norm(sizes, axis=1).max())

    def after(self, change: Affine) -> Self:
        return replace(
            self,
            place=self.place.then(change),
            log_scale=self.log_scale + np.linalg.slogdet(change.basis)[1],
            constraints=self.constraints.after(change),
        )


def frame_of(body: Body) -> Frame:
    """For a polytope, the unit ball is then nearly its largest ellipsoid."""
    constraints, equalities, oracles = check_body(body).parts

    def within(radii: list[float]) -> Interior:
        balls = (oracle.ball(radius) for oracle, radius in zip(oracles, radii, strict=True))
        return interior(replace(constraints, balls=(*constraints.balls, *balls)), equalities)

    def framed(found: Interior) -> Frame:
        hull, inner, ellipsoid, weights = found
        log_scale = np.log(triangle(hull.basis).diagonal()).sum()
        inner = replace(inner, balls=inner.balls[: len(constraints.balls)])
        return Frame(hull, log_scale, inner, oracles, weights).after(ellipsoid)

    if not oracles:
        return framed(within([]))
    for oracle in oracles:
        oracle.check_inner()
    for share in (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1):
        with suppress(Empty):
            frame = framed(within([o.inner * (o.outer / o.inner) ** share for o in oracles]))
            # A point that the balls only touch says nothing about the body's dimension.
            if frame.dim and frame.holds(1e-3 * np.r_[np.eye(frame.dim), -np.eye(frame.dim)]).all():
                return frame
    within([oracle.outer for oracle in oracles])
    raise ValueError(
        "no point was found inside the intersection: give each membership function a center "
        "that is in it"
    )
