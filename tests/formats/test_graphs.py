import gzip

import numpy as np
import pytest

from jaxmc.formats import read_graph, read_qubo

PAW = {(1, 2), (1, 3), (2, 3), (3, 4)}
LINES = "1 2\n1 3\n2 3\n3 4\n"
DIMACS = "e 1 2\ne 1 3\ne 2 3\ne 3 4\n"
MARKET = "%%MatrixMarket matrix coordinate real symmetric\n"
BACK = "e 2 1\ne 3 1\ne 3 2\ne 4 3\n"


def named(graph):
    pairs = [tuple(sorted(graph.labels[x] for x in edge)) for edge in graph.edges]
    assert len(set(pairs)) == len(pairs)
    return set(pairs) if graph.weights is None else dict(zip(pairs, graph.weights, strict=True))


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("c a, b; c\np edge 5 4\n" + DIMACS, 5),
        (("p col 5 4  \n" + DIMACS + 'c "end\n').replace("\n", "\r\n"), 5),
        ("p edge 4 8\n" + DIMACS + BACK, 4),
        ("p edge 4 4\n" + DIMACS + BACK, 4),
        ("p edge 4 4\nn 1 1\n" + DIMACS, 4),
        ("p td 6 4\n" + LINES, 6),
        ("4 4\n" + LINES, 4),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n% x\n5 5 4\n" + LINES, 5),
        ("# Nodes: 4 Edges: 4\n# FromNodeId\tToNodeId\n" + LINES.replace(" ", "\t"), 4),
        ("source,target\n" + LINES.replace(" ", ","), 4),
        (LINES.replace("\n", " {}\n"), 4),
        (LINES.replace("\n", " {}\n").replace(" ", "\t"), 4),
        ("% sym unweighted\n% 4 4 4\n" + LINES, 4),
        (LINES + "2 1\n1 2\n", 4),
    ],
)
def test_every_form_gives_the_same_graph(saved, text, size):
    graph = read_graph(saved(text))
    assert named(graph) == PAW
    assert list(graph.labels) == list(range(1, size + 1))


@pytest.mark.parametrize(
    "text",
    [
        "3 2 \n1 2 -1\n3 2 0.5\n",
        "3 2\n1 2 -1\n3 2 0.5\n2 1 -1\n2 3 0.5\n",
        "1 2 -1\n3 2 0.25\n3 2 0.25\n",
        "p edge 3 2\ne 1 2 -1\ne 2 3 .5\n",
        "1 2 {'weight': -1}\n2 3 {'weight': 0.5}\n",
        "1,2,{'weight': np.int64(-1)}\n2,3,{'weight': np.float64(0.5)}\n",
        "weight;u;v\n-1;1;2\n0,5;2;3\n",
    ],
)
def test_weights(saved, text):
    assert named(read_graph(saved(text))) == {(1, 2): -1, (2, 3): 0.5}


def test_labels_and_loops(saved):
    graph = read_graph(saved(gzip.compress(b"ann bob\nbob cy\ndee dee\n"), "friends.txt.gz"))
    assert named(graph) == {("ann", "bob"), ("bob", "cy")}
    assert [graph.labels[v] for v in graph.loops] == ["dee"]
    assert list(read_graph(saved("3 1\n0 1 1\n")).labels) == [0, 1, 2]
    assert read_graph(saved("0 70\n70 900\n")).labels == [0, 70, 900]
    assert read_graph(saved("p edge 3 0\n")).edges.shape == (0, 2)


def test_a_header_lets_any_text_be_a_name(saved):
    graph = read_graph(saved("from to\n1 2\n2 ->\n"))
    assert named(graph) == {("1", "2"), ("->", "2")}


def test_a_first_row_that_may_be_either(saved):
    path = saved("3 2\n1 2\n1 3\n")
    with pytest.raises(ValueError, match="header option"):
        read_graph(path)
    assert named(read_graph(path, header=True)) == {(1, 2), (1, 3)}
    assert named(read_graph(path, header=False)) == {(1, 2), (1, 3), (2, 3)}


@pytest.mark.parametrize("declared", [3, 8])
def test_a_count_that_is_off_is_noted(saved, declared):
    with pytest.warns(UserWarning, match="lists 4"):
        assert named(read_graph(saved(f"p edge 4 {declared}\n" + DIMACS))) == PAW


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p edge 4 5\n" + DIMACS, "cut short"),
        ("p edge 4 5\n" + DIMACS + "e 4", "line 6, cell 3"),
        ("4 5\n1 2 1\n2 3 1\n", "cut short"),
        ("4 3\n1 2 1\n2 3 1\n3 4", "line 4, cell 3"),
        ("4 6\n" + LINES, "6 edges where 4 follow"),
        ("# Nodes: 4 Edges: 5\n" + LINES, "cut short"),
        ("p edge 3 4\n" + DIMACS, "line 5, cell 3: '4' is not a whole number from 1 to 3"),
        ("c\np edge 4 4\nn 2 7\n" + DIMACS, "line 3 gives a vertex a weight"),
        ("p cnf 3 1\n1 2 0\n", "p edge VERTICES EDGES"),
        ("p edge 99999999999 0\n", "size must be"),
        ("1 2 1\n2 1 3\n", "different weights"),
        ("1 2 1\n2 1 1\n2 3 1\n", "other edges are not"),
        ("0 1 1\n1 0 1\n1 1 0\n", "adjacency matrix"),
        ("0.5 1 2\n0.25 2 3\n", "where a vertex should"),
        ("1 2 nan\n2 3 1\n", "not a number"),
        ("", "no data"),
        (DIMACS, "lack their p line"),
        ("1 -> 2\n2 -> 3\n", "'->' may be another format's markup"),
        ("1: 2 3\n2: 1 3\n3: 1 2\n4: 1 2\n", "'1:' may be"),
        ("*Vertices 2\n1 a\n2 b\n*Edges 1\n1 2\n", "markup"),
        ("nodes 4\nedges 4\n" + LINES, "'nodes' stands among numbered vertices"),
        ("5 4\n1 4\n" + LINES, "count the edges and then the vertices"),
        ("0,1\n5,6\n6,7\n", "number the columns"),
        ("% bip unweighted\n1 1\n1 2\n2 1\n", "numbered apart"),
        ("%%MatrixMarket matrix coordinate pattern general\n5 4 4\n" + LINES, "numbered apart"),
        ("% sym unweighted\n% 5 4 4\n" + LINES, "cut short"),
        ("5 4\n2 3 4 5\n1\n1\n1\n1\n", "METIS"),
    ],
)
def test_bad_graphs(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_graph(saved(text))


@pytest.mark.parametrize(
    ("text", "options", "first"),
    [
        ("c x\np qubo 0 3 2 2\n0 0 -1\n2 2 2.5\nc y\n0 1 4\n1 2 -6\n", {}, 0),
        ("# vartype=BINARY\n0 0 -1\n2 2 2.5\n0 1 4\n1 2 -6\n", {}, 0),
        ("value,i,j\n-1,1,1\n2.5,3,3\n1,1,2\n3,2,1\n-6,2,3\n", {}, 1),
        ("3 4\n1 1 -1\n3 3 2.5\n1 2 4\n2 3 -6\n", {"kind": "terms"}, 1),
        ("3 4\n1 1 -1\n3 3 2.5\n1 2 2\n2 3 -3\n", {"kind": "symmetric"}, 1),
        ("3 6\n1 1 -1\n3 3 2.5\n1 2 2\n2 1 2\n2 3 -3\n3 2 -3\n", {}, 1),
        (" 2\n 1 1\n 1 1 5\n 3 4\n 1 1 -1\n 3 3 2.5\n 1 2 2\n 2 3 -3\n", {"problem": 2}, 1),
        ("-1 2 0\n2 0 -3\n0 -3 2.5\n", {}, 0),
        ("3\n-1 2 0\n2 0 -3\n0 -3 2.5\n", {}, 0),
        ("0,1,2\n-1,2,0\n2,0,-3\n0,-3,2.5\n", {"kind": "matrix"}, 0),
        (MARKET + "3 3 4\n1 1 -1\n3 3 2.5\n2 1 2\n3 2 -3\n", {}, 1),
        (",5,6,7\n5,-1,4,0\n6,0,0,-6\n7,0,0,2.5\n", {}, 5),
    ],
)
def test_every_form_gives_the_same_qubo(saved, text, options, first):
    qubo = read_qubo(saved(text), **options)
    matrix = qubo.matrix.toarray()
    np.testing.assert_array_equal((matrix + matrix.T) / 2, [[-1, 2, 0], [2, 0, -3], [0, -3, 2.5]])
    assert list(qubo.labels) == [first, first + 1, first + 2]
    assert qubo.maximize == ("problem" in options)


def test_a_sparse_matrix_may_have_empty_rows(saved):
    qubo = read_qubo(saved(MARKET + "9 9 1\n7 7 -3\n", "q.mtx"))
    assert (qubo.matrix.shape, qubo.labels[qubo.matrix.row[0]]) == ((9, 9), 7)


@pytest.mark.parametrize("states", [["a", "b", "c"], ["a", "a"]])
def test_the_names_in_an_archive_must_fit(tmp_path, states):
    np.savez(tmp_path / "q.npz", matrix=np.eye(2), states=states)
    with pytest.raises(ValueError, match="each of the 2 variables once"):
        read_qubo(tmp_path / "q.npz")


def test_a_constant_in_a_comment_is_noted(saved):
    with pytest.warns(UserWarning, match="constant, -50"):
        read_qubo(saved("# ObjectiveOffset -50\n0 1 1\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 2\n1 1 -1\n1 2 4\n", "Biq Mac"),
        ("0 0 1\n0 1 2\n1 1 3\n", "3x3 matrix or three terms"),
        ("p qubo 0 3 2 2\n0 0 -1\n2 2 2.5\n0 1 4\n", "cut short"),
        ("2\n1 1\n1 1 5\n1 1\n1 1 6\n", "choose one"),
        ("4 4 3\n2 1 -3\n3 3 1\n1 1 1\n", "a header or a term"),
        ("0,1,2\n1,2,0\n0,1,0\n0,0,1\n", "a header or a term"),
        ("(0,0),-1\n(0,1),2\n(1,1),-1\n(1,2),1\n", "markup"),
        ("# vartype=SPIN\n0 1 1\n", "spins"),
        ("1 2 3 4\n5 6 7 8\n", "square"),
        ("1 2 3 4\n5 6 7\n8 9\n1\n", "every row in full"),
    ],
)
def test_bad_qubos(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_qubo(saved(text))
