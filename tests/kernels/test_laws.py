"""Each kernel follows a matrix that is shown to keep its target, alone and when coupled."""

import itertools
from functools import reduce

import jax
import numpy as np
import pytest

import jaxmc
from jaxmc import ising
from jaxmc.core import Noise
from tests.exact import FALSE_ALARM, SIGMAS, Enumerated, index_of, p_value
from tests.kernels import cases
from tests.kernels.cases import CASES, PI, Q

CHAINS = 120_000


def fits(first, last, matrix):
    """The p-value of (start, end), for starts that are spread evenly."""
    return p_value(first * len(matrix) + last, matrix.ravel() / len(matrix))


@jax.jit
def coupled(kernel, key, x, y):
    pair = kernel.coupled_step(Noise.from_key(key), kernel.init(x), kernel.init(y))
    return tuple(map(kernel.positions, pair))


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.quick] * ("within" in n)) for n in CASES]
)
def test_kernel_follows_a_matrix_that_keeps_the_target(key, name):
    case = CASES[name]()
    flow = case.law[:, None] * case.matrix
    np.testing.assert_allclose(flow.sum(axis=0), case.law, atol=1e-14)
    assert np.allclose(flow, flow.T, rtol=0, atol=1e-14) == case.reversible

    first = np.arange(CHAINS) % len(case.states)
    for steps in (1, 3):
        run = jaxmc.sample(key, case.kernel, starts=case.states[first], steps=steps)
        power = np.linalg.matrix_power(case.matrix, steps)
        assert fits(first, case.index(run.final), power) > FALSE_ALARM

    second = np.random.default_rng(0).permutation(first)
    x, y = map(case.index, coupled(case.kernel, key, case.states[first], case.states[second]))
    assert fits(first, x, case.matrix) > FALSE_ALARM
    assert fits(second, y, case.matrix) > FALSE_ALARM
    assert np.array_equal(x[first == second], y[first == second])


def test_leaving_out_the_hastings_term_fails(key):
    wrong = jaxmc.metropolis_hastings(cases.log_pi, cases.propose, symmetric=True)
    right = cases.hastings().kernel
    fit = [
        p_value(jaxmc.sample(key, k, 0, chains=20_000, steps=60).final, PI) for k in (wrong, right)
    ]
    assert fit[0] < FALSE_ALARM < fit[1]


def test_symmetry_is_never_assumed():
    with pytest.raises(ValueError, match="symmetric=True"):
        jaxmc.metropolis_hastings(cases.log_pi, cases.propose)


def test_the_acceptance_rate_is_reported(key):
    flow = PI[:, None] * Q
    run = jaxmc.sample(key, cases.hastings().kernel, 0, chains=CHAINS, burn_in=40, steps=1)
    expected = np.minimum(flow, flow.T).sum()
    assert abs(run.info["acceptance_rate"] - expected) < SIGMAS * 0.5 / CHAINS**0.5


def test_couplings_are_maximal(key):
    def meets(share, expected):
        return abs(share - expected) < SIGMAS * 0.5 / CHAINS**0.5

    noise, ones = Noise.from_key(key), np.ones(CHAINS, np.int32)
    x, y = jax.jit(lambda k: k.propose_pair(noise, 1 * ones, 3 * ones))(cases.hastings().kernel)
    assert meets(np.mean(x == y), np.minimum(Q[1], Q[3]).sum())
    x, y = cases.on_graph().kernel.propose_pair(noise, 0 * ones, 1 * ones)
    assert meets(np.mean(x == y), 1 / 3)  # only node 2 is next to both

    table = np.array([[0.1, 0.5, 0.4], [0.6, 0.1, 0.3]])
    kernel = jaxmc.gibbs({1: jaxmc.gibbs(lambda x: jax.numpy.log(table)[x[0], x[1]], values=3)})
    x, y = coupled(kernel, key, np.outer(ones, [0, 0]), np.outer(ones, [1, 0]))
    assert meets(np.mean(x[:, 1] == y[:, 1]), table.min(axis=0).sum())


def tempering_matrix(kernels, laws):
    """On the states of all replicas: each moves, then the even pairs swap, then the odd ones."""
    states = np.array(list(itertools.product(range(len(laws[0])), repeat=len(laws))))
    joint, matrix = reduce(np.kron, laws), reduce(np.kron, kernels)
    for i in [*range(0, len(laws) - 1, 2), *range(1, len(laws) - 1, 2)]:
        order = np.arange(len(laws))
        order[[i, i + 1]] = i + 1, i
        swap = (states[:, None, order] == states[None]).all(axis=2)
        matrix = matrix @ cases.metropolis_matrix(joint, swap)
    return matrix, joint


@pytest.mark.quick
def test_tempering_keeps_the_product_of_tempered_laws(key):
    betas = [1.0, 0.5, 0.2, 0.0]
    laws = [PI**beta / np.sum(PI**beta) for beta in betas]
    matrix, joint = tempering_matrix([cases.metropolis_matrix(law, Q) for law in laws], laws)
    np.testing.assert_allclose(joint @ matrix, joint, atol=1e-14)

    kernel = jaxmc.parallel_tempering(cases.hastings().kernel, betas[::-1])
    noise, state = Noise.from_key(key), kernel.repeat(jax.numpy.array(0), CHAINS)
    other = kernel.repeat(jax.numpy.array(4), CHAINS)
    step, both = jax.jit(lambda n, s: kernel.step(n, s)[0]), jax.jit(kernel.coupled_step)
    twice = matrix @ matrix
    pair = both(noise.next(), *both(noise, state, other))
    for found, row in zip((step(noise.next(), step(noise, state)), *pair), (0, 0, -1), strict=True):
        assert p_value(np.ravel_multi_index(found.replicas.x, (5,) * 4), twice[row]) > FALSE_ALARM


def test_tempering_in_a_cycle_keeps_its_replicas(key):
    laws = [PI, PI**0.3 / np.sum(PI**0.3)]
    matrix, _ = tempering_matrix([cases.metropolis_matrix(law, Q) for law in laws], laws)
    lazy_graph = np.kron(cases.lazy().matrix, np.eye(5))
    tempered = jaxmc.parallel_tempering(cases.hastings().kernel, [1, 0.3])
    kernel = jaxmc.cycle(jaxmc.lazy(tempered), cases.lazy().kernel)
    run = jaxmc.sample(key, kernel, 0, chains=CHAINS, steps=3)
    row = np.linalg.matrix_power((np.eye(25) + matrix) / 2 @ lazy_graph, 3)[0]
    assert p_value(run.final, row.reshape(5, 5).sum(axis=1)) > FALSE_ALARM


@pytest.mark.parametrize("chains", [100, 40_000])
def test_tempering_and_laziness_take_packed_spins(key, chains):
    model = ising.lattice((3, 3), field=0.1)
    exact = Enumerated.of(model, 0.6)
    kernel = jaxmc.parallel_tempering(
        jaxmc.lazy(ising.heat_bath(model, 0.6), 0.2), [0.6, 0.35, 0.1]
    )
    run = jaxmc.sample(
        key, kernel, "down", chains=chains, burn_in=150, steps=100, observe={"e": ising.energy}
    )
    assert p_value(index_of(run.final), exact.stationary) > FALSE_ALARM
    assert abs(run.mean["e"] - exact.stationary @ exact.energy / 9) < SIGMAS * run.stderr["e"]
    assert run.info["swap_rate"].shape == (2,)
