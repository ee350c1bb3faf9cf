"""What every part of a study is about."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from jax import Array

from jaxmc.core.functions import refreshed
from jaxmc.core.kernel import Kernel, State, check_kernel
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observable, as_observable
from jaxmc.core.starts import Start, resolve_start
from jaxmc.core.tuning import tune
from jaxmc.diagnostics.clouds import Cloud, cloud_of, listed
from jaxmc.host.checks import check_untraced, whole
from jaxmc.host.progress import Bar

MAX_COUPLED_STEPS = 2**30
SCOUTS = 256
_RESOLUTION = 128  # the band is given at times at most one part in this many apart
_TUNING_CHAINS = 1024


class Purpose(IntEnum):
    """Each of these has noise of its own."""

    TUNING, PILOT, LEAD, PAIRS, SCOUTS, LATE, LOWER, EVENTS, TIMES = range(9)


@dataclass(frozen=True)
class Setting:
    kernel: Kernel  # frozen, if it adapts
    tuned: Kernel | None
    start: Start
    root: Noise
    max_steps: int
    statistics: list[Observable]  # the user's
    scouts: Start | bool  # the user's, or whether to place any
    progress: bool | None
    summary: Observable | None = None  # what the lower bound sees in place of a position

    @classmethod
    def of(
        cls,
        caller: str,
        key: Array,
        kernel: Any,
        start: Any,
        chains: int,
        max_steps: int,
        statistics: Any,
        scouts: Any,
        progress: bool | None,
    ) -> Self:
        root = Noise.from_key(key)
        check_on_host(caller, kernel, root, start)
        origin = resolve_start(start, None, chains)
        max_steps = whole("max_steps", max_steps, 1, MAX_COUPLED_STEPS)
        offered = [as_observable("each statistic", statistic) for statistic in listed(statistics)]
        scouts = _resolve_scouts(scouts)
        tuned = None
        if kernel.adapts():
            crowd = dataclasses.replace(origin, chains=_TUNING_CHAINS)
            tuned = tune(kernel, crowd, root.for_run(Purpose.TUNING), None, progress).kernel
        kernel, offered = refreshed((tuned or kernel, offered))
        return cls(kernel, tuned, origin, root, max_steps, offered, scouts, progress)

    @property
    def chains(self) -> int:
        return self.start.chains

    def noise(self, purpose: Purpose) -> Noise:
        return self.root.for_run(purpose)

    def generator(self, purpose: Purpose) -> np.random.Generator:
        return self.noise(purpose).generator()

    def bar(self, label: str, total: int) -> Bar:
        return Bar(label, total, self.progress)

    def cloud(self, state: State) -> Cloud:
        return cloud_of(self.kernel, state, self.all_statistics, self.summary)

    @cached_property
    def all_statistics(self) -> list[Observable]:
        own = [as_observable("each statistic", each) for each in self.kernel.statistics()]
        return [*refreshed(own), *self.statistics]

    def times(self, first: int = 0) -> Iterator[int]:
        time = first
        while time < self.max_steps:
            yield time
            time += max(1, time // _RESOLUTION)
        yield self.max_steps


def _resolve_scouts(scouts: Any) -> Start | bool:
    if isinstance(scouts, bool | np.bool_):
        return bool(scouts)
    if callable(scouts):
        return resolve_start(scouts, None, SCOUTS)
    if scouts is None or np.isscalar(scouts):
        raise TypeError(
            f"scouts must be True, False, a list of positions or a function; got {scouts!r}"
        )
    return resolve_start(None, scouts, None)


def check_on_host(caller: str, kernel: Any, *others: Any) -> None:
    check_kernel(kernel)
    check_untraced(caller, (kernel, others))
