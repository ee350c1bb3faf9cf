"""From meeting times to an upper bound on the total variation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from jaxmc.core.devices.fetching import fetched
from jaxmc.core.storage.codec import storable
from jaxmc.diagnostics.binomial import upper_limit
from jaxmc.diagnostics.clouds import Cloud


def meeting_times(copies: Any) -> np.ndarray:
    """From a state with `apart` and `steps_apart`: when each pair met, or inf."""
    return np.where(fetched(copies.apart), np.inf, fetched(copies.steps_apart))


@storable
@dataclass(frozen=True)
class Meeting:
    """What a coupling showed.

    Attributes:
        times: Per pair, the coupled steps until it met; inf if it didn't.
        lag: The first copy's head start. None if the copies enclose or include a stationary chain.
        moves: If copies were held at random, the more moves that either made before they met.
        late: Chains at time `lag`.
        failure: Why there is no bound, if there is none.
        stuck: The leaves of the positions of scouts that could not meet the chains.
    """

    times: np.ndarray
    method: str
    lag: int | None = None
    moves: np.ndarray | None = None
    late: Cloud | None = None
    failure: str | None = None
    scouts: int = 0
    stuck: Any = None

    def bound(self, time: int, alpha: float) -> float:
        """On TV(p_t, pi), for the kernel that the copies followed."""
        return self._limit(self._terms(time), alpha)

    def averaged_bound(self, time: int, alpha: float, fractions: np.ndarray) -> float:
        """On TV(a_t, pi). With `fractions` uniform on [0, 1), each pair stands for one s < t."""
        early = np.floor(fractions * time)
        if self.moves is None:
            return self._limit(self._terms(early), alpha)
        # Without their pauses the copies are chains that meet at shifted times, and the first of
        # them starts as far from pi as the lazy kernel is at `lag`.
        return self._limit((self.moves > early) + (self._terms(self.lag) if self.lag else 0), alpha)

    def _terms(self, time: Any) -> np.ndarray:
        if self.lag is None:
            return self.times > time
        return np.maximum(np.ceil((self.times - time) / self.lag), 0)

    def _limit(self, terms: np.ndarray, alpha: float) -> float:
        if self.failure:
            return 1.0
        # The binomial limit is exact for terms of 0 and 1, and keeps a sum of 0 from proving 0.
        limit = float(upper_limit(terms.sum(), len(terms), alpha))
        if self.lag is not None:
            limit = max(limit, terms.mean() - ndtri(alpha) * terms.std() / len(terms) ** 0.5)
        return min(limit, 1.0)
