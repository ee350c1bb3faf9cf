"""`measure`: equilibrate a kernel's chains, and estimate the model's thermal averages."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jax import Array

from jaxmc.core.kernel import Kernel
from jaxmc.core.noise import Noise
from jaxmc.host.checks import check_untraced
from jaxmc.host.progress import Bar
from jaxmc.host.text import counted
from jaxmc.ising.clusters import SwendsenWang, Wolff
from jaxmc.ising.studies import burning
from jaxmc.ising.studies.agreement import TIMES_PER_WINDOW
from jaxmc.ising.studies.burning import Verdict
from jaxmc.ising.studies.effort import Effort
from jaxmc.ising.studies.ensemble import Ensemble, inner_of, roles_of
from jaxmc.ising.studies.quantities import Quantities
from jaxmc.ising.studies.recording import Recording
from jaxmc.ising.studies.results import Measurement, Scan
from jaxmc.ising.studies.stretch import Stretch
from jaxmc.ising.studies.traits import Traits
from jaxmc.kernels.tempering import Tempering

_PATIENCE = 8  # a local kernel gets this fraction of the budget before clusters take over
_ATTEMPTS = 3  # at a measurement that passes
_TRACES = {"spins": "magnetization", "staggered": "staggered_magnetization"}


def measure(
    key: Array,
    kernel: Kernel,
    *,
    chains: int | None = None,
    steps: int | None = None,
    burn_in: int = 0,
    max_steps: int | None = None,
    correlations: bool = True,
    keep: bool = False,
    progress: bool | None = None,
) -> Any:
    """Thermal averages with standard errors, after a burn-in that the chains themselves justify.

    It returns a `Measurement`. Under `parallel_tempering` it returns a `Scan`, with one for each
    beta from the largest down. For Glauber dynamics, steps are counted in sweeps of n updates.

    Args:
        key: A JAX key.
        kernel: An Ising kernel, or `parallel_tempering` of one.
        chains: How many independent chains. By default 256, and fewer on large models.
        steps: How many to measure for, rounded up to a multiple of 4. By default at least half the
            burn-in, and more on small models.
        burn_in: The least burn-in. It doubles from there until the chains have equilibrated.
        max_steps: The budget for the burn-in. By default it falls as the model grows.
        correlations: Whether to measure a lattice's correlation function.
        keep: Whether to keep the draws, in `trace`.
        progress: Whether to show a bar. By default, on a terminal and for slow runs.

    >>> import jax
    >>> from jaxmc import ising
    >>> point = measure(jax.random.key(0), ising.heat_bath(ising.lattice((8, 8)), beta=0.3))
    >>> print(f"{point.energy.value:.2f}", point.equilibrated)
    -0.71 True
    """
    noise, inner = Noise.from_key(key), inner_of(kernel)
    check_untraced("measure", (noise, kernel))
    effort = Effort.of(kernel, chains, steps, burn_in, max_steps)
    # The shortest decimal that gives a float32 beta is what the user wrote.
    betas = [float(str(x)) for x in np.atleast_1d(np.asarray(getattr(kernel, "betas", inner.beta)))]
    with Bar("measuring", None, progress) as bar:
        study = Study(kernel, Traits(inner.model), effort, bar, correlations, keep)
        points = study.points(noise, list(enumerate(betas)))
    return Scan(tuple(points)) if isinstance(kernel, Tempering) else points[0]


class Study:
    """One kernel's chains, from their starts to the measurements."""

    def __init__(
        self, kernel: Kernel, traits: Traits, effort: Effort, bar: Bar, function: bool, keep: bool
    ) -> None:
        self._kernel, self._traits, self._effort, self._bar = kernel, traits, effort, bar
        self._function, self._keep, self._inner = function, keep, inner_of(kernel)
        self._tempered = isinstance(kernel, Tempering)

    def points(self, noise: Noise, rungs: list[tuple[int, float]]) -> list[Measurement]:
        """The measurements at these places on the kernel's ladder."""
        places = [index for index, _ in rungs]
        recording, verdicts = self._coupled(noise.fork(0)) or self._agreed(noise.fork(1), places)
        pairs = zip(rungs, verdicts, strict=True)
        return [self._point(recording, index, beta, verdict) for (index, beta), verdict in pairs]

    def _start(self, roles: np.ndarray, noise: Noise) -> Ensemble:
        return Ensemble(self._kernel, self._traits, roles, noise, self._bar)

    def _record(self, ensemble: Ensemble, wish: float) -> Recording:
        effort = self._effort
        steps = effort.steps if effort.fixed else max(effort.steps, int(wish) // 4 * 4)
        recording = Recording(ensemble, steps, effort.cost, self._function, self._keep)
        recording.run()
        return recording

    def _coupled(self, noise: Noise) -> tuple[Recording, list[Verdict]] | None:
        effort, traits = self._effort, self._traits
        if self._tempered or not self._inner.monotone or traits.frustrated or traits.model.batch:
            return None
        found = burning.by_coupling(
            lambda roles: self._start(roles, noise), effort.chains, effort.burn_in, effort.max_steps
        )
        return found and (self._record(found[0], found[0].steps / 2), [found[1]])

    def _agreed(self, noise: Noise, betas: Sequence[int]) -> tuple[Recording, list[Verdict]]:
        """The measurement is tested as well. If it fails, it counts as burn-in."""
        effort, ensemble = self._effort, self._start(roles_of(self._effort.chains), noise)
        local = not (self._tempered or isinstance(self._inner, Wolff | SwendsenWang))
        helped = local and self._traits.suits_clusters
        budget = max(effort.max_steps // _PATIENCE, effort.burn_in) if helped else effort.max_steps
        for _ in range(_ATTEMPTS):
            verdicts, last = burning.by_agreement(ensemble, betas, effort.burn_in, budget)
            if helped and not verdicts[0].equilibrated:
                return self._with_clusters(ensemble, verdicts[0])
            settled = [verdict.equilibrated for verdict in verdicts]
            recording = self._record(ensemble, last.steps * any(settled))
            verdicts = [
                _confirmed(verdict, recording, beta, recording.steps >= 2 * last.steps)
                for beta, verdict in zip(betas, verdicts, strict=True)
            ]
            if not all(settled) or all(verdict.equilibrated for verdict in verdicts):
                break
            budget += recording.steps + last.steps
        return recording, verdicts

    def _with_clusters(self, ensemble: Ensemble, own: Verdict) -> tuple[Recording, list[Verdict]]:
        """Cluster moves have the same law, and undo the stripes and wrong wells of local ones.

        Chains that start in equilibrium give unbiased averages, however slowly they then move.
        """
        effort, before = self._effort, ensemble.steps
        clusters = self._traits.clusters(self._inner.beta)
        most = min(effort.max_steps, Effort.of(clusters, effort.chains, None, 0, None).max_steps)
        ensemble.switch(clusters)
        ensemble.steps = 0
        (verdict,), _ = burning.by_agreement(ensemble, [0], 0, most)
        ensemble.switch(self._inner)
        ensemble.steps += before
        if not verdict.equilibrated:
            failure = f"{own.evidence}; and with Wolff moves {verdict.evidence}"
            return self._record(ensemble, 0), [Verdict(False, failure)]
        wish = 0.0
        if not effort.fixed:  # a pilot, so that the run is long enough for an autocorrelation time
            pilot = Stretch(ensemble, effort.steps // 4).run().evidence(0)
            wish = 2 * TIMES_PER_WINDOW * max(x.time for name, x in pilot.items() if name != "m")
        recording = self._record(ensemble, min(wish, effort.max_steps))
        return recording, [Verdict(True, f"after Wolff moves, {verdict.evidence}")]

    def _point(
        self, recording: Recording, index: int, beta: float, verdict: Verdict
    ) -> Measurement:
        ensemble, model = recording.ensemble, self._traits.model
        trace = {}
        for name, draws in recording.draws(index).items() if self._keep else ():
            batch = model.batch[: len(model.batch) - (name == "overlap")]
            trace[_TRACES.get(name, name)] = draws.reshape(draws.shape[:2] + batch) / model.sites
        info = {}
        if self._tempered:
            rates = ensemble.info()
            swaps = rates["swap_rate"][:, index : index + 1]
            info = {"round_trip_rate": float(rates["round_trip_rate"].mean())}
            info |= {"swap_rate": float(swaps.mean())} if swaps.size else {}
        title = self._inner.title
        if isinstance(self._inner, Wolff):
            title += f" ({counted(int(self._inner.sweeps), 'sweep')} a step)"
        ladder = f" with tempering over {len(ensemble.betas)} temperatures" * self._tempered
        return Measurement(
            model,
            beta,
            title + ladder,
            len(ensemble.roles),
            ensemble.steps - recording.steps,
            recording.steps,
            *verdict,
            info,
            trace,
            Quantities(recording, index, beta).estimates(),
            ensemble.snapshot(index),
        )


def _confirmed(verdict: Verdict, recording: Recording, beta: int, forgetful: bool) -> Verdict:
    objection = verdict.equilibrated and recording.objection(beta, forgetful)
    return burning.refusal(objection, recording.ensemble.steps) if objection else verdict
