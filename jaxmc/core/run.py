"""The result of `sample`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxmc.core.kernel import Faults, Kernel, Position
from jaxmc.core.trees import pytree, static
from jaxmc.host.checks import is_traced
from jaxmc.host.text import counted


@pytree
class Run:
    """What `sample` found. It is a pytree, so `jit` and `vmap` can return it.

    Attributes:
        mean: Each observable's average over all chains and draws.
        stderr: The standard error of `mean`, from the spread between chains. It allows for
            autocorrelation, but not for the bias of too short a burn-in. NaN for one chain.
        chain_mean: Each observable's average per chain, shaped (chain, ...).
        trace: Each observable's draws, shaped (chain, draw, ...). Empty unless `keep=True`.
        info: The averages of what the kernel reports about its steps.
        faults: What can go wrong, and whether it did, per chain. Only a traced run can return
            with a fault, and then all its averages are NaN. Proposals that were rejected for a
            NaN are no such fault, and are counted here.
        tuned: The kernel as burn-in left it, if it adapts.
    """

    mean: dict[str, Any]
    stderr: dict[str, Any]
    chain_mean: dict[str, Any]
    trace: dict[str, Any]
    info: dict[str, Array]
    faults: Faults
    tuned: Kernel | None
    _final: Callable[[], Position]
    chains: int = static()
    steps: int = static()
    burn_in: int = static()
    thin: int = static()

    @cached_property
    def final(self) -> Position:
        """The last positions, chains first. A packed state is unpacked when this is first read."""
        with jax.ensure_compile_time_eval():  # never cache a value that belongs to a user's jit
            return self._final()

    def to_arviz(self) -> Any:
        """The kept draws as the posterior of an ArviZ 1.x DataTree, which needs Python 3.12."""
        if not self.trace:
            raise ValueError("this run kept no draws: pass keep=True to sample")
        from arviz_base import from_dict

        # With many short chains, ArviZ would warn that the two axes look swapped.
        posterior = {name: np.asarray(draws) for name, draws in _named(self.trace)}
        return from_dict({"posterior": posterior}, check_conventions=False)

    def __repr__(self) -> str:
        title = f"Run: {counted(self.chains, 'chain')}, {counted(self.steps, 'step')}"
        if self.burn_in:
            title += f" after a burn-in of {self.burn_in:,}"
        if self.thin > 1:
            title += f", observed every {self.thin:,}"
        if is_traced(self):
            return f"{title} (traced)"
        lines = [title]
        errors = jax.tree.leaves(self.stderr)
        for (name, mean), error in zip(_named(self.mean), errors, strict=True):
            lines.append(f"  {name}: {_estimate(np.asarray(mean), np.asarray(error))}")
        lines += [f"  {name}: {_brief(value)}" for name, value in self.info.items()]
        for what, found in self.faults.items():
            if total := np.sum(np.asarray(found), dtype=np.int64):
                lines.append(f"  fault: {what}" if found.dtype == bool else f"  {total:,} {what}")
        return "\n".join(lines)


def _named(tree: Any) -> list[tuple[str, Any]]:
    return [
        (jax.tree_util.keystr(path, simple=True, separator="."), leaf)
        for path, leaf in jax.tree.leaves_with_path(tree)
    ]


def _brief(value: Any) -> str:
    if np.size(value) > 6:
        return f"array of shape {np.shape(value)}"
    return np.array2string(np.asarray(value), precision=6).replace("\n", "")


def _estimate(mean: np.ndarray, error: np.ndarray) -> str:
    """The mean, to the second significant digit of its error."""
    if mean.size > 6:
        return _brief(mean)
    if mean.ndim or not 1e-9 < error < 1e6:
        return f"{_brief(mean)} +- {_brief(error)}"
    decimals = max(0, 1 - int(np.floor(np.log10(error))))
    return f"{mean:.{decimals}f} +- {error:.{decimals}f}"
