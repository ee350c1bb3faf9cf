"""Turning faults found in compiled code into errors on the host."""

import warnings

import numpy as np

from jaxmc.core.kernel import Faults
from jaxmc.host.checks import is_traced


def raise_faults(faults: Faults) -> None:
    """Raise for the first fault that has happened. Traced faults stay in the result instead."""
    for description, flags in faults.items():
        if is_traced(flags):
            continue
        chains = np.flatnonzero(np.asarray(flags))
        if chains.size:
            where = f" in chain {chains[0]}" if flags.size > 1 else ""
            others = f" and {chains.size - 1:,} more" if chains.size > 1 else ""
            raise ValueError(description + where + others)


def warn_of(rejections: Faults, depth: int = 1) -> None:
    """Tell the caller of a public function, `depth` calls up, what the kernel had to reject."""
    for description, counts in rejections.items():
        if not is_traced(counts) and (total := np.sum(np.asarray(counts), dtype=np.int64)):
            warnings.warn(f"{description} ({total:,} in all)", RuntimeWarning, stacklevel=depth + 2)
