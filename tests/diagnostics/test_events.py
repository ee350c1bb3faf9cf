"""The lower bound on synthetic values, where the truth is known and a miss would be common."""

import numpy as np
import pytest
from scipy import stats

from jaxmc.diagnostics.events import Events
from tests.exact import plausible_failures


def lower_bound(rng, chains, bottom, top, statistics=1):
    """Copies of N(0, 1) shifted by `bottom` and `top`; then a time when all pairs have met."""
    events = Events(chains)
    shifts = np.array([[bottom], [top]])
    events.record(rng.normal(size=(statistics, 1, chains)) + shifts, np.ones(chains, bool), False)
    events.record(
        rng.normal(size=(statistics, 1, chains)) + 0 * shifts, np.zeros(chains, bool), False
    )
    return events.lower_bounds(0.025)[0]


@pytest.mark.parametrize(
    ("bottom", "top", "statistics"), [(0, 0, 20), (-0.3, 0.3, 1), (0, 1, 3), (-3, 0.1, 1)]
)
def test_choosing_among_many_events_does_not_inflate_the_bound(bottom, top, statistics):
    rng = np.random.default_rng(0)
    truth = 2 * stats.norm.cdf(max(-bottom, top) / 2) - 1
    bounds = np.array([lower_bound(rng, 2048, bottom, top, statistics) for _ in range(600)])
    assert np.sum(bounds > truth) <= plausible_failures(600, 0.025)
    assert np.median(bounds) > truth - 0.08


def test_pairs_that_have_not_met_are_no_evidence_about_the_stationary_law():
    events, ones = Events(1000), np.ones(1000)
    # The given start is stuck where the bottom is. The stationary law may be there too.
    values = np.array([[0 * ones, ones, 0 * ones], [5 * ones, 7 * ones, 5 * ones]])
    events.record(values, ones > 0, last=True)
    assert events.lower_bounds(0.025) == 0
