"""Describing bodies, and finding their hulls and interiors. Nothing here takes a step."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, sparse, stats

from jaxmc.volume import Ball, Ellipsoid, Intersection, Membership, Polytope
from jaxmc.volume.edges import edges_of
from jaxmc.volume.frame import frame_of
from tests.volume.shapes import INF, birkhoff, box, simplex, turn


@pytest.mark.quick
@pytest.mark.parametrize(
    ("make", "log_volume"),
    [
        (lambda: box([0] * 4, [1e6, 1, 1, 1]), math.log(1e6)),
        (lambda: box([0, 0], [1e-10, 1]), math.log(1e-10)),
        (lambda: box([0, 0], [1e-10, 1], turn(2)), math.log(1e-10)),
        (lambda: box([0, 0, 0], [1e-25, 1, 1e25]), 0),
        (lambda: box([1e9] * 3, [1e9 + 1] * 3, turn(3)), 0),
        (lambda: box([0] * 30, [1e-20] * 30), 30 * math.log(1e-20)),
        (lambda: box([0] * 9, np.geomspace(1, 1e4, 9), turn(9)), 4.5 * math.log(1e4)),
    ],
)
def test_any_box_becomes_the_cube(make, log_volume):
    frame = frame_of(make())
    near, far = np.linalg.norm(frame.faces, axis=1).reshape(2, -1)
    found = np.log(1 + near / far).sum() - np.linalg.slogdet(frame.faces[: frame.dim])[1]
    assert frame.log_scale + found == pytest.approx(log_volume, abs=1e-5)
    assert 0.8 < min(*near, *far) <= max(*near, *far) == pytest.approx(1)


def test_redundant_faces_do_not_flatten_the_frame():
    crowd = Polytope(np.tile(np.eye(5)[:2], (300, 1)), np.linspace(1, 1.01, 600))
    frame = frame_of(box([-1] * 5, [1] * 5) & crowd & box([-1e30] * 5, [1e30] * 5, turn(5)))
    assert 0.8 < np.linalg.svd(frame.place.basis)[1].min() <= 1
    np.testing.assert_allclose(frame.faces.T * frame.weights @ frame.faces, np.eye(5), atol=1e-9)


def test_a_ball_among_many_faces():
    faces = np.random.default_rng(0).normal(size=(600, 3))
    cone = Ball([0, 0, 0]) & Polytope(faces * np.sign(faces[:, :1]), np.zeros(600))
    assert frame_of(cone).dim == 3
    assert frame_of(cone & Polytope([[1, 0, 0]], [-1])).dim == 0
    with pytest.raises(ValueError, match="empty"):
        frame_of(cone & Polytope([[1, 0, 0]], [-1.001]))


def test_the_frame_of_an_order_polytope_is_round():
    pairs = np.sort(np.random.default_rng(0).integers(40, size=(80, 2)))
    orders = np.eye(40)[pairs[:, 0]] - np.eye(40)[pairs[:, 1]]
    frame = frame_of(box([0] * 40, [1] * 40) & Polytope(orders, np.zeros(80)))
    assert frame.weights.sum() < 1.3 * 40  # John's ellipsoid has exactly the dimension


@pytest.mark.parametrize(
    ("make", "dim"),
    [
        (lambda: Polytope([[1, 0], [-1, 0], [1, -1], [-1, 1]], [1, 0, 0, 0]), 1),
        (lambda: box([0, 0, 0], [0, 2, 1e-20]), 2),
        (lambda: box([0, 0.3, 0, 5], [0, 0.1 + 0.2, 3, 7], turn(4)), 2),
        (lambda: box([0, 0, 0], [1, 1, 5], A_eq=[[1, 1, 0], [2, 2, 0]], b_eq=[2, 4]), 1),
        (lambda: box([0, 0, 0], [1, 1, 1], A_eq=[[0.1, 0.7, 0], [0.3, -0.9, 0]], b_eq=[0, 0]), 1),
        (lambda: Polytope(np.r_[-np.eye(30), np.ones((1, 30))], np.zeros(31)), 0),
        (lambda: birkhoff(5), 16),
        (lambda: Ball([0, 0, 0]) & Ball([2, 0, 0]), 0),
        (lambda: Ball([0, 0]) & Polytope([[1, 0]], [-1]), 0),
    ],
)
def test_the_dimension_of_a_flat_body(make, dim):
    frame = frame_of(body := make())
    assert frame.dim == dim
    assert body.contains(frame.place.origin.astype(np.float32))


def fluxes(seed, count=90, species=54):
    """A sparse network, bounds from 1e-6 to 1e6, and the dimension by linear programming."""
    rng, network = np.random.default_rng(seed), np.zeros((species, count))
    for reaction in network.T:
        chosen = rng.choice(species, rng.integers(1, 5), replace=False)
        reaction[chosen] = rng.choice([-2, -1, 0.5, 1], len(chosen))
    low, high = 10.0 ** rng.integers(-6, 7, (2, count)) * [[-1], [1]]
    low[rng.random(count) < 0.4] = 0
    signs = np.eye(count)[low == 0]
    ways = len(signs)
    active = optimize.linprog(
        np.r_[np.zeros(count), -np.ones(ways)],
        np.c_[-signs, np.eye(ways)],
        np.zeros(ways),
        np.c_[network, np.zeros((species, ways))],
        np.zeros(species),
        [(None, None)] * count + [(0, 1)] * ways,
    ).x[count:]
    return network, low, high, count - np.linalg.matrix_rank(np.r_[network, signs[active < 0.5]])


def test_small_fluxes_are_told_from_blocked_ones():
    for seed in range(15):
        network, low, high, dim = fluxes(seed)
        balance = {"A_eq": network, "b_eq": np.zeros(len(network))}
        frame = frame_of(box(low, high, **balance))
        assert frame.dim == dim
        largest = abs(frame.place.origin).argmax()
        low[largest] = high[largest] = frame.place.origin[largest]
        assert frame_of(box(low, high, **balance)).dim == dim - 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: box([0, 0], [1, INF]), "unbounded"),
        (lambda: box([0, 0, 0], [1, 1, INF], turn(3)), "unbounded"),
        (lambda: box([0, -INF], [1, INF], turn(2)), "unbounded"),
        (lambda: box([0] * 30, [INF] * 30, turn(30)), "unbounded"),
        (lambda: box([-INF], [INF]), "unbounded"),
        (lambda: box([1, 0], [0, 1]), "empty"),
        (lambda: box([1, 0], [0, INF]), "empty"),
        (lambda: box([1e-10, 0], [0, 1]), "empty"),
        (lambda: box([1 + 1e-8, 0], [1, 1], turn(2)), "empty"),
        (lambda: box([0, 0], [1, 1], A_eq=[[1, 1]], b_eq=[3]), "empty"),
        (lambda: box([0, 0], [1, 1], A_eq=[[1, 1], [2, 2]], b_eq=[1, 1]), "empty"),
        (lambda: Ball([0, 0, 0]) & Ball([2.1, 0, 0]), "empty"),
        (lambda: Membership(lambda x: abs(x).sum() <= 1, [0, 0], 1, 1), "false inside"),
        (lambda: Membership(lambda x: abs(x - 1e6).max() <= 1, [1e6], 1, 1), "too thin|float64"),
    ],
)
def test_bodies_without_a_volume(make, message):
    if "thin" in message and jnp.zeros(()).dtype == np.float64:
        pytest.skip("float64 resolves this body")
    with pytest.raises(ValueError, match=message):
        frame_of(make())


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Polytope([1, 2], [1]), ValueError, "a row for each"),
        (lambda: Polytope(np.eye(2), [1, 2, 3]), ValueError, "2 rows, but b"),
        (lambda: Polytope(np.eye(2), [1, 2, INF]), ValueError, "2 rows, but b"),
        (lambda: Polytope(np.eye(2), [1, np.nan]), ValueError, "b must be finite"),
        (lambda: Polytope(np.eye(2), [1, 1], [[1, 1]]), ValueError, "together"),
        (lambda: Polytope(np.eye(2), [1, 1], [[1]], [1]), ValueError, "A_eq has 1"),
        (lambda: Polytope(sparse.eye_array(10**6), np.ones(10**6)), ValueError, "at most"),
        (lambda: Ball(3), ValueError, "must be a point"),
        (lambda: Ball([0], 0), ValueError, "positive"),
        (lambda: Ellipsoid([0, 0], [[1, 1], [1, 1]]), ValueError, "singular"),
        (lambda: Ball([0]) & Ball([0, 0]), ValueError, "one dimension"),
        (lambda: Intersection(Ball([0]), np.eye(1)), TypeError, "must be a Polytope"),
        (lambda: Membership(lambda x: x > 0, [1, 1], 1, 2), TypeError, "one True or False"),
        (lambda: Membership(lambda x: x[0] > 0 and x[1] > 0, [1, 1], 1, 2), TypeError, "for JAX"),
        (lambda: Membership(lambda x: x[0] > 0, [1], 2, 1), ValueError, "at most outer"),
    ],
)
def test_bad_descriptions(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_contains():
    body = Ellipsoid([1, 0], [2, 1]) & Polytope(sparse.csr_array([[0, 1]]), [0.5])
    body &= Membership(lambda x: x[0] > 0, [1, 0], 1, 9)
    points = [[[3, 0], [3.001, 0]], [[1, 0.6], [-0.5, 0]]]
    assert body.contains(points).tolist() == [[True, False], [False, False]]
    assert repr(body).endswith("1 inequality, 1 ellipsoid, 1 membership function")


@pytest.mark.parametrize(
    ("make", "felt"),
    [
        (lambda: box([0] * 20, np.arange(1, 21), stats.ortho_group.rvs(20, random_state=5)), 2),
        (lambda: simplex(20), 2),
        (lambda: birkhoff(6), 4),
    ],
)
def test_an_edge_is_felt_by_few_faces(make, felt):
    frame = frame_of(make())
    assert edges_of(frame.faces, frame.weights).rows.shape == (frame.dim, felt)
