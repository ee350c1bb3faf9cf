"""Checkpoints and results as files: what is refused, and that nothing is lost."""

import dataclasses
import errno
import json
import os
import shutil
import zipfile
from collections import OrderedDict
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.tree_util import Partial

import jaxmc
from jaxmc import ising
from jaxmc.core import Kernel, Observer, pytree
from jaxmc.core.runner import Runner
from jaxmc.core.storage.fingerprint import Digest
from jaxmc.host import memory
from tests.large.cases import ENERGY, MODEL, Point, assert_same, mixing, sample

STORED = Path(__file__).parent / "format1.npz"


def refused(path, match, call, error=ValueError):
    before = path.read_bytes()
    with pytest.raises(error, match=match):
        call()
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.quick
def test_format_1_opens_and_resumes(path):
    """Never write this file again: it stands for those that users have."""
    stored, options = jaxmc.load(STORED), {"chains": 40, "keep": True}
    assert (stored.chains, stored.steps, stored.burn_in, stored.thin) == (40, 20, 21, 3)
    assert stored.trace["e"].shape == (40, 6)
    np.testing.assert_allclose(stored.mean["e"], stored.trace["e"].mean(), 1e-6)
    fresh = sample("heat-bath", steps=20, **options)
    # Releases of XLA round the division by the number of draws differently.
    np.testing.assert_array_max_ulp(stored.chain_mean["e"], np.asarray(fresh.chain_mean["e"]), 1)
    assert_same(dataclasses.replace(stored, chain_mean=fresh.chain_mean), fresh)
    shutil.copy(STORED, path)
    assert_same(sample("heat-bath", checkpoint=path, **options), sample("heat-bath", **options))


def test_results_come_back_whole(path):
    for result in sample("heat-bath", keep=True), mixing("monotone"):
        result.save(path)
        assert_same(loaded := jaxmc.load(path), result)
        assert repr(loaded) == repr(result)
    assert json.dumps(loaded.to_dict()) == json.dumps(result.to_dict())
    with np.load(path, allow_pickle=False) as arrays:
        np.testing.assert_array_equal(arrays["result/upper"], result.upper)


def test_odd_names_and_types_are_saved(key, path):
    observe = {"a/b": lambda x: x.a.astype(jnp.bfloat16), np.str_("a_b"): lambda x: {3: x.z * 1j}}
    kernel = jaxmc.from_step(lambda _, x: Point(x.z + 1, x.a))
    run = jaxmc.sample(key, kernel, Point(0.0, 2.0), chains=1, steps=2, observe=observe, keep=True)
    run.save(path)
    loaded = jaxmc.load(path)
    assert loaded.final == {"z": [2.0], "a": [2.0]}
    assert loaded.trace["a/b"].dtype == jnp.bfloat16
    assert loaded.trace["a/b"].tolist() == [[2, 2]]
    assert loaded.trace["a_b"][3].tolist() == [[1j, 2j]]
    assert np.isnan(loaded.stderr["a/b"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"key": jax.random.key(8)}, "the key differs"),
        ({"kernel": ising.heat_bath(MODEL, 0.41)}, "the kernel differs"),
        ({"kernel": ising.metropolis(MODEL, 0.4)}, "the kernel differs"),
        ({"start": "up"}, "the start differs"),
        ({"chains": 101}, "chains was 100, and is now 101"),
        ({"burn_in": 1}, "burn_in was 0, and is now 1"),
        ({"thin": 2}, "thin was 1"),
        ({"keep": True}, "keep was False"),
        ({"observe": {"e": ising.magnetization}}, "observe differs"),
        ({"observe": {"E": ising.energy}}, "list of observables"),
    ],
)
def test_other_settings_are_refused(change, cause, key, path):
    kernel = ising.heat_bath(MODEL, 0.4)
    call = {"key": key, "kernel": kernel, "chains": 100, "observe": ENERGY, "checkpoint": path}
    jaxmc.sample(**call)
    refused(path, cause, lambda: jaxmc.sample(**call | change))


def test_a_users_code_counts_by_what_it_computes(key, tmp_path):
    def walk(mean, data=(1.0, 2.0)):
        def inner(x):
            return jax.lax.cond(x > 50, lambda: x * mean, lambda: np.array(data).sum() * x**2)

        return {"kernel": jaxmc.random_walk(lambda x: -jax.jit(inner)(x), 1.0)}

    def own(shift):
        @pytree
        class Shift(Kernel):
            def step(self, noise, state):
                return state + shift, {}

        return {"kernel": Shift()}

    def observer(shift):
        return walk(0) | {"observe": {"x": Observer.of(lambda k, s: k.positions(s) + shift)}}

    def bound(shift):
        return {"kernel": jaxmc.from_step(Partial(lambda s, _, x: x + s, shift))}

    for i, build in enumerate([walk, lambda x: walk(0, (1.0, x)), own, observer, bound]):
        (folder := tmp_path / str(i)).mkdir()
        path = folder / "run.npz"

        def call(value, build=build, path=path):
            return jaxmc.sample(key, start=0.0, chains=2, steps=2, checkpoint=path, **build(value))

        assert_same(call(1.0), call(1.0))
        refused(path, "differs", lambda: call(1.5))


def on_host(scale):
    def shifted(x):
        return np.float32(scale) + x

    return lambda x: jax.pure_callback(shifted, x, x, vmap_method="expand_dims")


@pytest.mark.parametrize(
    "function",
    [
        lambda i: lambda x: x + jax.lax.slice(x, (np.int64(i),), (np.int64(i + 1),)),
        lambda i: lambda x: x.at[x.astype(int)].get(mode=["clip", "promise_in_bounds"][i]),
        lambda i: lambda x: x * jnp.dot(x, x, precision=["default", "highest"][i]),
        on_host,
    ],
)
def test_every_detail_of_an_operation_counts(function):
    programs = [jax.make_jaxpr(function(i))(np.ones(2, np.float32)) for i in (0, 0, 1)]
    first, same, other = (Digest().program(program).text() for program in programs)
    assert first == same != other


def test_the_order_of_entries_counts_where_jax_keeps_it():
    pairs = [("a", 0), ("b", 1)]
    for kind, count in (dict, 1), (OrderedDict, 2):
        assert len({Digest().add(kind(each)).text() for each in (pairs, pairs[::-1])}) == count


def test_a_failed_call_leaves_nothing_in_the_way(key, tmp_path, path):
    kernel = jaxmc.from_step(lambda _, x: jnp.sqrt(x))
    options = {"chains": 2, "steps": 2, "checkpoint": path, "keep": tmp_path}
    with pytest.raises(ValueError, match="NaN"):
        jaxmc.sample(key, kernel, -1.0, **options)
    assert not list(tmp_path.iterdir())
    assert jaxmc.sample(key, kernel, 16.0, **options).final.tolist() == [2, 2]


def test_a_study_refuses_other_settings(path):
    mixing("monotone", checkpoint=path)
    refused(path, "eps was 0.25", lambda: mixing("monotone", checkpoint=path, eps=0.1))
    refused(path, "worst case", lambda: mixing("monotone", checkpoint=path, start="up"))
    refused(path, "holds a Mixing", lambda: sample("heat-bath", checkpoint=path))


def test_damage_anywhere_is_refused_or_harmless(path):
    run = sample("heat-bath", checkpoint=path)
    content, rng, found = path.read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(len(content), size=300):
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :])
        try:
            assert_same(jaxmc.load(path), run)  # a date, say, is not checked
        except ValueError as error:
            assert "damaged" in str(error)  # noqa: PT017
            found += 1
    assert found > 200
    middle = len(content) // 2
    for wrong in b"", b"x,y\n1,2\n", content[:-1], content[:middle] + bytes(len(content) - middle):
        path.write_bytes(wrong)
        refused(path, "damaged", lambda: sample("heat-bath", checkpoint=path))
    np.savez(path, x=np.ones(3))
    refused(path, "isn't a jaxmc", lambda: sample("heat-bath", checkpoint=path))


def test_a_newer_format_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("jaxmc.json", json.dumps({"format": 2, "written_by": "jaxmc 9"}))
    refused(path, "jaxmc 9: upgrade", lambda: jaxmc.load(path))


def test_a_bad_path_is_found_before_any_step(tmp_path, monkeypatch):
    monkeypatch.setattr(Runner, "_take", None)
    (tmp_path / "file").touch()
    for wrong in tmp_path, tmp_path / "no" / "run.npz", tmp_path / "file" / "run.npz":
        with pytest.raises(OSError, match="can't write"):
            sample("adapting", checkpoint=wrong)
    with pytest.raises(OSError, match="is a file"):
        sample("adapting", keep=tmp_path / "file")
    with pytest.raises(TypeError, match="must be a path"):
        sample("adapting", checkpoint=True)
    with pytest.raises(ValueError, match="needs a checkpoint"):
        sample("adapting", checkpoint_every=5)
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)  # root can write anywhere
        with pytest.raises(PermissionError, match="read-only"):
            sample("adapting", checkpoint=tmp_path / "run.npz")
    usage = shutil.disk_usage(tmp_path)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OSError, match="another disk"):
        sample("adapting", checkpoint=tmp_path / "run.npz")


def test_a_full_disk_loses_nothing(path, monkeypatch):
    short = sample("heat-bath", steps=20, checkpoint=path)
    before = path.read_bytes()

    def full(file, array, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.warns(RuntimeWarning, match="last one stands.*No space") as caught:
        run = sample("heat-bath", checkpoint=path, checkpoint_every=0)
    assert caught[0].filename.endswith("cases.py")
    assert_same(run, sample("heat-bath"))
    assert path.read_bytes() == before
    refused(path, "No space", lambda: run.save(path), OSError)
    assert_same(jaxmc.load(path), short)


def test_another_runs_file_is_not_replaced(path, monkeypatch):
    take = Runner._take

    def rival(self, count):
        path.write_text("theirs")
        take(self, count)

    monkeypatch.setattr(Runner, "_take", rival)
    with pytest.warns(RuntimeWarning, match="another program"):
        sample("heat-bath", checkpoint=path)
    assert path.read_text() == "theirs"


def test_a_touched_file_is_still_written(path, monkeypatch):
    take = Runner._take
    monkeypatch.setattr(Runner, "_take", lambda *args: (os.utime(path, (1, 1)), take(*args)))
    run = sample("heat-bath", checkpoint=path)
    assert_same(jaxmc.load(path), run)


def test_a_schedulers_memory_limit_counts(tmp_path, monkeypatch, request):
    job, step = tmp_path / "job", tmp_path / "job" / "step"
    step.mkdir(parents=True)
    (tmp_path / "membership").write_text("0::/job/step\n")
    (step / "memory.max").write_text("max\n")
    files = {"max": 2**28, "current": 2**27, "stat": "active_file 5\ninactive_file 7"}
    for name, text in files.items():
        (job / f"memory.{name}").write_text(f"{text}\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    memory._limited_groups.cache_clear()
    request.addfinalizer(memory._limited_groups.cache_clear)
    assert memory.free_on_host() == 2**27 + 12
    with pytest.raises(MemoryError, match=r"about 0.3 GiB .* 0.1 GiB is free: use fewer chains"):
        sample("own", chains=2**26 + 2**24)
    with pytest.raises(MemoryError, match="keep=FOLDER"):
        sample("own", keep=True, steps=10**7)
