import json

import numpy as np
import pytest

from jaxmc import formats
from jaxmc.finite.fitting import fit

DAYS = ["sun", "sun", "rain", "sun", "NA", "rain", "rain", "sun", "sun"]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*lines):
        (tmp_path / "data.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")

    write("day,sky", *(f"{day},{sky}" for day, sky in enumerate(DAYS)))
    return write


@pytest.mark.usefixtures("table")
def test_report_gives_counts_estimates_and_intervals(command):
    status, out, err = command("fit data.csv --column sky")
    assert (status, err) == (0, "")
    assert "6 transitions among 2 states" in out
    assert "rain -> sun 2 0.6667 [0.0943, 0.9916]" in " ".join(out.split())


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--prior 0.5 --confidence 0.8", {"prior": 0.5, "confidence": 0.8}),
        ("--reversible", {"reversible": True}),
    ],
)
def test_json_and_the_saved_matrix_match_the_library(command, tmp_path, flags, options):
    _, out, _ = command(f"fit data.csv --column sky --json --out p.csv --plot p.svg {flags}")
    content, expected = json.loads(out), fit([None if x == "NA" else x for x in DAYS], **options)
    for name in ("states", "counts", "matrix", "lower", "upper", "log_likelihood", *options):
        np.testing.assert_array_equal(content[name], getattr(expected, name))
    saved = formats.read_chain("p.csv")
    assert tuple(saved.states) == expected.states
    np.testing.assert_allclose(saved.matrix, expected.matrix, rtol=1e-15)
    assert "rain" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("lines", "flags"),
    [
        (["id,t1,t2,t3", "1,a,b,b", "2,b,a,"], "--rows"),
        (["a,b,b", "b,a,-"], "--rows --no-header --missing -"),
        (["who,t,x", "p,3,b", "q,2,a", "p,1,a", "q,1,b", "p,2,b"], "--id who --time t"),
    ],
)
def test_histories_come_in_rows_or_in_long_form(command, table, lines, flags):
    table(*lines)
    assert json.loads(command(f"fit data.csv --json {flags}")[1])["counts"] == [[0, 1], [1, 1]]


def test_an_unknown_row_is_reported_and_saved_only_as_told(command, table, tmp_path):
    table("x", *"abac")
    assert "never left: c" in command("fit data.csv --column x")[1]
    assert json.loads(command("fit data.csv --column x --json")[1])["matrix"][2] == [None] * 3
    status, out, err = command("fit data.csv --column x --out p.csv")
    assert (status, out, (tmp_path / "p.csv").exists()) == (2, "", False)
    assert "--unknown absorb" in err
    command("fit data.csv --column x --out p.csv --unknown absorb")
    assert formats.read_chain("p.csv").matrix[2].tolist() == [0, 0, 1]


def test_many_states_get_a_short_report_and_labels_stay_text(command, table):
    table("x", *map("s{}".format, range(3000)), *["[red]\x1b[2J", "s0"] * 3)
    status, out, _ = command("fit data.csv --column x")
    assert status == 0
    assert len(out.splitlines()) < 35
    assert r"[red]\x1b[2J -> s0" in out
    assert "at most 40 states" in command("fit data.csv --column x --plot p.png")[2]


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out ./data.csv", "would overwrite the data"),
        ("--out p.xlsx", "must end in .csv"),
        ("--plot p.txt", "--plot needs a name"),
        ("--prior 0", "prior must be positive"),
        ("--prior 1 --reversible", "not both"),
        ("--unknown drop", "--out and --plot"),
        ("--confidence 95", "between 0 and 1"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(command, tmp_path, flags, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = command(f"fit data.csv --column sky {flags}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}
