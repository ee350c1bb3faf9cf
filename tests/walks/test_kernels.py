from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmc
from jaxmc import walks
from jaxmc.core import Noise
from jaxmc.walks.cube import Weights
from jaxmc.walks.listing import urn
from jaxmc.walks.spaces import farthest
from tests.exact import FALSE_ALARM, SIGMAS, p_value
from tests.walks.laws import Written, disc

CHAINS = 2**15
LAW = {"stay": 0.3, "drift": [0.4, -0.2]}
CASES = {  # the arguments before `moves`, `moves`, and the rest
    "lattice": ((2,), "diagonal", {"stay": 0}),
    "torus": (((4, 5),), "axis", LAW | {"stay": 0}),
    "box": (((4, 5),), "diagonal", LAW),
    "region": ((disc, [0, 0]), "axis", {"stay": 0.3, "drift": [0.9, -0.2]}),
}
WRITERS = {
    "lattice": partial(Written.free, 2, 7),
    "torus": partial(Written.torus, (4, 5)),
    "box": partial(Written.box, (4, 5)),
    "region": partial(Written.region, disc, 2, 3),
}


def coupled(key, walk, first, second, steps):
    """The positions of both copies."""

    @jax.jit
    def run(noise, walk):
        def step(time, pair):
            return walk.coupled_step(noise.after(time), *pair)

        pair = tuple(walk.repeat(jnp.asarray(x), CHAINS) for x in (first, second))
        return list(map(walk.positions, jax.lax.fori_loop(0, steps, step, pair)))

    return run(Noise.from_key(key), walk)


@pytest.mark.parametrize("name", CASES)
def test_end_points_alone_and_coupled_follow_the_rows(key, name):
    (space, moves, law), write = CASES[name], WRITERS[name]
    walk, written = getattr(walks, name)(*space, moves, **law), write(moves, **law)
    wrong = write(moves, **law | {"stay": law["stay"] + 0.05})
    starts = [(0, 1), (1, 3)]
    ends = coupled(key, walk, *starts, 4)
    if name in ("lattice", "region"):  # one for each kind of move: the first copy is `step` itself
        starts.append((0, 1))
        ends.append(jaxmc.sample(key, walk, [0, 1], chains=CHAINS, steps=4).final)
    for start, end in zip(starts, ends, strict=True):
        assert written.p_value(end, written.law(start, 4)) > FALSE_ALARM
        assert written.p_value(end, wrong.law(start, 4)) < FALSE_ALARM


def test_coupled_cubes_follow_the_rows(key):
    cube, written = walks.hypercube(4, stay=0.4), Written.torus((2,) * 4, stay=0.4)
    starts = (0, 1, 0, 0), (1, 0, 0, 1)
    for start, end in zip(starts, coupled(key, cube, *starts, 3), strict=True):
        right, wrong = written.law(start, 3), written.law(start, 4)
        assert written.p_value(end, right) > FALSE_ALARM > written.p_value(end, wrong)


def test_coupled_weights_follow_the_urn(key):
    cube = walks.hypercube(12)
    for start, end in zip((0, 7), coupled(key, Weights(cube.rule), 0, 7, 9), strict=True):
        right, wrong = urn(cube).law([9, 10], start)
        assert p_value(np.asarray(end), right) > FALSE_ALARM > p_value(np.asarray(end), wrong)


@pytest.mark.parametrize(
    ("walk", "up"),
    [
        (walks.hypercube(70, stay=0), np.full(70, 1 / 70)),
        (walks.lattice(40, "diagonal"), np.full(40, 0.5)),
    ],
    ids=["cube", "diagonal"],
)
def test_each_of_many_axes_moves_at_its_rate(key, walk, up):
    moved = np.asarray(jaxmc.sample(key, walk, chains=CHAINS, steps=1).final) == 1
    scores = (moved.mean(axis=0) - up) / np.sqrt(up * (1 - up) / CHAINS)
    assert np.abs(scores).max() < SIGMAS + 1  # which allows for their number
    assert len(np.unique(moved, axis=1).T) == len(up)


def test_under_jit_and_vmap(key):
    @jax.jit
    @jax.vmap
    def mean(drift):
        walk = walks.lattice(1, drift=drift)
        return jaxmc.sample(key, walk, steps=100, thin=100, observe={"x": jnp.sum}).mean["x"]

    found = mean(jnp.array([-0.5, 0, 1.5]))
    np.testing.assert_allclose(found[:2], [-50, 0], atol=SIGMAS * 10 / 64)
    assert np.isnan(found[2])


def test_coordinates_never_overflow_and_new_numbers_dont_recompile(key, compilations):
    options = {"chains": CHAINS, "steps": 1000}
    jaxmc.sample(key, walks.lattice(2, "diagonal"), [0, 1], **options)
    compilations.clear()
    for sign in (1, -1):
        walk = walks.lattice(2, "diagonal", stay=0.2 + sign / 10)
        with pytest.raises(ValueError, match="a coordinate has reached 2"):
            jaxmc.sample(key, walk, [0, sign * (farthest() - 9)], **options)
    with pytest.raises(ValueError, match="the start is not whole numbers below"):
        jaxmc.sample(key, walk, [0, farthest()], **options)
    assert not compilations


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: walks.lattice(0), "dim must be at least 1"),
        (lambda: walks.lattice(2, "diag"), "'axis' or 'diagonal'"),
        (lambda: walks.lattice(2, stay=1), "stay must be below 1"),
        (lambda: walks.lattice(2, stay=-0.1), "stay must be at least 0"),
        (lambda: walks.lattice(2, drift=[0, -1]), "strictly between -1 and 1"),
        (lambda: walks.lattice(2, drift=[0, 0, 0]), "each of 2 axes"),
        (lambda: walks.lattice(2, drift=np.nan), "drift must be finite"),
        (lambda: walks.torus((4, 1)), "from 2 to"),
        (lambda: walks.box(2.5), "whole numbers"),
        (lambda: walks.box(()), "one number for each axis"),
        (lambda: walks.region(disc, [9, 9]), "origin must be inside"),
        (lambda: walks.region(lambda x: x > 0, [1, 1]), "one True or False"),
        (lambda: walks.recurrence(walks.box((4, 6)), (4, 0)), "outside the walk's space"),
        (lambda: walks.recurrence(walks.hypercube(2), (2, 0)), "outside the walk's space"),
        (lambda: walks.recurrence(walks.lattice(2), (0.5, 0)), "not whole numbers"),
        (lambda: walks.recurrence(walks.lattice(2), (0, 0, 0)), "list of 2 numbers"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
