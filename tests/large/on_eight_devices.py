"""Tests that need eight CPU devices. `test_processes.py` runs them in a process that has those."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmc
from jaxmc import ising
from jaxmc.core import Kernel, memory, pytree
from tests.large.cases import ENERGY, MODEL, assert_same, itself, mixing, normal, sample

UNEVEN = 8 * 32 + 45


def first(count):
    return jax.devices()[:count]


@pytest.mark.parametrize(
    "name", ["heat-bath", "wolff", "glauber", "tempering", "finite", "walk", "step", "own"]
)
def test_the_devices_change_nothing(name):
    alone = sample(name, chains=UNEVEN, keep=True, mesh=first(1))
    for count in (2, 8) if name in ("heat-bath", "finite") else (8,):
        run = sample(name, chains=UNEVEN, keep=True, mesh=first(count))
        assert run.devices == tuple(f"cpu:{i}" for i in range(count))
        assert_same(run, alone)


def test_by_default_each_device_has_its_share():
    run = sample("heat-bath", chains=512, keep=True)
    assert "on 8 devices (cpu:0, " in repr(run)
    for array in run.final, run.trace["e"]:
        assert [len(shard.data) for shard in array.addressable_shards] == [64] * 8
    assert_same(run, sample("heat-bath", chains=512, keep=True, mesh=first(1)))
    assert (run.trace["e"] - run.mean["e"]).shape == (512, 16)
    again = sample("heat-bath", starts=run.final, chains=None, steps=3, mesh=jax.devices()[5])
    assert again.devices == ("cpu:5",)


def test_devices_without_chains_are_not_named():
    assert len(sample("own", chains=3).devices) == 3
    assert len(sample("heat-bath", chains=33).devices) == 2
    with jax.default_device(jax.devices()[3]):
        run = sample("own")
    assert run.devices == ("cpu:3",)


def test_real_numbers_differ_by_rounding_at_most():
    for name in "random-walk", "adapting":
        runs = [sample(name, chains=UNEVEN, steps=3, burn_in=4, mesh=first(n)) for n in (1, 8)]
        pairs = [(run.final, jax.tree.leaves(run.tuned)) for run in runs]
        jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, 1e-4, 1e-5), *pairs)


@pytest.mark.parametrize("chains", [4096, 4001])
@pytest.mark.parametrize("name", ["heat-bath", "finite", "random-walk"])
def test_the_work_is_divided(name, chains, programs):
    for count in 2, 8:
        sample(name, chains=chains, mesh=first(count))
    half, eighth = (program.cost_analysis()["flops"] for program in programs)
    assert eighth < half / 3.5
    if chains == 4096:  # only the faults are exchanged, after the loop
        exchanged = re.findall(
            r"= \(?(\w+)\[.* (?:all-\w+|collective-\w+)\(", programs[1].as_text()
        )
        assert set(exchanged) <= {"pred"}


@pytest.mark.parametrize("name", ["heat-bath", "finite"])
def test_a_run_resumes_on_other_devices(name, path, history):
    options = {"chains": UNEVEN, "keep": True, "checkpoint": path, "checkpoint_every": 0}
    unbroken = sample(name, **options)
    assert_same(sample(name, chains=UNEVEN, keep=True, steps=20).extend(30), unbroken)
    for count in 1, 2, 8:
        path.write_bytes(history[len(history) // 2 if count == 1 else -4])
        assert_same(sample(name, mesh=first(count), **options), unbroken)
    assert_same(jaxmc.load(path), unbroken)


@pytest.mark.parametrize("name", ["monotone", "anchored", "stuck"])
def test_a_study_is_the_same(name, path, history, monkeypatch):
    monkeypatch.setattr("jaxmc.core.runner._LONGEST_CHUNK", 64)
    divided = mixing(name, chains=UNEVEN, checkpoint=path, checkpoint_every=0)
    assert len(divided.devices) == 8
    path.write_bytes(history[len(history) // 4])
    assert_same(mixing(name, chains=UNEVEN, mesh=first(1), checkpoint=path), divided)


def test_exact_samples_and_unbiased_estimates(key):
    kernel = ising.heat_bath(MODEL, 0.2)
    draws = [jaxmc.exact_samples(key, kernel, chains=UNEVEN, mesh=first(n)) for n in (1, 8)]
    np.testing.assert_array_equal(*draws)
    options = {"observe": ENERGY, "chains": UNEVEN, "steps": 20, "lag": 41, "scouts": False}
    assert_same(*(jaxmc.unbiased(key, kernel, mesh=first(n), **options) for n in (1, 8)))


def test_a_users_own_mesh_and_transformations(key):
    mesh, expected = jax.make_mesh((2, 2), ("a", "b")), sample("step", mesh=first(1))
    assert_same(run := sample("step", mesh=mesh), expected)
    assert len(run.devices) == 4
    with jax.set_mesh(mesh):
        run = sample("step")
        assert_same(run, expected)
    assert len(run.devices) == 4
    inside = jax.jit(lambda: sample("step", mesh=mesh))()
    assert_same(inside, expected)
    assert len(inside.devices) == 4

    def mean(key):
        kernel = jaxmc.random_walk(normal, 1.0)
        return jaxmc.sample(key, kernel, 0.0, chains=8, steps=5, observe={"x": itself}).mean["x"]

    keys = jax.random.split(key, 8)
    np.testing.assert_allclose(jax.pmap(mean)(keys), jax.vmap(mean)(keys), 1e-5)


def test_arrays_on_an_explicit_mesh(key):
    mesh = jax.make_mesh((4,), ("a",), axis_types=(jax.sharding.AxisType.Explicit,))

    def run(numbers):
        kernel = jaxmc.from_step(jax.tree_util.Partial(lambda n, _, x: x + n.sum(), numbers))
        return jaxmc.sample(key, kernel, starts=numbers, steps=3, keep=True)

    expected = run(np.arange(8))
    divided = jax.device_put(np.arange(8), jax.NamedSharding(mesh, jax.P("a")))
    assert_same(run(divided), expected)
    with jax.set_mesh(mesh):
        found = run(jnp.arange(8))
    assert_same(found, expected)


@pytree
class Spread(Kernel):
    shifts: jax.Array  # one for each chain

    def init(self, positions):
        return positions + self.shifts

    def step(self, noise, state):
        return state + self.shifts, {}


def test_a_kernel_for_one_number_of_chains(key):
    run = jaxmc.sample(key, Spread(jnp.arange(16)), 0, chains=16, steps=2)
    np.testing.assert_array_equal(run.final, 3 * np.arange(16))
    assert len(run.devices) == 8


def test_a_fault_names_its_chain(key):
    kernel = jaxmc.from_step(lambda _, x: jnp.sqrt(x))
    starts = np.where(np.arange(UNEVEN) == 299, -1.0, 1.0)
    with pytest.raises(ValueError, match=r"NaN in chain 299$"):
        jaxmc.sample(key, kernel, starts=starts)


def test_memory_is_counted_for_each_device(monkeypatch):
    monkeypatch.setattr(memory, "free_on_device", lambda _: 2**21)
    with pytest.raises(MemoryError, match="more devices"):
        sample("own", chains=2**20, steps=1, burn_in=0, mesh=first(1))
    assert sample("own", chains=2**20, steps=1, burn_in=0).chains == 2**20


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_divided_runs_lower_for_accelerators(key, platform):
    def work(key, spins):
        options = {"chains": UNEVEN, "burn_in": 9, "mesh": jax.devices()}
        walk = jaxmc.sample(key, jaxmc.random_walk(normal), [0.0, 0.0], **options)
        return jaxmc.sample(key, spins, observe=ENERGY, **options).mean, walk.final

    exported = jax.export.export(jax.jit(work), platforms=[platform])(
        key, ising.heat_bath(MODEL, 1)
    )
    assert exported.nr_devices == 8
    assert "callback" not in exported.mlir_module()


@pytree
class Keyed(Kernel):
    """Its state has JAX keys, and a type that NumPy lacks."""

    def init(self, positions):
        keys = jax.random.split(jax.random.key(1), len(positions))
        return positions.astype(jnp.bfloat16), keys

    def positions(self, state):
        return state[0]

    def step(self, noise, state):
        keys = jax.vmap(jax.random.fold_in)(state[1], noise.bits(jnp.arange(len(state[0])))[0])
        return (state[0] + jax.vmap(jax.random.bernoulli)(keys).astype(jnp.bfloat16), keys), {}


@pytest.mark.parametrize("chains", [16, 21])
def test_unusual_states_are_divided_and_saved(key, path, chains):
    def run(steps, count, **options):
        return jaxmc.sample(
            key, Keyed(), 0.0, chains=chains, steps=steps, mesh=first(count), **options
        )

    unbroken = run(12, 1)
    assert_same(run(5, 8).extend(7), unbroken)
    for steps, count in (3, 8), (6, 1), (9, 2):
        run(steps, count, checkpoint=path)
    assert_same(run(12, 8, checkpoint=path), unbroken)


def test_sums_in_parts_and_stacked_runs(monkeypatch):
    monkeypatch.setattr("jaxmc.core.request._MOST_SUMMED", 4)
    run = sample("step", chains=UNEVEN)
    assert_same(run, sample("step", chains=UNEVEN, mesh=first(1)))
    with pytest.raises(ValueError, match="before stacking"):
        _ = jax.tree.map(lambda *x: jnp.stack(x), run, run).final
