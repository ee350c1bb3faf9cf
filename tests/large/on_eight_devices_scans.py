"""Ising scans on eight CPU devices. `test_processes.py` runs these in a process that has those."""

import itertools

import jax
import pytest

from jaxmc import ising
from jaxmc.core.runner import Runner
from tests.large.test_scans import assert_same, glass, scan

EIGHT = tuple(f"cpu:{i}" for i in range(8))


@pytest.fixture
def shares(monkeypatch):
    """The shapes of the words of spins that the first device has held."""
    seen, take = set(), Runner._take

    def note(self, count):
        take(self, count)
        words = jax.tree.leaves(self._carry.state)[0]
        seen.add(words.addressable_shards[0].data.shape)

    monkeypatch.setattr(Runner, "_take", note)
    return seen


def test_chains_stay_divided_when_the_kernel_is_switched(shares):
    options = {"chains": 301, "steps": 16, "correlations": False}
    found = scan("clusters", **options)
    assert shares == {(1, 32, 2)}
    assert found.devices == found[0].devices == EIGHT
    assert found.to_dict()["devices"] == found[0].to_dict()["devices"] == list(EIGHT)
    assert all("on 8 devices (cpu:0, " in repr(x) for x in (found, found[0]))
    alone = scan("clusters", mesh=jax.devices()[3], **options)
    assert alone.devices == ("cpu:3",)
    assert "devices" not in repr(alone)
    assert_same(found, alone)


def test_few_chains_are_divided_by_their_samples(shares, path):
    options, asked = {"models": glass(120), "chains": 4, "correlations": False}, itertools.count()
    assert not scan("glass", checkpoint=path, stop=lambda: next(asked) > 12, **options)
    assert shares == {(3, 4, 12, 1)}
    alone = scan("glass", mesh=jax.devices()[0], **options)
    found = scan("glass", checkpoint=path, **options)
    assert found.devices == EIGHT
    assert_same(found, alone)


def test_devices_without_chains_are_not_named(key):
    model = jax.device_put(ising.lattice((4, 4)), jax.devices()[5])
    point = ising.measure(key, ising.heat_bath(model, 0.1), chains=40, steps=16, correlations=False)
    assert point.devices == EIGHT[:2]
    assert point.model is model
