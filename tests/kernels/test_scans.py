"""The forms that a position and its conditionals can take."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmc
from tests.exact import SIGMAS


class Point(NamedTuple):
    a: float
    b: float


@jaxmc.core.pytree
class Record:
    a: float
    b: float


def given(other, key):
    return 0.6 * other + 0.8 * jax.random.normal(key)


def both(key, _):
    first, second = jax.random.split(key)
    a = jax.random.normal(first)
    return a, given(a, second)


BY_INDEX = [lambda key, x: given(x[1], key), lambda key, x: given(x[0], key)]
FORMS = {
    "array typed as integers": (BY_INDEX, [0, 0]),
    "tuple": (BY_INDEX, (0.0, 0)),
    "named tuple": (dict(zip("ab", BY_INDEX, strict=True)), Point(0, 0)),
    "dict": (
        {"a": lambda key, x: given(x["b"], key), "b": lambda key, x: given(x["a"], key)},
        {"a": 0, "b": 0},
    ),
    "dataclass": (
        {"a": lambda key, x: given(x.b, key), "b": lambda key, x: given(x.a, key)},
        Record(0, 0),
    ),
    "whole positions": (
        [lambda key, x, i=i: x.at[i].set(given(x[1 - i], key)) for i in range(2)],
        [0.0, 0.0],
    ),
    "block of a dict": ({("a", "b"): both}, {"a": 0, "b": 0}),
    "block of an array": ({range(2): both}, [0, 0]),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_correlated_normal(key, name):
    conditionals, start = FORMS[name]
    final = jaxmc.sample(key, jaxmc.gibbs(conditionals), start, chains=50_000, steps=12).final
    points = np.column_stack(jax.tree.leaves(final))
    error = points.T @ points / 50_000 - [[1, 0.6], [0.6, 1]]
    assert np.abs(error).max() < SIGMAS * (2 / 50_000) ** 0.5


def test_entries_that_a_dict_leaves_out_stay_fixed(key):
    final = jaxmc.sample(key, jaxmc.gibbs({0: BY_INDEX[0]}), [0.0, 5.0], steps=3).final
    assert np.all(final[:, 1] == 5)
    assert abs(final[:, 0].mean() - 3) < SIGMAS * 0.8 / 64


def test_booleans_stay_booleans_and_the_kernel_can_be_built_under_jit(key):
    def run(key):
        kernel = jaxmc.gibbs(lambda z: jnp.where(~z, np.log(9), 0).sum(), values=2)
        return jaxmc.sample(key, kernel, np.zeros(4, bool), steps=1).final

    final = jax.jit(run)(key)
    assert final.dtype == bool
    assert abs(final.mean() - 0.1) < SIGMAS * 0.3 / 128
