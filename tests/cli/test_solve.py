import dataclasses
import json

import pytest

from jaxmc import optimize

# Two and three vertices, each joined to all of the others: no leaf, so it must be annealed.
GRAPH = "source,target\n" + "".join(
    f"{u},{v}\n" for u in ("bob", "van Dyk") for v in ("ann", "cy", "\x1b[1me")
)


@pytest.fixture
def file(tmp_path):
    def save(text):
        (tmp_path / "data.txt").write_text(text)
        return tmp_path / "data.txt"

    return save


def test_a_cover_in_the_files_own_labels(command, file):
    status, out, err = command("solve vertex-cover", file(GRAPH))
    assert (status, err) == (0, "")
    assert '  bob "van Dyk"\n' in out
    assert "Vertices in the cover: 2 (not proven optimal)" in out
    assert "  \\x1b[1me ann cy\n" in command("solve independent-set --seconds 0.05", file(GRAPH))[1]


@pytest.mark.parametrize(
    ("line", "text", "value", "solution"),
    [
        ("independent-set --target 3", "p edge 5 4\ne 1 2\ne 2 3\ne 3 4\ne 4 5\n", 3, [1, 3, 5]),
        ("vertex-cover", "7 7\n7 9\n", 1, [7]),
        ("clique", "10 20\n20 30\n30 10\n30 40\n", 3, [10, 20, 30]),
        ("max-cut --sweeps 1e2 --chains 32", "4 3\n1 2 1\n2 3 1\n1 3 -1\n", 2, [2]),
        ("qubo", "p qubo 0 3 2 0\n0 0 1\n2 2 -0.5\n", -0.5, [2]),
        ("qubo --problem 1", "1\n3 2\n1 1 4\n3 3 -2\n", 4, [1]),
        ("qubo --minimize", "1\n3 2\n1 1 4\n3 3 -2\n", -2, [3]),
    ],
)
def test_json(command, file, line, text, value, solution):
    status, out, _ = command(f"solve {line} --seed 3 --json", file(text))
    content = json.loads(out)
    assert (status, content["value"], content["solution"]) == (0, value, solution)
    assert (content["seed"], content["interrupted"]) == (3, False)


def test_an_interrupted_run_prints_its_answer(command, file, monkeypatch):
    solve = optimize.vertex_cover
    monkeypatch.setattr(
        optimize,
        "vertex_cover",
        lambda *args, **options: dataclasses.replace(
            solve(*args, **options), stopped="interrupted"
        ),
    )
    status, out, _ = command("solve vertex-cover --json", file(GRAPH))
    assert (status, json.loads(out)["solution"]) == (130, ["bob", "van Dyk"])


def test_a_wrong_answer_is_never_printed(command, file, monkeypatch):
    monkeypatch.setattr(optimize, "clique", optimize.independent_set)
    with pytest.raises(RuntimeError, match="fails its check"):
        command("solve clique", file(GRAPH))


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("clique", "p edge 3 3\ne 1 2\n", "cut short"),
        ("vertex-cover", "1 2 0\n2 3 1\n", "weight 0"),
        ("max-cut --seconds -1", GRAPH, "seconds must be above 0"),
        ("qubo", "2 2\n1 1 -1\n1 2 4\n", "kind 'symmetric'"),
    ],
)
def test_bad_input(command, file, line, text, message):
    status, out, err = command(f"solve {line}", file(text))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
