"""Tests that need other processes: more devices, a cluster, or a kill."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import jaxmc
from tests.large.cases import assert_same, mixing, sample
from tests.large.programs import CHAINS, STEPS

pytestmark = pytest.mark.slow


@pytest.fixture
def launch():
    started = []

    def start(devices, *args):
        flags = {"XLA_FLAGS": f"--xla_force_host_platform_device_count={devices}"}
        process = subprocess.Popen(
            [sys.executable, "-m", *map(str, args)],
            cwd=Path(__file__).parents[2],
            env=os.environ | flags | {"JAX_PLATFORMS": "cpu"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


def succeed(*processes):
    outputs = [process.communicate(timeout=900)[0] for process in processes]
    assert not any(process.returncode for process in processes), "\n".join(outputs)


def test_on_eight_devices(launch):
    succeed(launch(8, "pytest", "-q", "-p", "no:cacheprovider", "tests/large/on_eight_devices.py"))


def test_two_processes_give_what_one_does(launch, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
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
