import json
import os
import subprocess
import sys

import jax
import pytest
from matplotlib import image

import jaxmc
from jaxmc import ising


@pytest.mark.quick
def test_the_main_job_in_a_fresh_process():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}  # which has no blocks
    done = subprocess.run(
        [sys.executable, "-m", "jaxmc", "mix", "ising"],
        capture_output=True,
        env=environment,
        check=True,
    )
    assert b"32x32 torus, beta = 0.4" in done.stdout
    assert b"sweeps (95% confidence)" in done.stdout.splitlines()[-1]


def test_every_option_reaches_the_library(command):
    status, out, err = command(
        "mix ising --size 3 --dim 3 --temperature 4 --field -0.5 --chains 1e3 --eps 0.1 "
        "--confidence 0.99 --max-steps 20 --seed 7 --json"
    )
    kernel = ising.heat_bath(ising.lattice((3, 3, 3), field=-0.5), 0.25)
    mix = jaxmc.mixing(
        jax.random.key(7), kernel, chains=1000, eps=0.1, confidence=0.99, max_steps=20
    )
    assert (status, err) == (0, "")
    settings = {"shape": [3, 3, 3], "dim": 3, "beta": 0.25, "field": -0.5, "seed": 7}
    assert json.loads(out) == settings | {"kernel": "heat-bath", "unit": "sweeps"} | mix.to_dict()


def test_the_defaults_are_the_librarys(command):
    printed = json.loads(command("mix ising --size 2 --json")[1])
    mix = jaxmc.mixing(jax.random.key(0), ising.heat_bath(ising.lattice((2, 2)), 0.4))
    assert printed == printed | mix.to_dict()


def test_glauber_dynamics_on_a_graph_counts_single_sites(command, tmp_path):
    (path := tmp_path / "g.txt").write_text("a b -1\nb c -1\nc d -1\n")
    line = "mix ising --kernel glauber --beta 0.8 --confidence 0.999999 --graph"
    printed = json.loads(command(line, path, "--json")[1])
    model = ising.graph([(0, 1), (1, 2), (2, 3)], -1.0)
    low, high = printed["t_mix"]
    assert low <= ising.gibbs_chain(model, 0.8, "random").mixing_time() <= high
    assert (printed["start"], printed["max_steps"]) == ("worst case", 40_000)
    assert "site updates" in command(line, path)[1].splitlines()[-1]


def test_bounds_for_one_start_say_so(command):
    assert "from all down only" in command("mix ising --size 2 --start down")[1]


def test_no_upper_end(command):
    status, out, _ = command("mix ising --size 16 --beta 0.6 --max-steps 1500")
    assert status == 0
    assert "t_mix > 1,500 sweeps" in out
    assert "pairs had not met" in out


@pytest.mark.parametrize(
    "options", ["--beta 0", "--chains 1", "--eps 0.999", "--max-steps 1", "--size 1"]
)
def test_edge_cases_print_and_plot(command, tmp_path, options):
    status, out, _ = command(f"mix ising --size 4 {options} --plot", tmp_path / "band.PNG")
    assert status == 0
    assert "t_mix" in out.splitlines()[-1] or "No upper end" in out
    assert image.imread(tmp_path / "band.PNG", "png").std() > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--beta nan", "beta must be finite"),
        ("--beta 0.4 --temperature 2", "not both"),
        ("--temperature 0", "--temperature must be above 0"),
        ("--temperature nan", "--temperature must be above 0"),
        ("--chains 0", "chains must be at least 1"),
        ("--chains 2.5", "not a whole number"),
        ("--max-steps many", "--max-steps"),
        ("--size 0", "--size must be at least 1"),
        ("--size big", "--size"),
        ("--size 100000", "number of sites"),
        ("--dim 1000000000", "--dim must be at most"),
        ("--size 512 --chains 1000000000", "GiB"),
        ("--confidence 95", "between 0 and 1"),
        ("--seed -1", "--seed must be at least 0"),
        ("--kernel wolf", "--kernel"),
        ("--size 8,16", "one size"),
        ("--bita 1", "--bita"),
        ("--plot band.txt", ".png"),
        ("--plot no/such/band.png", "no folder"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, options, cause):
    status, out, err = command(f"mix ising --json {options}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_help_and_version(command):
    assert command("--version") == (0, f"jaxmc {jaxmc.__version__}\n", "")
    assert "mix" in command("")[1]
    assert "jaxmc mix ising" in command("mix")[2]


def test_help_does_not_load_the_heavy_libraries():
    arguments = [sys.executable, "-X", "importtime", "-m", "jaxmc", "mix", "ising", "--help"]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"jax", "numpy", "scipy", "matplotlib"}
