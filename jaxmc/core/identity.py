"""The fingerprint of a call that moves chains."""

from collections.abc import Sequence
from typing import Any

from jaxmc.core import loop
from jaxmc.core.kernel import Kernel
from jaxmc.core.noise import Noise
from jaxmc.core.observers import Observable
from jaxmc.core.starts import Start
from jaxmc.core.storage.fingerprint import fingerprint
from jaxmc.core.tuning import first_kernel


def identity(
    plain: dict[str, Any],
    noise: Noise,
    kernel: Kernel,
    start: Start,
    observables: Sequence[Observable] = (),
) -> dict[str, str]:
    """`plain` holds the settings that an error can quote."""
    names = "the key", "the kernel", "the start", "observe"

    def use(inputs: dict[str, Any]) -> Any:
        noise, kernel, start, observables = (inputs[name] for name in names)
        frozen = first_kernel(kernel, start, noise)
        return loop.dry_run(frozen, loop.Plan(observables, None), start, noise)

    inputs = dict(zip(names, (noise, kernel, start, list(observables)), strict=True))
    return fingerprint({"chains": start.chains} | plain, inputs, use)
