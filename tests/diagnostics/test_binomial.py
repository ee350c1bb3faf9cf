import numpy as np
import pytest
from scipy import stats

from jaxmc.diagnostics.binomial import lower_limit, trials_needed, upper_limit


@pytest.mark.parametrize("trials", [1, 7, 200])
def test_limits_miss_as_often_as_allowed_and_no_more(trials):
    counts, truth = np.arange(trials + 1), np.linspace(0, 1, 4001)[:, None]
    chance = stats.binom.pmf(counts, trials, truth)
    for missed in (
        upper_limit(counts, trials, 0.025) < truth,
        lower_limit(counts, trials, 0.025) > truth,
    ):
        assert 0.024 < (chance * missed).sum(1).max() <= 0.025 + 1e-12


def test_no_trials_say_nothing():
    assert (lower_limit(0, 0, 0.025), upper_limit(0, 0, 0.025)) == (0, 1)


@pytest.mark.parametrize("limit", [0.25, 0.01, 1e-5])
def test_trials_needed(limit):
    trials = trials_needed(limit, 0.025)
    assert upper_limit(0, trials, 0.025) <= limit < upper_limit(0, trials - 1, 0.025)
