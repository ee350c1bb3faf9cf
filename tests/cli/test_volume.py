import json

import numpy as np
import pytest

from tests.exact import SIGMAS

SQUARE = "begin\n3 3 integer\n0 1 0\n0 0 1\n2 -1 0\n3 0 -1\nend\n"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "box.ine").write_text(SQUARE.replace("3 3", "4 3"))
    (tmp_path / "miscounted.ine").write_text(SQUARE)
    (tmp_path / "open.csv").write_text("1,0,1\n-1,0,0\n0,-1,0\n")
    (tmp_path / "flat.csv").write_text("=u,v,,b\n1,0,<=,1\n1,0,>=,0\n1,-1,=,0\n")


@pytest.mark.quick
def test_json_points_and_plot(command, tmp_path):
    status, out, err = command("volume box.ine --json --samples 1e3 --out p.npy --plot p.png")
    result, points = json.loads(out), np.load("p.npy")
    assert (status, err, result["samples"], points.shape) == (0, "", 1000, (1000, 2))
    assert abs(result["log_volume"] - np.log(6)) < SIGMAS * result["stderr"]
    assert np.all((points > 0) & (points < [2, 3]))
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(command("volume box.ine --json")[1])["volume"] == result["volume"]
    assert json.loads(command("volume box.ine --json --seed 1")[1])["volume"] != result["volume"]


def test_the_report(command):
    status, out, err = command("volume miscounted.ine --schedule balls --walk grid")
    assert status == 0
    assert all(text in out for text in ("4 inequalities", "radius", "95% confidence"))
    assert err.startswith("jaxmc: note: the header says 3 rows")


def test_points_of_a_flat_body_keep_their_names(command, tmp_path):
    assert "flat, with 1 dimension of 2" in command("volume flat.csv")[1]
    assert "Volume" not in command("volume flat.csv --points-only --samples 5 --out p.csv")[1]
    assert (tmp_path / "p.csv").read_text().splitlines()[0] == "'=u,v"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("open.csv", "unbounded"),
        ("nothing.ine", "No such file"),
        ("box.ine --samples 5", "together"),
        ("box.ine --samples 0 --out p.csv", "at least 1"),
        ("box.ine --samples 5 --out p.xlsx", "must end in"),
        ("box.ine --samples 5 --out no/p.csv", "no folder"),
        ("flat.csv --samples 5 --out flat.csv", "overwrite"),
        ("box.ine --points-only", "needs --samples"),
        ("box.ine --max-steps 5", "--max-steps = 5"),
        ("box.ine --rel-error 10", "between 0 and 1"),
    ],
)
def test_bad_input(command, line, message):
    status, out, err = command(f"volume {line}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
