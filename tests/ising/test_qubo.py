import itertools

import numpy as np
import pytest
from scipy import sparse

from jaxmc import ising
from jaxmc.ising.qubo import from_qubo, to_qubo

BITS = np.array(list(itertools.product([0, 1], repeat=6)))
Q = np.random.default_rng(0).integers(-9, 10, (6, 6))


def quadratic(matrix):
    return np.einsum("ki,ij,kj->k", BITS, matrix, BITS)


@pytest.mark.parametrize("form", [Q, Q.tolist(), sparse.csr_matrix(Q), dict(np.ndenumerate(Q))])
def test_from_qubo_keeps_every_value(form):
    model, offset = from_qubo(form)
    np.testing.assert_array_equal(model.energy(2 * BITS - 1) + offset, quadratic(Q))


@pytest.mark.parametrize(
    "model",
    [
        lambda: from_qubo(Q)[0],
        lambda: ising.lattice((2, 3), coupling=-0.5, field=0.25),
        lambda: ising.curie_weiss(6, 3.0, 0.5),
        lambda: from_qubo(Q)[0].replace(clamped=[0, 1, 0, 0, -1, -1]),
    ],
)
def test_to_qubo_keeps_every_energy(model):
    model = model()
    matrix, offset = to_qubo(model)
    held = np.zeros(6) if model.clamped is None else np.asarray(model.clamped)
    spins = np.where(held == 0, 2 * BITS - 1, held).reshape(-1, *model.shape)
    np.testing.assert_array_equal(quadratic(matrix.toarray()) + offset, model.energy(spins))
    assert not sparse.tril(matrix, -1).nnz


def test_a_large_sparse_qubo_stays_sparse():
    terms = {(0, 899_999): 4.0, (5, 5): -2.0}
    model, offset = from_qubo(terms)
    matrix, back = to_qubo(model)
    assert dict(matrix.todok()) == terms
    assert offset + back == 0


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (np.ones((2, 3)), "square"),
        ([[np.nan]], "finite"),
        ({("a", "b"): 1}, "keys"),
        ({}, "keys"),
        ({(0, -1): 1}, "from 0"),
    ],
)
def test_bad_qubos(wrong, message):
    with pytest.raises(ValueError, match=message):
        from_qubo(wrong)
