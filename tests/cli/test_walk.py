import json

import jax
import pytest
from matplotlib import image

import jaxmc
from jaxmc import walks


def test_simulated_beside_exact(command, tmp_path):
    status, out, err = command("walk --plot", tmp_path / "returns.png")
    assert (status, err) == (0, "")
    assert "0.33146588" in next(
        line for line in out.splitlines() if line.startswith("  step 1,000")
    )
    assert "0.34053733" in next(line for line in out.splitlines() if line.startswith("  ever"))
    assert "no estimate, since it is infinite" in out
    assert image.imread(tmp_path / "returns.png").std() > 0


def test_every_option_reaches_the_library(command):
    out = command(
        "walk --dim 2 --moves diagonal --steps 1e2 --chains 50 --stay 0.25 --drift 0.1,-0.2 "
        "--displacement --confidence 0.9 --seed 7 --json"
    )[1]
    key, walk = jax.random.key(7), walks.lattice(2, "diagonal", stay=0.25, drift=[0.1, -0.2])
    options, printed = {"chains": 50, "steps": 100, "confidence": 0.9}, json.loads(out)
    found = walks.returns(key, walk, **options)
    assert printed == printed | found.to_dict()
    assert printed["displacement"] == walks.displacement(key, walk, **options).to_dict()
    assert printed["curve"]["exact"][-1] == found.exact_by(100)


def test_mix(command):
    line, walk = "cycle --size 9 --stay 0.25", walks.torus(9, stay=0.25)
    options = "--chains 200 --eps 0.2 --confidence 0.9 --max-steps 500 --seed 3"
    printed = json.loads(command(f"mix {line} {options} --json")[1])
    mix = jaxmc.mixing(jax.random.key(3), walk, chains=200, eps=0.2, confidence=0.9, max_steps=500)
    assert printed == printed | mix.to_dict()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("walk --dim 0", "--dim must be at least 1"),
        ("walk --moves knight", "--moves"),
        ("walk --steps 0", "steps must be at least 1"),
        ("walk --steps 1e12", "steps must be at most"),
        ("walk --chains 1e9 --dim 100", "GiB"),
        ("walk --stay 1", "stay must be below 1"),
        ("walk --drift up", "--drift must be a number"),
        ("walk --drift 0.1,0.2", "each of 3 axes"),
        ("walk --torus 1", "--torus must be at least 2"),
        ("walk --torus 4 --box 4", "not both"),
        ("walk --plot returns.txt", ".png"),
        ("mix cycle --stay 0", "periodic, with period 2"),
        ("mix hypercube --stay 0", "periodic, with period 2"),
        ("mix torus --moves diagonal", "reducible, even when lazy"),
        ("mix torus --dim 1000000000", "--dim must be at most"),
        ("mix cycle --size 1", "--size must be at least 2"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, line, cause):
    status, out, err = command(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
