"""Exact matrices, against those that the simulated kernels are tested with."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from jaxmc import finite, ising
from tests.exact import Enumerated, index_of
from tests.finite.chains import assert_close
from tests.kernels import cases


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_metropolis_hastings(form):
    chain = finite.metropolis_hastings(7 * cases.PI, form(cases.Q), states="abcde")
    matrix = sparse.csr_array(chain.matrix).toarray()
    assert_close(matrix, cases.metropolis_matrix(cases.PI, cases.Q))
    assert (chain.states, chain.is_reversible) == (tuple("abcde"), True)


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_a_target_is_read_by_its_keys(form):
    chain = finite.metropolis_hastings(form({"b": 3, "a": 1}), [[0, 1], [1, 0]], states="ab")
    assert_close(chain.stationary(), [0.25, 0.75])


@pytest.mark.parametrize("leaves", range(2, 12))
def test_a_proposal_that_is_always_accepted_keeps_its_period(leaves):
    star = finite.MarkovChain.from_graph([(0, leaf + 1) for leaf in range(leaves)])
    assert finite.metropolis_hastings([leaves] + [1] * leaves, star).period == 2


def test_zero_weights_one_way_proposals_and_logarithms():
    proposal = [[0, 0.5, 0.5], [0, 0, 1], [0, 1, 0]]
    chain = finite.metropolis_hastings([-np.inf, 1e4, 1e4 - 200], proposal, log=True)
    assert_close(chain.stationary(), [0, 1, np.exp(-200)])
    assert finite.metropolis_hastings([1, 1, 1], proposal).absorbing_states == (0,)
    with pytest.raises(ValueError, match="can't hold"):
        finite.metropolis_hastings([0, -800], [[0, 1], [1, 0]], log=True)
    with pytest.raises(ValueError, match="0 or more"):
        finite.metropolis_hastings([1, -1], [[0, 1], [1, 0]])


@pytest.mark.parametrize("scan", ["systematic", "random", "forward-backward"])
def test_gibbs(scan):
    chain = finite.gibbs(cases.JOINT, scan, order=[1, 0, 2])
    updates = [cases.redraw_matrix(cases.JOINT, cases.TRIPLES, axis) for axis in (1, 0, 2)]
    assert_close(sparse.csr_array(chain.matrix).toarray(), cases.scan_matrix(updates, scan))
    assert_close(chain.stationary(), cases.JOINT.ravel())
    assert chain.is_reversible == (scan != "systematic")
    assert not finite.gibbs(np.eye(2), scan).is_irreducible


def test_ising():
    model = ising.graph([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)], [1, -1, 1, 1, -1], field=0.25)
    exact, chain = Enumerated.of(model, 0.7), ising.gibbs_chain(model, 0.7)
    order = index_of([[1 if s == "+" else -1 for s in state] for state in chain.states])
    assert_close(chain.matrix, exact.sweep(np.eye(32))[order][:, order])
    assert_close(ising.gibbs_chain(model, 0.7, "random").stationary(), exact.stationary[order])
    assert ising.gibbs_chain(model, 0.7).mixing_time() == np.sum(exact.distances(60) > 0.25)
    with pytest.raises(ValueError, match="up to 5,000 states, not 65,536: scan='random'"):
        ising.gibbs_chain(ising.lattice((4, 4)), 0.4)
