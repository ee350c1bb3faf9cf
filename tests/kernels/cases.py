"""Every kernel on a small target, with its transition matrix worked out in float64 NumPy."""

import itertools
from dataclasses import dataclass
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np

import jaxmc

RNG = np.random.default_rng(3)
PI = np.array([0.05, 0.3, 0.1, 0.15, 0.4])
Q = RNG.dirichlet(np.ones(5) * 2, 5)  # an asymmetric proposal
G = np.array([0.4, 0.1, 0.3, 0.15, 0.05])
EDGES = [(0, 1), (0, 2), (0, 3), (3, 4), (1, 2), (1, 0), (4, 4)]
JOINT = RNG.dirichlet(np.ones(12)).reshape(2, 3, 2)
TRIPLES = np.array(list(itertools.product(*map(range, JOINT.shape))))
CUBE = RNG.dirichlet(np.ones(8)).reshape(2, 2, 2)
CORNERS = np.array(list(itertools.product(range(2), repeat=3)))


@dataclass
class Case:
    kernel: object
    matrix: np.ndarray
    law: np.ndarray
    reversible: bool
    states: np.ndarray  # the position of each row

    def index(self, positions):
        flat = np.asarray(positions).reshape(len(positions), 1, -1)
        matches = (flat == self.states.reshape(1, len(self.states), -1)).all(axis=2)
        assert matches.any(axis=1).all()
        return matches.argmax(axis=1)


def log_pi(x):
    return jnp.log(PI)[x]


def propose(key, x):
    return jax.random.categorical(key, jnp.log(Q)[x])


def log_q(x, y):
    return jnp.log(Q)[x, y]


def metropolis_matrix(law, proposal):
    flow = law[:, None] * proposal
    moves = np.minimum(flow, flow.T) / law[:, None]
    return moves + np.diag(1 - moves.sum(axis=1))


def redraw_matrix(table, states, axes):
    rest = np.delete(states, axes, axis=1)
    weights = (rest[:, None] == rest[None]).all(axis=2) * table.ravel()
    return weights / weights.sum(axis=1, keepdims=True)


def scan_matrix(updates, scan):
    if scan == "random":
        return np.mean(updates, axis=0)
    return reduce(np.matmul, updates if scan == "systematic" else updates + updates[-2::-1])


def on_five(kernel, matrix, reversible=True):
    return Case(kernel, matrix, PI, reversible, np.arange(5))


def hastings():
    return on_five(jaxmc.metropolis_hastings(log_pi, propose, log_q), metropolis_matrix(PI, Q))


def symmetric():
    kernel = jaxmc.metropolis_hastings(
        log_pi, lambda key, x: (x + jax.random.rademacher(key)) % 5, symmetric=True
    )
    ring = (np.roll(np.eye(5), 1, 0) + np.roll(np.eye(5), -1, 0)) / 2
    return on_five(kernel, metropolis_matrix(PI, ring))


def independent():
    kernel = jaxmc.independence_sampler(
        log_pi, lambda key: jax.random.categorical(key, jnp.log(G)), lambda x: jnp.log(G)[x]
    )
    return on_five(kernel, metropolis_matrix(PI, np.tile(G, (5, 1))))


def on_graph():
    adjacent = np.zeros((5, 5))
    for u, v in EDGES:
        adjacent[u, v] = adjacent[v, u] = u != v
    walk = adjacent / adjacent.sum(axis=1, keepdims=True)
    return on_five(jaxmc.graph_metropolis(log_pi, EDGES), metropolis_matrix(PI, walk))


def lazy():
    inner = on_graph()
    return on_five(jaxmc.lazy(inner.kernel, 0.3), 0.3 * np.eye(5) + 0.7 * inner.matrix)


def cycle():
    a, b = on_graph(), symmetric()
    return on_five(jaxmc.cycle(a.kernel, b.kernel), a.matrix @ b.matrix, reversible=False)


def mixture():
    a, b = lazy(), hastings()
    kernel = jaxmc.mixture([a.kernel, b.kernel], weights=[1, 3])
    return on_five(kernel, a.matrix / 4 + 3 * b.matrix / 4)


def nested():
    a, b = cycle(), independent()
    kernel = jaxmc.lazy(jaxmc.mixture(a.kernel, b.kernel))
    return on_five(kernel, np.eye(5) / 2 + (a.matrix + b.matrix) / 4, reversible=False)


def log_joint(x):
    return jnp.log(JOINT)[x[0], x[1], x[2]]


def conditional(axis):
    def logits(x):
        return jax.nn.log_softmax(
            jnp.stack([log_joint(x.at[axis].set(v)) for v in range(JOINT.shape[axis])])
        )

    return lambda key, x: jax.random.categorical(key, logits(x)), lambda v, x: logits(x)[v]


def of_conditionals(scan):
    updates = [conditional(0)[0], conditional(1), conditional(2)[0]]
    matrix = scan_matrix([redraw_matrix(JOINT, TRIPLES, [i]) for i in range(3)], scan)
    return Case(jaxmc.gibbs(updates, scan), matrix, JOINT.ravel(), scan != "systematic", TRIPLES)


def derived(scan, blocks=None):
    def log_density(spins):
        return jnp.log(CUBE)[tuple((spins + 1) // 2)]

    groups = [*blocks, (1,)] if blocks else [(0,), (1,), (2,)]
    updates = [redraw_matrix(CUBE, CORNERS, list(group)) for group in groups]
    kernel = jaxmc.gibbs(log_density, scan, values=[-1, 1], blocks=blocks)
    return Case(
        kernel, scan_matrix(updates, scan), CUBE.ravel(), scan != "systematic", 2 * CORNERS - 1
    )


def within_gibbs():
    hop = jaxmc.metropolis_hastings(
        log_joint, lambda key, v: (v + jax.random.randint(key, (), 1, 3)) % 3, symmetric=True
    )
    kernel = jaxmc.gibbs({1: hop, (0, 2): jaxmc.gibbs(log_joint, values=2, blocks=[(0, 1)])})
    others = (TRIPLES[:, None] != TRIPLES[None]) == [False, True, False]
    first = metropolis_matrix(JOINT.ravel(), others.all(axis=2) / 2)
    matrix = first @ redraw_matrix(JOINT, TRIPLES, [0, 2])
    return Case(kernel, matrix, JOINT.ravel(), False, TRIPLES)


CASES = {
    "hastings": hastings,
    "symmetric": symmetric,
    "independent": independent,
    "graph": on_graph,
    "lazy": lazy,
    "cycle": cycle,
    "mixture": mixture,
    "nested": nested,
    "conditionals, systematic": lambda: of_conditionals("systematic"),
    "conditionals, random": lambda: of_conditionals("random"),
    "conditionals, forward-backward": lambda: of_conditionals("forward-backward"),
    "derived, systematic": lambda: derived("systematic"),
    "derived, random": lambda: derived("random"),
    "derived, forward-backward": lambda: derived("forward-backward"),
    "derived, blocks": lambda: derived("random", [(2, 0)]),
    "within gibbs": within_gibbs,
}
