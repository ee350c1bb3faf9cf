"""`measure`: equilibrate a kernel's chains, and estimate the model's thermal averages."""

from typing import Any

import numpy as np
from jax import Array

from jaxmc.core.kernel import Kernel
from jaxmc.core.noise import Noise
from jaxmc.host.checks import check_untraced
from jaxmc.host.progress import Bar
from jaxmc.ising.studies.effort import Effort
from jaxmc.ising.studies.ensemble import inner_of
from jaxmc.ising.studies.results import Scan
from jaxmc.ising.studies.study import Study
from jaxmc.ising.studies.traits import Traits
from jaxmc.kernels.tempering import Tempering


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
