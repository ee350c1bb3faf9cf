import itertools

import jax
import numpy as np
import pytest

from jaxmc import ising
from jaxmc.core import memory
from jaxmc.ising.graphs import two_sides
from tests.exact import lattice_edges
from tests.ising.models import LARGE, SMALL, random_edges, signs


def assert_properly_colored(model):
    u, v = np.ravel(model.colors)[np.asarray(model.edges)[np.asarray(model.signs) != 0]].T
    assert np.all(u != v)


@pytest.mark.parametrize("periodic", [True, False, "alternate"])
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_lattices_have_the_documented_bonds(dim, periodic):
    wraps = [True, False, True][:dim] if periodic == "alternate" else periodic
    for shape in itertools.product(range(1, 6), repeat=dim):
        model = ising.lattice(shape, periodic=wraps)
        np.testing.assert_array_equal(model.edges, lattice_edges(shape, wraps))
        assert_properly_colored(model)


def test_every_test_model_is_properly_colored():
    for model in [build(0.0) for build in SMALL.values()] + [build() for build in LARGE.values()]:
        assert_properly_colored(model)


def test_two_sided_graphs_get_the_checkerboard():
    board = np.indices((4, 6)).sum(0) % 2
    np.testing.assert_array_equal(ising.lattice((4, 6)).colors, board)
    np.testing.assert_array_equal(ising.graph(lattice_edges((4, 6))).colors, board.ravel())


@pytest.mark.parametrize("count", range(1, 14))
def test_two_sides_against_brute_force(count):
    edges = random_edges(7, count)
    crossing = signs(len(edges)) < 0
    splits = np.array(list(itertools.product([False, True], repeat=7)))
    valid = splits[((splits[:, edges[:, 0]] != splits[:, edges[:, 1]]) == crossing).all(1)]
    sides = two_sides(7, edges, crossing)
    assert (None if sides is None else sides.tolist()) == (
        valid[0].tolist() if len(valid) else None
    )


def test_energy_of_a_batch():
    weights, edges = 0.5 * signs(12), lattice_edges((2, 3))
    spins = signs(4 * 5 * 6).reshape(4, 5, 6)
    expected = -(weights * spins[..., edges[:, 0]] * spins[..., edges[:, 1]]).sum(
        -1
    ) - 0.25 * spins.sum(-1)
    model = ising.lattice((2, 3), weights, 0.25)
    np.testing.assert_array_equal(model.energy(spins.reshape(4, 5, 2, 3)), expected)
    assert ising.lattice((140, 140)).energy(np.ones((140, 140), np.int8)) == -39_200
    weights, spins = signs(3 * 20_000).reshape(3, -1) * [[1], [2], [3]], signs(20_000)
    expected = -weights @ (spins * np.roll(spins, -1))
    np.testing.assert_array_equal(ising.lattice((20_000,), weights).energy([spins] * 3), expected)


def test_a_hub_does_not_widen_every_row():
    star = ising.graph([(0, leaf) for leaf in range(1, 10_000)])
    assert memory.size_of(star) < 40 * star.sites


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: ising.lattice((4, 0)), ValueError, "each side of the lattice must be at least 1"),
        (lambda: ising.lattice((4, 2.5)), TypeError, "whole number"),
        (lambda: ising.lattice(32, 32), TypeError, "shape must list the sides"),
        (lambda: ising.graph([(0, 1), (2,)]), ValueError, "edges has rows of different lengths"),
        (lambda: ising.lattice(()), ValueError, "dimensions"),
        (lambda: ising.lattice((10**6, 10**6)), ValueError, "number of sites must be at most"),
        (lambda: ising.lattice((4, 4), periodic="open"), ValueError, "periodic must be"),
        (lambda: ising.lattice((4,), np.nan), ValueError, "coupling must be finite"),
        (lambda: ising.lattice((4,), [1, 1, 1]), ValueError, r"one per edge, shape \(4,\)"),
        (lambda: ising.lattice((3,), field=np.inf), ValueError, "field must be finite"),
        (lambda: ising.lattice((3,), field=[0, 1]), ValueError, r"one per site, shape \(3,\)"),
        (lambda: ising.lattice((3,), field="1"), TypeError, "field must be a real number"),
        (lambda: ising.graph([(0, 1), (2, 2)]), ValueError, r"edge 1 is \(2, 2\)"),
        (lambda: ising.graph([(0, -1)]), ValueError, "whole numbers from 0"),
        (lambda: ising.graph([(0, 1.5)]), ValueError, "whole numbers from 0"),
        (lambda: ising.graph([(0, 5)], sites=5), ValueError, "only 5 sites"),
        (lambda: ising.graph([(0, 10**12)]), ValueError, "number of sites must be at most"),
        (lambda: ising.graph([(0, 1, 1)]), ValueError, r"shape \(m, 2\)"),
        (lambda: ising.graph([]), ValueError, "pass sites"),
        (lambda: jax.jit(ising.graph)(np.array([(0, 1)])), TypeError, "outside jit"),
        (lambda: ising.lattice((3,)).energy([1, 0, 1]), ValueError, r"\+1 or -1; got 0"),
        (lambda: ising.lattice((3, 3)).energy(np.ones(9)), ValueError, "must end in shape"),
    ],
)
def test_bad_input(build, error, message):
    with pytest.raises(error, match=message):
        build()
