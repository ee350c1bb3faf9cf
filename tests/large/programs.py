"""What the other processes of `test_processes.py` run: python -m tests.large.programs NAME ..."""

import os
import signal
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxmc
from jaxmc.core import runner, store

CHAINS = 301
STEPS = 600


def victim(folder):
    """Saves all the time, and slowly, so that a kill at a random moment often meets a write."""
    from tests.large.cases import sample

    write, runner._LONGEST_CHUNK, store._WINDOW = np.lib.format.write_array, 8, 2**14

    def slowly(*args, **options):
        time.sleep(0.001)
        write(*args, **options)

    np.lib.format.write_array = slowly
    options = {"checkpoint": f"{folder}/run.npz", "checkpoint_every": 0, "keep": f"{folder}/draws"}
    sample("heat-bath", chains=CHAINS, steps=STEPS, **options)


def member(folder, port, process):
    address, process = f"127.0.0.1:{port}", int(process)
    jax.distributed.initialize(address, 2, process, coordinator_bind_address=address)
    from tests.large.cases import mixing, sample  # only now may JAX compute

    folder = Path(folder)
    even = sample("heat-bath", chains=512, keep=True)
    assert len(even.devices) == 4
    for array in even.final, even.trace["e"]:
        assert sum(len(shard.data) for shard in array.addressable_shards) == 256
    even.save(folder / "even.npz")
    assert jaxmc.ess(even) == jaxmc.ess(jaxmc.load(folder / "even.npz"))
    sample("finite", chains=CHAINS, keep=folder / "draws").save(folder / "streamed.npz")
    mixing("monotone", chains=CHAINS, checkpoint=folder / "monotone.npz", checkpoint_every=0)
    mixing("stuck", chains=CHAINS, checkpoint=folder / "stuck.npz")

    # A signal to one process stops both at the same step.
    take, runner._LONGEST_CHUNK = runner.Runner._take, 8

    def signalling(self, count):
        take(self, count)
        if process == 1 and self.steps > 30:
            os.kill(os.getpid(), signal.SIGTERM)

    for name in "stopped", "resumed":
        runner.Runner._take = signalling
        with pytest.raises(SystemExit):
            sample("heat-bath", chains=CHAINS, keep=True, checkpoint=folder / f"{name}.npz")
    runner.Runner._take = take
    sample("heat-bath", chains=CHAINS, keep=True, checkpoint=folder / "resumed.npz")

    # One process alone is short of memory.
    uneven = sample("finite", chains=CHAINS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jaxmc.host.memory.free_on_host", lambda: 0 if process else 2**40)
        uneven.save(folder / "packed.npz")
        with pytest.raises(MemoryError, match="in process 1"):
            _ = uneven.final

    with pytest.raises(ValueError, match="process 1, the start differs: every process"):
        sample("own", start=np.uint32(process))
    with pytest.raises(OSError, match="can't write"):
        sample("own", checkpoint=folder / "no" / "run.npz")
    own = sample("own", start=np.uint32(process), mesh=jax.local_devices())
    assert len(own.devices) == 2
    assert jaxmc.load(folder / "even.npz").devices == even.devices


if __name__ == "__main__":
    {"victim": victim, "member": member}[sys.argv[1]](*sys.argv[2:])
