"""Inputs that could be mistaken for others, and terms that could be lost."""

import numpy as np
import pytest
from scipy import stats

import jaxmc
from jaxmc import walks
from jaxmc.finite import Unanswerable
from jaxmc.walks.spaces import farthest

FEW = {"chains": 4, "steps": 3}


def test_pauses_leave_tiny_first_returns_their_digits():
    moving = walks.first_return_probabilities(walks.lattice(30, "diagonal"), 1500)
    found = walks.first_return_probabilities(walks.lattice(30, "diagonal", stay=0.9), 1500)
    for t in (2, 100, 400, 1500):
        between = stats.binom.pmf(np.arange(t - 1), t - 2, 0.1)
        assert found[t] == pytest.approx(0.01 * between @ moving[2 : t + 1], rel=1e-8, abs=0)


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_the_shortest_first_return_laws(steps):
    found = walks.first_return_probabilities(walks.lattice(1, stay=0.5), steps)
    assert found.tolist() == pytest.approx([0, 0.5, 0.125][: steps + 1])


def test_a_start_that_a_float_may_have_rounded_is_refused():
    with pytest.raises(ValueError, match="needs integers"):
        walks.recurrence(walks.lattice(1), np.float32(2**24 + 1))
    assert walks.recurrence(walks.lattice(1), 2**24 + 1).period == 2


def test_the_last_coordinate_is_not_a_wall():
    edge = farthest() - 5
    with pytest.raises(Unanswerable, match="coordinates end"):
        walks.recurrence(walks.region(lambda x: (x[0] == 0) | (x[0] >= edge), [0]), edge)


def test_labels_are_not_mistaken_for_rows(key):
    named = walks.graph([("a", "b"), ("b", "c")])
    assert walks.returns(key, named, "c", **FEW).to_dict()["start"] == "c"
    with pytest.raises(ValueError, match="labels are integers"):
        walks.hitting(key, named, lambda x: x == "c")
    numbered = walks.graph([(10, 20), (20, 30)])
    assert walks.hitting(key, numbered, lambda x: x == 20, 30, **FEW).times.tolist() == [1] * 4


@pytest.mark.parametrize("target", [[], np.zeros((0, 2)), range(0)])
def test_an_empty_target_is_refused(key, target):
    with pytest.raises(ValueError, match="target must be a position"):
        walks.hitting(key, walks.lattice(2), target)


def test_mixing_refuses_a_start_cut_off_from_the_origin(key):
    walk = walks.region(lambda x: abs(abs(x[0]) - 3) <= 1, [3])
    with pytest.raises(Unanswerable, match="can't be reached from the region's origin"):
        jaxmc.mixing(key, walk, [-3])


def test_a_very_lazy_walk_keeps_its_rate():
    found = walks.recurrence(jaxmc.lazy(walks.lattice(3), 1 - 1e-6)).expected_visits
    assert found == pytest.approx(1e6 / (1 - walks.polya_constant(3)), rel=1e-6)
