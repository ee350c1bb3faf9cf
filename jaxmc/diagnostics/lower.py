"""The lower bound for any kernel: chains from the start, held against a reference at each time."""

import dataclasses
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmc.core.devices.padding import unpadding
from jaxmc.core.draws import uniforms
from jaxmc.core.kernel import Faults, Kernel, State, chains_in
from jaxmc.core.noise import Noise
from jaxmc.core.runner import Runner
from jaxmc.core.starts import Enclosed, Start, resolve_start
from jaxmc.core.trees import pytree
from jaxmc.diagnostics.clouds import Cloud
from jaxmc.diagnostics.contrast import Contrast
from jaxmc.diagnostics.laws import Law
from jaxmc.diagnostics.setting import Purpose, Setting

_RELEARN = 1.3  # the classifier is trained again whenever the time has grown by this factor
_PATIENCE = 4  # an averaged distance may dip to 0: look this many times past its last showing


@dataclasses.dataclass(frozen=True)
class Reference:
    """Points within `slack` of pi or, if that is None, the chains' own law at time `horizon`."""

    points: Cloud | Law
    name: str
    slack: float | None = 0.0
    horizon: int = 0


def known_reference(setting: Setting, stationary: Any) -> Reference:
    """From the user's exact sampler or known law."""
    kernel, noise, job = setting.kernel, setting.noise(Purpose.LATE), setting.job.untracked()
    begun = Runner(kernel, setting.start, noise, job=job).carry.state
    own = setting.cloud(begun)
    if hasattr(stationary, "cdf") or not callable(stationary):
        dtype = jax.tree.leaves(jax.eval_shape(unpadding(kernel.positions), begun))[0].dtype
        law = Law.of("stationary", stationary, dtype)
        law.locate(own)
        return Reference(law, "the known law")
    try:
        runner = Runner(kernel, resolve_start(stationary, None, setting.chains), noise, job=job)
    except ValueError as error:
        raise ValueError(f"with a draw from stationary as the start: {error}") from None
    cloud = setting.cloud(runner.carry.state)
    if len(cloud.coordinates) != len(own.coordinates):
        raise ValueError("stationary must return a position shaped like the start")
    return Reference(cloud, "exact samples")


def late_cloud(setting: Setting, start: Start, steps: int, averaged: bool) -> Cloud:
    def compute() -> Cloud:
        run = _Run(setting, start, setting.noise(Purpose.LATE), averaged)
        with setting.bar("running late chains", steps) as bar:
            run.reach(steps, bar)
        return run.cloud()

    return setting.recall(compute)


def lower_bounds(
    setting: Setting, start: Start, reference: Reference, alpha: float, averaged: bool
) -> np.ndarray:
    """One for each of the setting's times, until there is nothing more to show."""
    run = _Run(setting, start, setting.noise(Purpose.LOWER), averaged)
    contrast = Contrast(reference.points, setting.generator(Purpose.EVENTS))
    contrast.keep_in(setting.job.journal)

    def gap_now(learn: bool) -> float:
        return setting.job.cluster.agreed(contrast.gap(run.cloud(), alpha, learn))

    bounds, learnt, shown = [], -1, 1
    with setting.bar("bounding from below", setting.max_steps) as bar:
        for time in setting.times(int(averaged)):
            learn = time > _RELEARN * learnt
            learnt = time if learn else learnt
            run.reach(time, bar)
            gap = setting.recall(partial(gap_now, learn))
            if reference.slack is not None:
                bound = gap - reference.slack
            elif time > reference.horizon:
                break
            else:  # both laws are within d(t) of pi, but for the odd terms of a longer average
                bound = (
                    gap - averaged * (reference.horizon % max(time, 1)) / reference.horizon
                ) / 2
            bounds.append(max(bound, 0.0))
            shown = time if bound > 0 else shown
            if bound <= 0 and (not averaged or time >= min(_PATIENCE * shown, shown + 64)):
                break
    # Times are tested in rising order, and the first failure ends the testing: hence the running
    # minimum, and no correction for the number of times.
    return np.array(bounds) if averaged else np.minimum.accumulate(bounds)


class _Run:
    """Draws from p_t, or from the averaged law a_t."""

    def __init__(self, setting: Setting, start: Start, noise: Noise, averaged: bool) -> None:
        self._setting, self._averaged = setting, averaged
        if averaged:
            self._runner = setting.runner(_Averaging(setting.kernel), Enclosed(start), noise)
        else:
            self._runner = setting.runner(setting.kernel, start, noise)

    def reach(self, time: int, bar: Any) -> None:
        self._runner.advance(time - self._runner.steps, bar)

    def cloud(self) -> Cloud:
        state = self._runner.carry.state
        return self._setting.cloud(state[1] if self._averaged else state)


@pytree
class _Averaging(Kernel):
    """Each chain also keeps one of its past states, all equally likely: a draw from a_t."""

    inner: Kernel

    def enclose(self, state: State) -> State:
        return state, state, jnp.int32(0)

    def step(self, noise: Noise, state: State) -> tuple[State, dict[str, Array]]:
        current, kept, time = state
        u = uniforms(noise.fork(0), 1, chains_in(self.inner, current), 0)[0]
        kept = self.inner.select_chains(u * (time + 1).astype(u.dtype) <= 1, current, kept)
        return (self.inner.step(noise.fork(1), current)[0], kept, time + 1), {}

    def faults(self, state: State) -> Faults:
        return self.inner.faults(state[0])
