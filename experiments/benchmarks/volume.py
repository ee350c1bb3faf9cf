"""Time uniform sampling beside hopsy, and volumes beside volesti.

    pip install ".[bench]" && python experiments/benchmarks/volume.py [PYTHON]

PYTHON is a Python 3.10 with dingo-walk, which holds volesti; without it, volumes are left out.
Both peers use one core, so their rates are doubled. Nothing else should be running.
"""

import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bodies
import hopsy
import jax
import numpy as np
from timing import header, row

import jaxmc
from jaxmc import volume
from jaxmc.volume.frame import frame_of

RUNS = 10


def effective_rate(draw: Callable[[], np.ndarray]) -> float:
    """Per second, for the worst of the coordinates and their squares. The quickest of 3 counts."""
    seconds = math.inf
    for _ in range(3):
        began, points = time.perf_counter(), draw()
        seconds = min(seconds, time.perf_counter() - began)
    points = points[:, points.shape[1] // 5 :]
    return min(float(np.min(jaxmc.ess(x))) for x in (points, points**2)) / seconds


def sampling(name: str, body: volume.Body) -> None:
    """Both get the body in its rounded frame, unless hopsy does better in the original axes."""
    frame, faces = frame_of(body), body.parts.constraints.faces
    rounded = hopsy.Problem(frame.faces, np.ones(len(frame.faces))), np.zeros(frame.dim)
    problems = [rounded]
    if frame.dim == body.dim:
        problems.append((hopsy.Problem(faces.matrix, faces.offsets), frame.place.origin))
    kernel = volume.kernel(volume.Polytope(frame.faces, np.ones(len(frame.faces))))

    def ours() -> np.ndarray:
        run = jaxmc.sample(jax.random.key(0), kernel, chains=512, steps=100, keep=True)
        return np.asarray(run.trace["position"])

    def theirs(problem: tuple, proposal: type, thinning: int) -> float:
        chain = hopsy.MarkovChain(problem[0], proposal, starting_point=problem[1])
        rng = hopsy.RandomNumberGenerator(0)
        return effective_rate(lambda: hopsy.sample(chain, rng, 8000, thinning)[1])

    walks = (
        (hopsy.UniformCoordinateHitAndRunProposal, frame.dim),
        (hopsy.BilliardWalkProposal, 1),
    )
    own, other = effective_rate(ours), max(theirs(p, *walk) for p in problems for walk in walks)
    row(name, frame.dim, f"{own:,.0f}", f"{other:,.0f}", f"{own / other / 2:.1f}x")


def volumes(name: str, body: volume.Body, truth: float, python: str) -> None:
    """At equal error, the ratio is that of seconds times squared errors."""
    volume.estimate(jax.random.key(0), body)
    began = time.perf_counter()
    found = [volume.estimate(jax.random.key(k + 1), body).log_volume for k in range(RUNS)]
    results = [((time.perf_counter() - began) / RUNS, found)]
    with tempfile.TemporaryDirectory() as folder:
        faces = body.parts.constraints.faces
        np.savez(path := f"{folder}/body.npz", A=faces.matrix, b=faces.offsets)
        for walk, length in ("CDHR", body.dim // 10 + 10), ("billiard", 1):
            command = [python, Path(__file__).with_name("volesti.py"), path, RUNS, walk, length]
            output = subprocess.check_output([*map(str, command)], text=True)
            results.append(json.loads(output.splitlines()[-1]))
    own, *others = ((t, math.sqrt(np.mean((np.array(x) - truth) ** 2))) for t, x in results)
    other = min(others, key=lambda pair: pair[0] * pair[1] ** 2)
    ratio = other[0] * other[1] ** 2 / 2 / (own[0] * own[1] ** 2)
    row(name, *(f"{x:.3f}" for x in (*own, *other)), f"{ratio:,.1f}x")


def scattered(dim: int) -> volume.Body:
    normals = np.random.default_rng(0).normal(size=(4 * dim, dim))
    return volume.Polytope(normals, np.linalg.norm(normals, axis=1))


def birkhoff_in_its_hull(n: int) -> bodies.Known:
    """The entries outside the last row and column."""
    dim, ones = (n - 1) ** 2, np.ones(n - 1)
    sums = np.r_[np.kron(np.eye(n - 1), ones), np.kron(ones, np.eye(n - 1))]
    matrix, bounds = (
        np.r_[-np.eye(dim), sums, -np.ones((1, dim))],
        np.r_[[0] * dim, ones, ones, 2 - n],
    )
    return volume.Polytope(matrix, bounds), math.log(bodies.BIRKHOFF[n]) - math.lgamma(dim + 1)


if __name__ == "__main__":
    header("Body", "d", "jaxmc", "hopsy, one core", "Ratio")
    for dim in (20, 100):
        sampling("Cube", bodies.cube(dim)[0])
        sampling("Simplex", bodies.simplex(dim)[0])
        sampling("4 d random faces", scattered(dim))
    for python in sys.argv[1:]:
        header("Body", "jaxmc, s", "Its error", "volesti, s", "Its error", "Ratio")
        volumes("20-cube", *bodies.cube(20), python)
        volumes("100-cube", *bodies.cube(100), python)
        volumes("Birkhoff, d = 81", *birkhoff_in_its_hull(10), python)
