"""Time and memory against chains and steps, and what checkpoints, progress and streaming cost.

Each row of the first two tables is a process of its own, so that its peak memory is its own.
"""

import io
import json
import resource
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from unittest import mock

import jax
import numpy as np
from timing import header, row, seconds

import jaxmc
from jaxmc import ising
from jaxmc.core.job import Job
from jaxmc.core.request import Request
from jaxmc.core.storage.checkpoint import Checkpoint

KEY = jax.random.key(0)
STEPS = {"heat bath": 10**8, "random walk": 3 * 10**8}  # over all chains, in a timed call
LONG_SECONDS = 130


def normal(x: jax.Array) -> jax.Array:
    return -(x**2).sum() / 2


def first(x: jax.Array) -> jax.Array:
    return x[0]


def sampler(name: str, chains: int, side: int = 32) -> partial:
    if name == "heat bath":
        kernel = ising.heat_bath(ising.lattice((side, side)), 0.4)
        return partial(jaxmc.sample, KEY, kernel, chains=chains, observe={"e": ising.energy})
    kernel = jaxmc.random_walk(normal, 0.75)
    return partial(jaxmc.sample, KEY, kernel, np.zeros(10), chains=chains, observe={"x": first})


def measure(name: str, chains: int, steps: int, streams: bool, repeats: int) -> None:
    sample, times = sampler(name, chains), []
    sample(steps=1)
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            times.append(seconds(partial(sample, steps=steps, keep=streams and folder)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(json.dumps([1e9 * np.median(times) / (chains * steps), peak]))


def apart(*args: object) -> list[float]:
    return json.loads(subprocess.check_output([sys.executable, __file__, json.dumps(args)]))


def against_chains() -> None:
    header("Kernel", "Chains", "ns per step of a chain", "Peak MiB")
    for name, work in STEPS.items():
        for chains in 10**3, 10**4, 10**5, 10**6:
            cost, peak = apart(name, chains, work // chains, False, 1)
            row(name, f"{chains:,}", f"{cost:.1f}", f"{peak:.0f}")


def against_steps() -> None:
    header("Draws", "Steps", "ns per step of a chain", "Peak MiB")
    for streams in False, True:
        for steps in 10**4, 10**5, 10**6:
            cost, peak = apart("random walk", 1000, steps, streams, 1 if steps == 10**6 else 3)
            row("on disk" if streams else "not kept", f"{steps:,}", f"{cost:.1f}", f"{peak:.0f}")


def checkpoints() -> None:
    """The time spent on them within one run, which two runs would lose in their noise."""
    header("Heat bath", "File, MiB", "Run, s", "Writes", "On checkpoints, s", "Share")
    for side in 32, 256:
        sample, spent = sampler("heat bath", 4096, side), []
        sample(steps=1)
        trial = 2 * 10**7 // side**2
        steps = int(trial * LONG_SECONDS / seconds(partial(sample, steps=trial)))

        def timed(owner: type, name: str, spent: list = spent) -> object:
            def call(*args: object, own: object = getattr(owner, name)) -> object:
                found = []
                spent.append((name, seconds(lambda: found.append(own(*args)))))
                return found[0]

            return mock.patch.object(owner, name, call)

        with (
            tempfile.TemporaryDirectory() as folder,
            timed(Request, "fingerprint"),
            timed(Checkpoint, "open"),
            timed(Job, "save"),
        ):
            whole = seconds(partial(sample, steps=steps, checkpoint=(path := Path(folder, "run"))))
            size = path.stat().st_size / 2**20
        writes, cost = sum(name == "save" for name, _ in spent), sum(time for _, time in spent)
        figures = f"{size:.0f}", f"{whole:.0f}", writes, f"{cost:.2f}", f"{cost / whole:.2%}"
        row(f"{side}x{side}", *figures)


def progress() -> None:
    sample = partial(sampler("heat bath", 4096), steps=2500)
    sample(steps=1)

    class Terminal(io.StringIO):
        def isatty(self) -> bool:
            return True

    with redirect_stderr(Terminal()):
        pairs = [[seconds(partial(sample, progress=x)) for x in (False, True)] for _ in range(61)]
    low, middle, high = np.percentile([shown / plain - 1 for plain, shown in pairs], [25, 50, 75])
    print(f"\nThe progress bar costs {middle:.1%} (quartiles {low:.1%} and {high:.1%})")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (against_chains, against_steps, checkpoints, progress)}
    if sys.argv[1:] and sys.argv[1] not in parts:
        measure(*json.loads(sys.argv[1]))
    else:
        for name in sys.argv[1:] or parts:
            parts[name]()
