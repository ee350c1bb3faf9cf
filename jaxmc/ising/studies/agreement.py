"""Whether chains from different starts have come to the same law, and stay there."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from jaxmc.ising.studies.series import Series

TIMES_PER_WINDOW = 10  # autocorrelation times in the second half of a burn-in
_FALSE_ALARM = 1e-4  # of one test, whose failure only lengthens the run until the budget ends
_NEGLIGIBLE = 0.2  # of the error from disorder, which more steps can't reduce
_CORRELATED = 4.5  # standard errors


class Evidence:
    """What one quantity did at one beta. Arrays are shaped (chain, sample, replica).

    Differences up to `resolution` are rounding.
    """

    def __init__(self, series: Series, beta: int, resolution: float) -> None:
        self._quarters = series.quarters[:, :, beta]
        self._means = self._quarters.mean(axis=0)
        self._variance = series.variance[:, beta].mean()
        self._constant = self._variance <= resolution**2
        self._draws = series.draws
        by_sample = series.mean[:, beta].mean(axis=(0, 2))
        self._samples = len(by_sample)
        self._negligible = max(_NEGLIGIBLE * by_sample.std() / math.sqrt(self._samples), resolution)

    @property
    def time(self) -> float:
        """The autocorrelation time that the spread of the chains' means implies."""
        if self._constant:
            return 0.0
        return self._draws * self._means.var(axis=0, ddof=1).mean() / self._variance

    @property
    def long_enough(self) -> bool:
        return self._draws >= TIMES_PER_WINDOW * self.time

    def objection(self, name: str, starts: Mapping[str, np.ndarray], forgetful: bool) -> str | None:
        """Why these draws aren't stationary. If `forgetful`, a chain must also lose its past."""
        if self._constant:
            return None
        for start, chosen in starts.items():
            if self._apart(chosen):
                return f"{name} still depends on whether chains start {start}"
        if self._drifts():
            return f"{name} is still drifting"
        if forgetful and not self.long_enough:
            return f"the autocorrelation time of {name} is {self.time:,.0f} or more"
        if forgetful and self._remembers():
            return f"some chains are stuck at their own level of {name}"
        return None

    def _apart(self, chosen: np.ndarray) -> bool:
        groups = self._means[chosen], self._means[~chosen]
        squares = sum(np.square(x - x.mean(axis=0)).sum() for x in groups)
        freedom = self._means[2:].size
        error = math.sqrt(squares / freedom * sum(1 / x.size for x in groups))
        return self._matters(groups[0].mean() - groups[1].mean(), error, freedom)

    def _drifts(self) -> bool:
        change = self._quarters[2:].mean(axis=0) - self._quarters[:2].mean(axis=0)
        error = change.std(ddof=1) / math.sqrt(change.size)
        return self._matters(change.mean(), error, change.size - 1)

    def _matters(self, gap: float, error: float, freedom: int) -> bool:
        return abs(gap) > max(-special.stdtrit(freedom, _FALSE_ALARM / 2) * error, self._negligible)

    def _remembers(self) -> bool:
        """Whether first and last quarters are correlated. One stuck chain is enough for that."""
        first, last = (x - x.mean(axis=0) for x in self._quarters[[0, -1]])
        product = (first * last).sum()
        noise = math.sqrt(((first**2).sum(axis=0) * (last**2).sum(axis=0)).sum() / len(first[1:]))
        share = product / first[1:].size / self._variance
        allowed = _NEGLIGIBLE / 2 / math.sqrt(self._samples) if self._samples > 1 else 0.0
        return product > _CORRELATED * noise and share > allowed
