import itertools
import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import jaxmc
from jaxmc import ising
from jaxmc.ising.studies import scanning
from tests.exact import FALSE_ALARM
from tests.ising.studies.truth import Truth, assert_covers

TORUS = ising.lattice((8, 8))


def assert_all_covered(point, expected, units=256):
    assert point.equilibrated, point.evidence
    for name, value in expected.items():
        assert_covers(point.estimates[name], value, units)


def test_a_scan_compiles_once_and_its_errors_are_right(key, compilations):
    betas, counts = [0.25, 0.44, 0.55, 0.0] * 15, []
    options = {"steps": 256, "on_point": lambda _: counts.append(len(compilations))}
    found = ising.scan(key, TORUS, betas=betas, kernel="heat-bath", **options)
    assert counts[0] == counts[-1] > 0
    assert found.equilibrated.all()
    assert "monotone coupling" in found[0].evidence
    assert "random starts agree" in found[2].evidence
    exact = ising.exact_torus((8, 8), betas)
    assert_covers(found.specific_heat, exact.specific_heat)
    scores = (found.energy.value - exact.energy) / found.energy.stderr
    assert stats.chi2.ppf(FALSE_ALARM, 60) < scores @ scores < stats.chi2.isf(FALSE_ALARM, 60)


@pytest.mark.quick
def test_the_kept_draws_give_the_estimates(key):
    point = ising.measure(key, ising.heat_bath(TORUS, 0.3), steps=701, burn_in=600, keep=True)
    energy = point.trace["energy"]
    assert (point.beta, point.burn_in, energy.shape) == (0.3, 600, (256, 704))
    assert point.energy.value == pytest.approx(energy.mean())
    assert point.energy.stderr == pytest.approx(energy.mean(axis=1).std(ddof=1) / 16, rel=1e-3)
    assert point.energy_time.value == pytest.approx(jaxmc.autocorrelation_time(energy), rel=1e-3)
    assert TORUS.energy(point.spins) == 64 * energy[0, -1]
    assert len(jaxmc.plot.correlation(point, Figure().subplots()).containers) == 2


def test_clusters_undo_stripes_and_wrong_wells(key):
    frozen = ising.measure(key, ising.heat_bath(TORUS, 2.6), steps=64)
    exact = ising.exact_torus((8, 8), 2.6)
    assert_all_covered(frozen, {"energy": exact.energy, "specific_heat": exact.specific_heat})
    assert "after Wolff moves" in frozen.evidence
    assert frozen.specific_heat.stderr > 0
    assert np.isnan(frozen.energy_time.value)

    # The opposite well has odds of 1e-5: no chain is in it, yet it is half of the variance.
    beta, field = 1.0, 0.09
    tilted = ising.measure(key, ising.heat_bath(ising.lattice((8, 8), field=field), beta), steps=64)
    rare = 1 / (1 + np.exp(2 * beta * field * 64 * tilted.abs_magnetization.value))
    excess = tilted.signed_susceptibility.value - tilted.susceptibility.value
    assert "after Wolff moves" in tilted.evidence
    assert excess == pytest.approx(4 * 64 * rare, rel=0.01)


def test_on_large_models_the_heat_bath_measures_where_it_is_quick(key, monkeypatch):
    monkeypatch.setattr(scanning, "_FEWEST_THRIFTY", 64)
    hot, cold = found = ising.scan(key, TORUS, betas=[0.2, 0.8], steps=256)
    assert hot.kernel == cold.kernel == "Heat bath"
    assert ("coupling" in hot.evidence, "half-ordered" in cold.evidence) == (True, True)
    assert_covers(found.specific_heat, ising.exact_torus((8, 8), found.beta).specific_heat)
    (tilted,) = ising.scan(key, TORUS.replace(field=0.01), betas=0.8, steps=256)
    assert (tilted.kernel, "after Wolff moves" in tilted.evidence) == ("Heat bath", True)
    size = ising.onsager(0.8).abs_magnetization
    assert_covers(tilted.magnetization, size * np.tanh(0.8 * 0.01 * 64 * size), tightness=0.2)


def test_a_rare_well_behind_a_clamp_is_not_missed(key):
    edges = [*itertools.combinations(range(7), 2), (0, 7)]
    model = ising.graph(edges, clamped=[0] * 7 + [1])
    for beta in 4.0, 6.5:  # the clique turns over with odds of 3e-4 and 2e-6
        point = ising.measure(key, ising.heat_bath(model, beta), max_steps=512)
        expected = Truth(model, beta).averages["signed_susceptibility"]
        assert point.kernel.startswith("Wolff")
        assert_covers(point.signed_susceptibility, expected, tightness=0.1)


def test_huge_frozen_terms_leave_the_specific_heat_its_digits(key):
    edges, weights = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5)], [0.3, 1e8, 0.7, -0.4, 0.9]
    model = ising.graph(edges, weights, [0.2, 1.5, 0, -0.6, 0.1, 3e7])
    point = ising.measure(key, ising.wolff(model, 0.5), steps=256)
    assert_all_covered(point, Truth(model, 0.5).averages)
    with pytest.raises(ValueError, match="rounding would spoil"):
        ising.measure(key, ising.wolff(model, 1e9))


def test_stripes_that_keep_their_direction_have_no_correlation_function(key):
    model = ising.lattice((8, 8), second=-1.0)
    cold, hot = found = ising.scan(key, model, [1.3, 6.0], tempering=False, steps=64)
    assert found.equilibrated.all()
    assert np.isnan(cold.correlation.value).all()
    assert np.isfinite(hot.correlation.value).all()


def test_a_point_that_has_not_equilibrated_has_no_plain_value(key):
    model = ising.lattice((8, 8), second=-1.0)  # stripes across either axis, and walls between them
    found = ising.scan(key, model, [0.1, 6.0], tempering=False, max_steps=256, steps=64)
    cold, hot = found
    assert found.equilibrated.tolist() == [False, True]
    assert all(np.isnan(x).all() for estimate in cold.estimates.values() for x in estimate)
    assert -2 < cold.provisional["energy"].value < 0
    assert not hot.provisional
    assert "NOT EQUILIBRATED" in str(cold)
    rows = [line.split() for line in str(found).splitlines()]  # a wide table comes in parts
    assert {row[1] for row in rows if row[:1] == ["0.1"]} == {"NOT"}
    assert {"NOT" in row for row in rows if row[:1] == ["6"]} == {False}
    assert json.loads(json.dumps(cold.to_dict()))["energy"] == {"value": None, "stderr": None}
    assert found.to_frame().energy.isna().tolist() == [True, False]
    ax = jaxmc.plot.temperature_curve(found, "energy", Figure().subplots())
    assert np.isnan(ax.containers[0][0].get_ydata()[0])
    assert [x.get_xdata() for x in ax.lines if x.get_label() == "not equilibrated"] == [0.1]
    titles = [ax.get_title() for ax in jaxmc.plot.snapshots(found, Figure()).axes]
    assert ["NOT EQUILIBRATED" in title for title in titles] == [True, False]


def test_an_antiferromagnet_in_a_field_on_the_honeycomb(key):
    model = ising.lattice((3, 2), -1.0, 0.4, kind="honeycomb", second=0.25)
    point, truth = ising.measure(key, ising.heat_bath(model, 0.3), steps=1024), Truth(model, 0.3)
    signs = np.tile([1, -1], 6)
    names = "staggered_magnetization", "staggered_susceptibility", "staggered_binder"
    staggered = dict(zip(names, truth.order(truth.spins @ signs / 12), strict=True))
    assert_all_covered(point, truth.averages | staggered)

    vectors, cells = np.array(model.geometry.vectors), np.indices((3, 2)).reshape(2, -1).T
    places = ((cells @ vectors)[:, None] + np.array(model.geometry.basis)).reshape(12, 2)
    k = np.linalg.solve(vectors, [2 * np.pi / 3, 0])
    wave = signs * np.exp(1j * places @ k)
    ratio = signs @ truth.pairs @ signs / (wave @ truth.pairs @ wave.conj()).real
    assert_covers(point.correlation_length, np.sqrt(ratio - 1) * 1.5 / (2 * np.sin(np.pi / 3)))
    for axis in range(2):
        ahead = np.roll(np.arange(12).reshape(3, 2, 2), -1, axis).ravel()
        function = [x[axis, 1] for x in point.correlation]
        assert_covers(function, truth.pairs[np.arange(12), ahead].mean())


def test_glauber_dynamics_between_clamps_and_open_ends(key):
    model = ising.lattice((9,), periodic=False, boundary=1, clamped=[0] * 6 + [-1, 0, 0])
    point, truth = ising.measure(key, ising.glauber(model, 0.5), steps=256), Truth(model, 0.5)
    assert_all_covered(point, truth.averages)
    function = [truth.pairs.diagonal(r).mean() for r in range(5)]
    assert_covers([x[0] for x in point.correlation], function, tightness=0.1)
    assert "correlation_length" not in point.estimates


@pytest.mark.parametrize("build", [ising.heat_bath, ising.houdayer])
def test_a_glass_under_tempering(key, build):
    samples, betas = 32, [1.2, 0.7, 0.3]
    model = ising.spin_glass(key, ising.lattice((3, 3)), samples=samples).replace(replicas=2)
    kernel = jaxmc.parallel_tempering(build(model, 1.2), betas)
    found = ising.measure(key, kernel, steps=4096, correlations=False)
    assert found.beta.tolist() == betas
    assert 0 < found[0].info["swap_rate"] < 1
    for point in found:
        truths = [Truth(model.sample(i), point.beta) for i in range(samples)]
        q = truths[0].spins @ truths[0].spins.T / 9
        moments = np.array([[t.law @ x @ t.law for t in truths] for x in (abs(q), q**2, q**4)])
        u, v = np.asarray(model.edges).T
        by_sample = {
            "energy": [t.averages["energy"] for t in truths],
            "specific_heat": [t.averages["specific_heat"] for t in truths],
            "overlap": moments[0],
            "spin_glass_susceptibility": 9 * moments[1],
            "link_overlap": [np.mean(t.pairs[u, v] ** 2) for t in truths],
        }
        assert point.equilibrated
        for name, values in by_sample.items():
            # These very samples are known, so only the thermal part of the error remains.
            assert_covers(point.estimates[name], np.mean(values), samples, tightness=0.15)
            assert point.estimates[name].value == pytest.approx(np.mean(values), rel=0.03, abs=0.02)
        assert point.energy.stderr == pytest.approx(stats.sem(by_sample["energy"]), rel=0.1)
        binder = 1 - moments[2].mean() / (3 * moments[1].mean() ** 2)
        assert_covers(point.overlap_binder, binder, samples, tightness=0.15)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "temperatures or betas"),
        ({"temperatures": [2, 0]}, "above 0"),
        ({"betas": []}, "one or more"),
        ({"betas": 1, "kernel": "wolf"}, "'wolff'"),
        ({"betas": 1, "chains": 2}, "chains must be at least 16"),
        ({"betas": 1, "burn_in": 1000, "max_steps": 100}, "max_steps must be at least"),
    ],
)
def test_refusals(key, options, cause):
    with pytest.raises(ValueError, match=cause):
        ising.scan(key, TORUS, **options)


def test_only_ising_kernels_are_measured(key):
    with pytest.raises(TypeError, match="must be an Ising kernel"):
        ising.measure(key, jaxmc.random_walk(lambda x: -(x**2), 1.0))
