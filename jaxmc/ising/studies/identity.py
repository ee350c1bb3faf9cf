"""The fingerprint of a measurement or a scan, at a small cost for each temperature."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxmc.core.functions import uncalled
from jaxmc.core.kernel import Kernel
from jaxmc.core.noise import Noise
from jaxmc.core.storage.fingerprint import DIGEST, Digest, fingerprint
from jaxmc.ising.model import Model

_CHAINS = 32  # for which a user's own class of kernel is traced
_OWN = "the kernel's class"


def identity(
    settings: dict[str, Any],
    noise: Noise,
    models: Sequence[Model],
    betas: Sequence[float],
    kernels: Sequence[Kernel],
) -> dict[str, str]:
    """`kernels` are those that the user has built. The rest follow from the other arguments."""
    known: dict[int, tuple[Model, str]] = {}  # it keeps each model, and so its id, alive

    def summed_up(node: Any) -> Any:
        """Many kernels share a model, which is read once."""
        if not _is_model(node):
            return node
        if id(node) not in known:
            known[id(node)] = node, Digest().add(node).text()
        return known[id(node)][1]

    digests = []
    foreign: dict[Any, Kernel] = {}  # one of each class of the user's own
    for kernel in kernels:
        digest = Digest().add(uncalled(jax.tree.map(summed_up, kernel, is_leaf=_is_model)))
        digests.append(digest.text())
        if digest.foreign:
            foreign.setdefault(jax.tree.structure(kernel), kernel)

    counts = {"the number of models": len(models), "the number of temperatures": len(betas)}
    parts = {f"models[{i}]": summed_up(model) for i, model in enumerate(models)}
    parts = parts if len(models) > 1 else {"the model": summed_up(models[0])}
    parts["a temperature"] = Digest().add(np.array(betas)).text()
    parts["the kernel"] = Digest().add(digests).text()
    traced = {"the key": noise, _OWN: list(foreign.values())}
    found = {name: repr(x) for name, x in (settings | counts).items()}
    found |= {name: DIGEST + text for name, text in parts.items()}
    return found | fingerprint({}, traced, _steps)


def _is_model(node: Any) -> bool:
    return isinstance(node, Model)


def _steps(inputs: dict[str, Any]) -> list[Any]:
    noise = inputs["the key"]
    return [x.step(noise, x.named_start(None, noise, _CHAINS)) for x in inputs[_OWN]]


def settings_of(call: str, correlations: Any, keep: Any, **counts: Any) -> dict[str, Any]:
    """Arguments that have been checked, in one form however they were written."""
    whole = {name: None if count is None else int(count) for name, count in counts.items()}
    return {"the call": call, **whole, "correlations": bool(correlations), "keep": bool(keep)}
