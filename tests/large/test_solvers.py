"""Anneals and volumes in files, and in two processes."""

from pathlib import Path

import numpy as np
import pytest

import jaxmc
from jaxmc import optimize
from jaxmc.core import memory
from tests.large import solvers
from tests.large.cases import free_port, succeed
from tests.large.solvers import EDGES, annealed, assert_right, assert_same, solved

HERE = Path(__file__).parent


@pytest.mark.parametrize("kind", ["annealed", "solved", "volume"])
def test_a_file_of_format_1_opens_and_is_saved_again(kind, path):
    result = jaxmc.load(HERE / f"format1_{kind}.npz")
    assert result.devices == ("cpu:0", "cpu:1")
    assert "on 2 devices (cpu:0, cpu:1)" in repr(result)
    if kind == "annealed":
        assert result.positions.shape == (40, 6, 6)
        np.testing.assert_array_equal(result.solution, result.positions[result.energies.argmin()])
    elif kind == "solved":
        assert result.solution[EDGES].any(axis=1).all()
        assert result.value == len(result.members) == result.rounds[0].value
    else:
        assert_right(result)
        assert result.phases[-1].log_mass == result.log_volume
    result.save(path)
    assert_same(jaxmc.load(path), result)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["annealed", "solved", "volume"])
def test_a_loaded_result_is_the_original(kind, path):
    result = getattr(solvers, kind)()
    result.save(path)
    assert_same(loaded := jaxmc.load(path), result)
    assert (repr(loaded), loaded.to_dict()["devices"]) == (repr(result), ["cpu:0"])


@pytest.mark.slow
def test_the_solution_is_saved_if_the_positions_do_not_fit(path, monkeypatch):
    result = annealed()
    monkeypatch.setattr(memory, "free_on_device", lambda _: 0)
    result.save(path)
    np.testing.assert_array_equal(jaxmc.load(path).solution, result.solution)
    with pytest.raises(MemoryError, match="only solution"):
        _ = jaxmc.load(path).positions


def test_with_nothing_to_run_a_mesh_is_still_checked(key, path):
    point = jaxmc.volume.Polytope([[1], [-1]], [0, 0])
    for call, given in (optimize.vertex_cover, [(0, 1)]), (jaxmc.volume.estimate, point):
        with pytest.raises(TypeError, match="mesh must be"):
            call(key, given, mesh="all")
        call(key, given).save(path)
        assert jaxmc.load(path).devices == ()


@pytest.mark.slow
def test_two_processes_give_what_one_does(launch, tmp_path):
    port = free_port()
    processes = [launch(1, "tests.large.solvers", tmp_path, port, i) for i in (0, 1)]
    expected = {"annealed": annealed(), "solved": solved()}
    succeed(*processes)
    for kind, result in expected.items():
        assert_same(jaxmc.load(tmp_path / f"{kind}.npz"), result)
    assert_right(found := jaxmc.load(tmp_path / "volume.npz"))
    assert len(found.devices) == 2
