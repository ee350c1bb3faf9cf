import itertools

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import sparse

from jaxmc.finite.chain import MarkovChain
from jaxmc.plot.diagram import diagram, figure_size

SPLIT = [[0, 0.25, 0, 0.75], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]
PATH = np.eye(30) + np.eye(30, k=1) + np.eye(30, k=-1)
GRID = np.kron(PATH[:4, :4], np.eye(4)) + np.kron(np.eye(4), PATH[:4, :4])


def drawn(chain):
    figure = Figure(figure_size(chain), layout="constrained")
    FigureCanvasAgg(figure)
    return diagram(chain, figure.subplots())


def discs(ax):
    """Each state's circle, by the label at its centre."""
    at = {tuple(text.get_position()): text.get_text() for text in ax.texts}
    return {at[tuple(patch.center)]: patch for patch in ax.patches if hasattr(patch, "radius")}


def test_arrows_join_the_right_states_and_carry_their_probabilities():
    matrix = np.array([[0.9999, 1e-4, 0], [0.2, 0.3, 0.5], [0.6, 0, 0.4]])
    ax = drawn(MarkovChain(sparse.csr_array(matrix), "abc"))
    centres = np.array([discs(ax)[label].center for label in "abc"])
    numbers = [text for text in ax.texts if text.get_text() not in "abc"]
    places = np.array([text.get_position() for text in numbers])
    read = np.zeros((3, 3))
    heads = [patch.xy[0] for patch in ax.patches if hasattr(patch, "xy")]
    for shaft, head in zip((line.get_xydata() for line in ax.lines), heads, strict=True):
        i, j = (np.linalg.norm(centres - end, axis=1).argmin() for end in (shaft[0], head))
        nearest = np.linalg.norm(places[:, None] - shaft, axis=2).min(axis=1).argmin()
        read[i, j] = float(numbers[nearest].get_text())
    np.testing.assert_array_equal(read, matrix)


def test_classes_are_told_apart_and_labels_stay_text():
    ax = drawn(MarkovChain(SPLIT, ["$\\x$", "b", "c", "d\n"]))
    ax.figure.canvas.draw()
    fill = {label: disc.get_facecolor() for label, disc in discs(ax).items()}
    assert fill["b"] == fill["c"] != fill["d\\n"] != fill["$\\x$"] == (1, 1, 1, 1)
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["closed class 1", "closed class 2", "transient"]


@pytest.mark.parametrize("weights", [np.eye(1), np.eye(3), np.ones((5, 5)), PATH, GRID], ids=len)
def test_text_is_legible_and_never_overlaps(weights):
    ax = drawn(MarkovChain(weights / weights.sum(axis=1, keepdims=True)))
    assert len(ax.texts) == len(weights) + np.count_nonzero(weights)
    assert min(text.get_size() for text in ax.texts) >= 7
    ax.apply_aspect()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_a_crowded_diagram_says_which_numbers_it_leaves_out():
    matrix = np.random.default_rng(0).dirichlet(np.ones(12), 12)
    ax, again = drawn(MarkovChain(matrix)), drawn(MarkovChain(matrix))
    assert (len(ax.lines), len(ax.texts)) == (144, 12 + 120)
    assert f"{np.sort(matrix, None)[23]:.2g} or less" in ax.get_legend().get_title().get_text()
    assert [t.get_position() for t in ax.texts] == [t.get_position() for t in again.texts]


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="at most 40 states; this chain has 41"):
        diagram(MarkovChain(np.eye(41)))
    with pytest.raises(TypeError, match="draws a MarkovChain"):
        diagram(np.eye(2))
