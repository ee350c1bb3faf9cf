import json
import signal

import jax
import numpy as np
import pandas
import pytest
from matplotlib import image

from jaxmc import ising
from jaxmc.ising.studies.study import Study
from tests.ising.studies.truth import assert_covers

SMALL = "ising --size 4 --steps 64"


def test_the_table_and_every_file(command, tmp_path):
    csv, plot, snapshots = (tmp_path / name for name in ("a.csv", "a.png", "spins.png"))
    files = "--csv", csv, "--plot", plot, "--snapshots", snapshots
    status, out, err = command(f"{SMALL} -T 1.5:3.5:2,tc", *files)
    frame = pandas.read_csv(csv)
    assert (status, err) == (0, "")
    assert "Wolff (6 sweeps a step), 256 chains" in out
    assert frame.temperature.tolist() == pytest.approx([1.5, 3.5, ising.critical_temperature()])
    assert str(ising.Estimate(frame.binder[2], frame.binder_stderr[2])) in out
    exact = ising.enumeration(ising.lattice((4, 4)), frame.beta.to_numpy())
    for name in "energy", "specific_heat", "susceptibility", "binder":
        assert_covers((frame[name], frame[f"{name}_stderr"]), getattr(exact, name), tightness=0.1)
    assert all(image.imread(path).std() > 0 for path in (plot, snapshots))


def test_a_narrow_terminal_gets_every_cell(command, monkeypatch):
    def table(columns):
        monkeypatch.setenv("COLUMNS", str(columns))
        return command(f"{SMALL} -T 2,3")[1]

    wide, narrow = table(200), table(50)
    assert max(map(len, narrow.splitlines())) <= 50 < max(map(len, wide.splitlines()))
    assert set(narrow.split()) == set(wide.split())


def test_json_is_the_librarys_result(command):
    line = f"{SMALL} --beta 0,0.3 -J 0.5 --field 0.25 --burn-in 96 --seed 7 --json"
    model = ising.lattice((4, 4), 0.5, 0.25)
    found = ising.scan(jax.random.key(7), model, betas=[0, 0.3], steps=64, burn_in=96)
    settings = {"coupling": 0.5, "field": 0.25, "seed": 7, "complete": True}
    assert json.loads(command(line)[1]) == settings | found.to_dict()


def test_an_interrupt_keeps_the_points_that_are_done(command, monkeypatch, tmp_path):
    points = Study.points

    def interrupted(study, noise, rungs):
        if rungs[0][1] == 0.2:
            signal.raise_signal(signal.SIGINT)
        return points(study, noise, rungs)

    monkeypatch.setattr(Study, "points", interrupted)
    status, out, err = command(f"{SMALL} --beta 0.1,0.2,0.3 --json --csv", tmp_path / "a.csv")
    assert (status, err) == (130, "jaxmc: interrupted after 1 of 3 points\n")
    assert not json.loads(out)["complete"]
    assert pandas.read_csv(tmp_path / "a.csv").beta.tolist() == [0.1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--size 4,2x3", lambda: [ising.lattice((4, 4)), ising.lattice((2, 3))]),
        (
            "-L 3 --lattice cubic --boundary open",
            lambda: [ising.lattice((3, 3, 3), periodic=False)],
        ),
        ("-L 5 --lattice curie-weiss -J 2", lambda: [ising.curie_weiss(5, 2)]),
        (
            "-L 3 --lattice honeycomb --j2 0.5 --j3 -0.25 --boundary down",
            lambda: [
                ising.lattice(
                    (3, 3), periodic=False, kind="honeycomb", second=0.5, third=-0.25, boundary=-1
                )
            ],
        ),
        ("-L 3 --kernel houdayer", lambda: [ising.lattice((3, 3)).replace(replicas=2)]),
        ("--graph g.txt -J 2", lambda: [ising.graph([(0, 1), (1, 2)], [1, -3])]),
        (
            "-L 3 --glass gaussian --samples 5",
            lambda: [
                ising.spin_glass(
                    jax.random.fold_in(jax.random.key(0), 9), ising.lattice((3, 3)), "gaussian", 5
                ).replace(replicas=2)
            ],
        ),
    ],
)
def test_options_build_the_model(command, monkeypatch, tmp_path, options, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.txt").write_text("a b 0.5\nb c -1.5\n")
    seen = []
    monkeypatch.setattr(ising, "scan", lambda _, models, **__: seen.extend(models))
    command(f"ising {options}")
    for found, model in zip(seen, expected(), strict=True):
        assert str(found) == str(model)
        for name in "edges", "weights", "fields":
            np.testing.assert_array_equal(getattr(found, name), getattr(model, name))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-T 2 --beta 1", "not both"),
        ("-T 2,0", "above 0"),
        ("-T 1:2", "first:last:count"),
        ("-T 1:2:0.1", "whole count"),
        ("-T nan", "--temperature takes"),
        ("-T tc --field 1", "no known critical"),
        ("--beta -1", "0 or more"),
        ("--size 8,,4", "--size must be"),
        ("--size 4x4x4 --lattice triangular", "2 sides"),
        ("--samples 8", "needs --glass"),
        ("--graph g.txt --size 4", "--size doesn't apply"),
        ("--graph g.txt --boundary open", "--boundary doesn't apply"),
        ("--graph g.txt --csv g.txt", "overwrite"),
        ("--graph none.txt", "none.txt"),
        ("--graph g.txt --snapshots s.png", "only a lattice"),
        ("--lattice curie-weiss --kernel wolff", "cluster kernels"),
        ("--chains 1", "at least 16"),
        ("--csv no/such/a.csv", "no folder"),
        ("--snapshots s.txt", "--snapshots needs"),
        ("--plot a.png --snapshots ./a.png", "same file"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, monkeypatch, tmp_path, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.txt").write_text("a b\nb c\n")
    status, out, err = command(f"ising {options}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
