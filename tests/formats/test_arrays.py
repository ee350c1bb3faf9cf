import numpy as np
import pytest
from scipy import io, sparse

from jaxmc.formats import read_chain

P = np.array([[0.25, 0.75], [1, 0]])
BANNER = "%%MatrixMarket matrix coordinate "


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("p.npy", np.save),
        ("p.npz", np.savez),
        ("p.npz", lambda path, p: sparse.save_npz(path, sparse.csc_matrix(p))),
        ("p.npz", lambda path, p: sparse.save_npz(path, sparse.coo_array(p))),
        ("p.mtx", io.mmwrite),
        ("p.mtx", lambda path, p: io.mmwrite(path, sparse.coo_array(p))),
    ],
)
def test_what_numpy_and_scipy_write(tmp_path, name, save):
    for matrix, kind in ((P, None), (P.T, "transposed"), ((4 * P).astype(int), "weights")):
        save(tmp_path / name, matrix)
        found = read_chain(tmp_path / name, kind=kind).matrix
        np.testing.assert_array_equal(sparse.csr_array(found).toarray(), P)


def test_float32_thirds(tmp_path):
    np.save(tmp_path / "p.npy", np.full((3, 3), 1 / 3, np.float32))
    np.testing.assert_allclose(read_chain(tmp_path / "p.npy").matrix, 1 / 3, rtol=1e-15)


def test_a_symmetric_pattern_is_a_graph(saved):
    path = saved(f"\ufeff{BANNER}pattern symmetric\r\n% note\r\n3 3 2\r\n2 1\r\n\r\n3 2 ", "g.mtx")
    assert read_chain(path, kind="weights").matrix.toarray()[1].tolist() == [0.5, 0, 0.5]
    with pytest.raises(ValueError, match="kind 'weights'"):
        read_chain(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,0\n0,1", "must start with"),
        (BANNER + "real general\n1 1 1\n1 1 1/3", "line 3: '1 1 1/3' is not"),
        (BANNER + "real general\n2 2 2\n1 1 1", "Truncated"),
        (BANNER + "real general\n2 2 2\n1 1 1\n3 1 1", "out of bounds"),
        (BANNER + "real general\n2 2 99999999999\n1 1 1", "complete"),
        (BANNER + "real general\n99999999999 99999999999 1\n1 1 1", "needs an entry"),
    ],
)
def test_bad_matrix_market(saved, text, message):
    with pytest.raises(ValueError, match=f"p.mtx: .*{message}"):
        read_chain(saved(text, "p.mtx"), kind="weights")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"matrix": P.astype(object)}, "plain arrays"),
        ({"matrix": P * 1j}, "real numbers"),
        ({"matrix": P[0]}, "square"),
        ({"a": P, "b": P}, "among a, b"),
        ({"format": b"csr", "shape": (1, 1), "data": [1], "indices": [7], "indptr": [0, 1]}, "ind"),
    ],
)
def test_bad_archives(tmp_path, arrays, message):
    np.savez(tmp_path / "p.npz", **arrays)
    with pytest.raises(ValueError, match=f"p.npz: .*{message}"):
        read_chain(tmp_path / "p.npz")


@pytest.mark.parametrize(("name", "save"), [("p.npy", np.save), ("p.npz", np.savez)])
def test_a_file_that_was_cut_short(tmp_path, saved, name, save):
    save(tmp_path / name, P)
    content = (tmp_path / name).read_bytes()
    for size in (0, 7, 40, len(content) - 5):
        with pytest.raises(ValueError, match=name):
            read_chain(saved(content[:size], name))
