"""`jaxmc chain`, and `jaxmc mix` on a file."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse

from jaxmc import plot
from tests.finite.chains import assert_close, cycle, random_chain

WEATHER = ",rain,sun,snow\nrain,1/2,1/4,1/4\nsun,.5,0,.5\nsnow,.25,.25,.5\n"
TWO_LAWS = ",10,20,30,40\n10,0,.25,0,.75\n20,0,0,1,0\n30,0,1,0,0\n40,0,0,0,1\n"


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "chain.csv").write_text(text, encoding="utf-8")
        return tmp_path / "chain.csv"

    return write


def test_the_report(command, file):
    status, out, _ = command("chain --start sun --steps 2 --target snow", file(WEATHER))
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert (status, lines[0]) == (0, "3 states, irreducible, aperiodic")
    assert "state stationary mean return after 2 steps reaches target steps to target" in lines
    assert "sun 0.2 5 0.25 1 2.66667" in lines
    assert "Spectral gap 0.75" in lines


def test_json(command, file):
    found = json.loads(command("chain --json --start rain=1/3,sun=2/3 --steps 1", file(WEATHER))[1])
    assert_close(found["stationary"], [0.4, 0.2, 0.4])
    assert_close(found["law"], [1 / 2, 1 / 12, 5 / 12])
    assert (found["mixing_time"], found["mixing_bounds"]) == (1, [1, None])


def test_states_and_chances_are_typed_as_in_a_file(command, file):
    out = command("chain --json --brief --start 20.0=25%,40=3/4 --steps 1", file(TWO_LAWS))[1]
    assert json.loads(out)["law"] == [0, 0, 0.25, 0.75]


def test_the_usage_of_mix_names_the_file_once(command, file):
    usage = command("mix", file(WEATHER), "--help")[1].partition("Steps until")[0]
    assert usage.count("FILE") == 1


def test_a_reducible_chain_shows_every_law(command, file):
    found = json.loads(command("chain --json --start 10 --steps 1e9", file(TWO_LAWS))[1])
    assert found["closed_classes"] == [[20, 30], [40]]
    assert (found["stationary_laws"], found["periods"]) == ([[0.5, 0.5], [1]], [2, 1])
    assert (found["law"], found["limit"]) == ([0, 0, 0.25, 0.75], [0, 0.125, 0.125, 0.75])
    assert "Closed class, period 2: 20, 30" in command("chain", file(TWO_LAWS))[1]


def test_a_large_chain_says_what_was_left_out(command, tmp_path):
    sparse.save_npz(tmp_path / "ring.npz", cycle(6000).matrix)
    status, out, _ = command("chain", tmp_path / "ring.npz")
    assert status == 0
    assert len(out.splitlines()) < 50
    assert "up to 5,000 states, not 6,000" in " ".join(out.split())


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("chain --steps 3", WEATHER, "--steps needs --start"),
        ("chain --start 0", WEATHER, "no state '0'; the states are 'rain', 'sun', 'snow'"),
        ("chain --start rain=x", WEATHER, "--start must be a state"),
        ("chain --start rain=1e999", WEATHER, "--start must be a state"),
        ("chain --start rain --steps -1", WEATHER, "at least 0"),
        ("chain --eps 2", WEATHER, "between 0 and 1"),
        ("chain", "0.5,0.2\n0.5,0.8\n", "transposed"),
        ("mix", TWO_LAWS, "2 closed classes"),
        ("mix", "0,1\n1,0\n", "add --averaged"),
    ],
)
def test_bad_input(command, file, line, text, message):
    status, out, err = command(line, file(text))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_mix_with_labels_that_stay_text(command, file, tmp_path):
    path = file(WEATHER.replace("sun", "$\\x$\x1b[2J"))
    status, out, _ = command("mix --eps 0.04", path, "--plot", tmp_path / "band.svg")
    assert (status, out.splitlines()[-1]) == (0, "Exactly, t_mix(0.04) = 3")
    options = "--plot", tmp_path / "a.png", "--plot-distance", tmp_path / "b.png"
    assert "\x1b" not in out + command("chain", path, *options)[1]
    assert {p.name for p in tmp_path.iterdir()} == {"chain.csv", "band.svg", "a.png", "b.png"}
    found = json.loads(command("mix --json --eps 0.04 --start snow", path)[1])
    assert found["t_mix"][0] <= found["mixing_time"] <= found["t_mix"][1]
    assert found["start"] == "state 'snow'"


@pytest.mark.parametrize("chain", [cycle(12), cycle(12, 0), random_chain(0, 5)])
def test_the_drawn_curve_is_exact_and_between_its_bounds(chain):
    times, drawn = plot.distance_curve(chain, Figure().subplots()).lines[0].get_data()
    averaged = chain.period > 1
    assert_close(drawn, chain.distance(times, averaged=averaged), 0, 1e-14)
    lower, upper = chain.distance_bounds(times, averaged=averaged)
    assert np.all((lower <= drawn + 1e-14) & (drawn <= upper + 1e-14))
    assert lower[0] == 0.5
    assert averaged or upper[-1] < 0.25
