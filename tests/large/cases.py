"""Calls that the tests of large runs repeat on other devices, or after an interruption."""

import dataclasses
import socket
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxmc
from jaxmc import finite, ising, walks
from jaxmc.core import Kernel, pytree

MODEL = ising.lattice((4, 6))
ENERGY = {"e": ising.energy}


class Point(NamedTuple):
    z: jax.Array
    a: jax.Array


def normal(x):
    return -sum(jnp.sum(leaf**2) for leaf in jax.tree.leaves(x)) / 2


def itself(x):
    return x


def two_modes(x):
    return jnp.logaddexp(-((x.z - 9) ** 2), -((x.z + 9) ** 2)) - x.a**2


def counting(key, x):
    return (x + jax.random.randint(key, x.shape, 0, 100)) % 1009


@pytree
class Own(Kernel):
    """A user's class, which numbers the chains by itself."""

    def step(self, noise, state):
        return state ^ noise.bits(jnp.arange(len(state)))[0], {}


def ring():
    return finite.MarkovChain(np.eye(7) * 0.5 + np.roll(np.eye(7), 1, axis=1) * 0.5).kernel()


@cache
def sampled(name):
    """A kernel, and further arguments for `sample`."""
    whole = {"observe": {"x": itself}}
    return {
        "heat-bath": lambda: (ising.heat_bath(MODEL, 0.4), {"observe": ENERGY}),
        "wolff": lambda: (ising.wolff(MODEL, 0.4, sweeps=1), {}),
        "glauber": lambda: (ising.glauber(MODEL, 0.4), {}),
        "tempering": lambda: (
            jaxmc.parallel_tempering(ising.heat_bath(MODEL, 0.5), [0.5, 0.3]),
            {"observe": ENERGY},
        ),
        "finite": lambda: (ring(), whole),
        "walk": lambda: (walks.lattice(12), whole),
        "step": lambda: (jaxmc.from_step(counting), {"start": [0, 0]} | whole),
        "own": lambda: (Own(), {"start": np.uint32(0)}),
        "random-walk": lambda: (jaxmc.random_walk(normal, 1.0), {"start": Point(0.0, 1.0)} | whole),
        "adapting": lambda: (jaxmc.random_walk(normal), {"start": [0.0, 1.0]} | whole),
    }[name]()


def sample(name, **options):
    kernel, given = sampled(name)
    usual = {"chains": 100, "burn_in": 21, "steps": 50, "thin": 3}
    return jaxmc.sample(jax.random.key(7), kernel, **usual | given | options)


@cache
def studied(name):
    return {
        "monotone": lambda: (ising.heat_bath(MODEL, 0.3), {}),
        "anchored": lambda: (ring(), {"averaged": True}),
        "lagged": lambda: (jaxmc.random_walk(normal), {"start": [9.0, 3.0], "chains": 1030}),
        "stuck": lambda: (jaxmc.random_walk(two_modes, 1.0), {"start": Point(9.0, 0.0)}),
    }[name]()


def mixing(name, **options):
    kernel, given = studied(name)
    usual = {"chains": 300, "max_steps": 400}
    return jaxmc.mixing(jax.random.key(7), kernel, **usual | given | options)


def contents(result):
    """All that a result says, but for its devices. A tuned kernel counts by its numbers."""
    found = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    found |= {"devices": None, "tuned": jax.tree.leaves(result.tuned)}
    return found | ({"_final": result.final} if "_final" in found else {})


def assert_same(result, other):
    def check(x, y):
        np.testing.assert_array_equal(x, y, strict=True)

    jax.tree.map(check, contents(result), contents(other))


def succeed(*processes):
    outputs = [process.communicate(timeout=900)[0] for process in processes]
    assert not any(process.returncode for process in processes), "\n".join(outputs)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
