"""Tests that need other processes: more devices, a cluster, or a kill."""

import time
from pathlib import Path

import numpy as np
import pytest

import jaxmc
from tests.large.cases import assert_same, free_port, mixing, sample, succeed
from tests.large.programs import CHAINS, STEPS

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent


@pytest.mark.parametrize("file", sorted(x.name for x in HERE.glob("on_eight_devices*.py")))
def test_on_eight_devices(launch, file):
    succeed(launch(8, "pytest", "-q", "-p", "no:cacheprovider", HERE / file))


def test_two_processes_give_what_one_does(launch, tmp_path):
    port = free_port()
    succeed(*[launch(2, "tests.large.programs", "member", tmp_path, port, i) for i in (0, 1)])
    uneven = sample("heat-bath", chains=CHAINS, keep=True)
    expected = {
        "even": sample("heat-bath", chains=512, keep=True),
        "streamed": sample("finite", chains=CHAINS, keep=True),
        "monotone": mixing("monotone", chains=CHAINS),
        "resumed": uneven,
    }
    for name, result in expected.items():
        assert_same(jaxmc.load(tmp_path / f"{name}.npz"), result)
    stopped = tmp_path / "stopped.npz"
    assert_same(sample("heat-bath", chains=CHAINS, keep=True, checkpoint=stopped), uneven)
    assert "another mode" in jaxmc.load(tmp_path / "stuck.npz").reason


def test_a_run_survives_being_killed(launch, tmp_path):
    path, rng, during_a_write = tmp_path / "run.npz", np.random.default_rng(0), 0

    def wait_for(condition):
        while not condition():
            assert process.poll() is None, process.communicate()[0]
            time.sleep(0.001)

    def drafts():
        return list(tmp_path.glob("*.draft"))

    for turn, devices in enumerate((1, 2, 8, 1, 3)):
        process, began = launch(devices, "tests.large.programs", "victim", tmp_path), time.time()
        wait_for(lambda: path.exists() and path.stat().st_size > 2000)
        wait_for(lambda began=began: path.stat().st_mtime > began)
        time.sleep(rng.uniform(0, 0.1))
        if turn % 2:
            wait_for(drafts)
        process.kill()
        process.wait()
        during_a_write += len(drafts())
    assert during_a_write
    with pytest.raises(ValueError, match="unfinished"):
        jaxmc.load(path)
    succeed(launch(2, "tests.large.programs", "victim", tmp_path))
    assert_same(jaxmc.load(path), sample("heat-bath", chains=CHAINS, steps=STEPS, keep=True))
    assert sorted(file.name for file in tmp_path.rglob("*")) == ["draws", "e.npy", "run.npz"]
