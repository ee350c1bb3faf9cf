import io
import re

import jax
import jax.numpy as jnp
import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import signal, special, stats

import jaxmc
from jaxmc import plot

FIGURES = [plot.trace, plot.histogram, plot.autocorrelation]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture(scope="module")
def run():
    kernel = jaxmc.from_step(lambda key, x: x / 2 + jax.random.normal(key))
    observe = {"x": lambda x: x, "pair": lambda x: jnp.stack([x, x]), "tree": lambda x: {"a": x}}
    options = {"chains": 8, "burn_in": 100, "steps": 90, "thin": 3, "keep": True}
    return jaxmc.sample(jax.random.key(0), kernel, 0.0, observe=observe, **options)


def legend(ax):
    return {text.get_text() for text in ax.get_legend().get_texts()}


def two_modes(centre, scale):
    return lambda x: jnp.logaddexp(-(x**2) / 2, -(((x - centre) / scale) ** 2) / 2 - np.log(scale))


def test_trace_of_a_run_is_against_steps(run, ax):
    assert plot.trace(run, "x", ax, chains=3) is ax
    *chains, _ = ax.lines
    np.testing.assert_array_equal([line.get_ydata() for line in chains], run.trace["x"][:3])
    np.testing.assert_array_equal(chains[0].get_xdata(), np.arange(103, 191, 3))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("step", "x")


def test_trace_sums_up_many_chains(ax, rng):
    x = rng.normal(size=(1001, 50))
    plot.trace(x, ax=ax)
    assert len(ax.lines) == 5
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), np.median(x, axis=0))
    outline = ax.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(
        np.unique(outline[outline[:, 0] == 7, 1]), np.quantile(x[:, 7], [0.05, 0.95])
    )


def test_a_long_trace_keeps_its_spikes(ax, rng):
    x = rng.normal(size=(1, 1_000_003))
    x[0, [123_457, -1]] = 50, -50
    (line,) = plot.trace(x, ax=ax).lines
    points = set(map(tuple, line.get_xydata()))
    assert len(points) <= 2000
    assert {(123_457, 50), (1_000_002, -50)} <= points


def test_autocorrelation_is_drawn_until_it_has_faded(ax, rng):
    x = signal.lfilter([1], [1, -0.9], rng.normal(size=(1000, 1000)), axis=1)
    rho = plot.autocorrelation(x, ax=ax).lines[-1].get_ydata()
    assert 35 < len(rho) < 100
    np.testing.assert_array_equal(rho, jaxmc.autocorrelation(x)[: len(rho)])
    assert len(plot.autocorrelation(x, ax=ax, max_lag=700).lines[-1].get_ydata()) == 701


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize(
    ("law", "log_density", "support"),
    [
        (stats.norm(), lambda x: 1000 - x**2 / 2, None),
        (stats.norm(5e-6, 1e-8), lambda x: -(((x - 5e-6) / 1e-8) ** 2) / 2, None),
        (stats.cauchy(), lambda x: -jnp.log1p(x**2), None),
        (stats.t(0.5), lambda x: -0.75 * jnp.log1p(2 * x**2), None),
        (stats.gamma(0.3), lambda x: -0.7 * jnp.log(x) - x, None),  # NaN below 0, a pole at 0
        (stats.uniform(2, 3), lambda x: jnp.where((x > 2) & (x < 5), 0, -jnp.inf), None),
        (stats.expon(), lambda x: -x, (0, np.inf)),
        (stats.lognorm(2), stats.lognorm(2).logpdf, None),
    ],
)
def test_density_is_normalised(ax, rng, law, log_density, support, x64):
    with jax.enable_x64(x64):
        plot.histogram(law.rvs((2, 500), rng), ax=ax, log_density=log_density, support=support)
    x, density = ax.lines[0].get_data()
    middle = (law.ppf(0.1) < x) & (x < law.ppf(0.9))
    assert middle.sum() > 100
    np.testing.assert_allclose(density[middle], law.pdf(x[middle]), rtol=1e-3)


@pytest.mark.parametrize(("centre", "scale"), [(12, 1), (-3000, 0.05)])
def test_mass_that_the_draws_missed_still_counts(ax, rng, centre, scale):
    plot.histogram(rng.normal(size=(4, 1000)), ax=ax, log_density=two_modes(centre, scale))
    assert np.interp(0, *ax.lines[0].get_data()) == pytest.approx(stats.norm.pdf(0) / 2, rel=1e-3)
    if centre == 12:
        assert ax.get_xlim()[1] > 14
    else:
        assert "target (50.0% out of view)" in legend(ax)


@pytest.mark.parametrize("limits", [None, (-1, 2)])
def test_bars_are_shares_of_all_draws(ax, rng, limits):
    x = rng.standard_cauchy((40, 1000))
    heights, edges, _ = plot.histogram(x, ax=ax, limits=limits, bins=30).patches[0].get_data()
    counts, _ = np.histogram(x, edges)
    assert len(counts) == 30
    assert edges[-1] - edges[0] < 50
    np.testing.assert_allclose(heights * np.diff(edges), counts / x.size)
    assert legend(ax) == {f"draws ({1 - counts.sum() / x.size:.1%} out of view)"}


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize(
    ("law", "log_density", "support"),
    [
        (stats.poisson(4), lambda k: k * np.log(4) - jax.scipy.special.gammaln(k + 1), None),
        (stats.zipf(2.5), lambda k: -2.5 * jnp.log(k), None),
        (stats.binom(2, 0.5), lambda k: jnp.log(jnp.array([1, 2, 1]))[k], (0, 2)),
        (
            stats.rv_discrete(values=(np.r_[:21], special.softmax(-((np.r_[:21] - 10) ** 2)))),
            lambda k: -((k - 10) ** 2),
            None,
        ),
    ],
)
def test_whole_numbers_get_bars_on_the_integers(ax, rng, law, log_density, support, dtype):
    x = law.rvs(size=(2, 500), random_state=rng).astype(dtype)
    plot.histogram(x, ax=ax, log_density=log_density, support=support)
    k, mass = ax.lines[0].get_data()
    np.testing.assert_allclose([bar.get_center()[0] for bar in ax.patches], k, atol=1e-12)
    np.testing.assert_allclose(
        [bar.get_height() for bar in ax.patches], [np.mean(x == i) for i in k]
    )
    np.testing.assert_allclose(mass, law.pmf(k), rtol=1e-3)


@pytest.mark.parametrize("step", [1, 4, np.float32(4 / 900)])
def test_evenly_spaced_values_make_no_comb(ax, step):
    x = (np.arange(-700, -200) * step)[None].repeat(4, axis=0)
    heights, edges, _ = plot.histogram(x, ax=ax).patches[0].get_data()
    np.testing.assert_allclose(heights[:-1], 1 / (500 * step), rtol=1e-5)
    assert (heights * np.diff(edges)).sum() == pytest.approx(1)


@pytest.mark.parametrize("figure", FIGURES)
@pytest.mark.parametrize("name", ["_hidden", "$a$ per $b$", r"$\frac$"])
def test_names_stay_text(ax, rng, figure, name):
    figure({name: rng.normal(size=(6, 20))}, ax=ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture := io.StringIO(), format="svg")
    assert re.search(re.escape(name) + "</text>", picture.getvalue())


@pytest.mark.parametrize("figure", FIGURES)
@pytest.mark.parametrize(
    "x", [np.full((6, 2), 0.5), np.ones((1, 9, 1), int), np.eye(6, dtype=bool)]
)
def test_degenerate_draws_make_a_figure_of_their_own(figure, x):
    from matplotlib import pyplot

    matplotlib.use("agg")
    ax = figure(x)
    ax.figure.canvas.draw()
    pyplot.close(ax.figure)
    assert ax.has_data()
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


@pytest.mark.parametrize("figure", FIGURES)
def test_bad_draws(run, ax, figure):
    for draws, name, words in [
        (run, "y", "one of .*'x'.*got 'y'"),
        (run, None, "one of"),
        (run, "pair", r"x\[:, :, 0\]"),
        (run, "tree", r"holds \['a'\]"),
        ([[0.0, np.nan]], None, "nan in chain 0, draw 1"),
    ]:
        with pytest.raises(ValueError, match=words):
            figure(draws, name, ax)
    with pytest.raises(TypeError, match="name must be a string"):
        figure(run, ax)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"log_density": lambda x: -x}, "no finite integral"),
        ({"log_density": lambda x: -jnp.log1p(abs(x))}, "no finite integral"),
        ({"log_density": lambda x: 1e8 - x**2 / 2}, "drop its constant"),
        ({"log_density": lambda x: x * np.nan}, "everywhere"),
        ({"log_density": lambda x: jnp.stack([x, x])}, "one number"),
        ({"support": (0, 1)}, "goes with log_density"),
        ({"limits": (1, 0)}, "low < high"),
        ({"bins": 0}, "bins must be"),
    ],
)
def test_bad_histograms(ax, rng, options, words):
    with jax.enable_x64(False), pytest.raises(ValueError, match=words):
        plot.histogram(rng.normal(size=(2, 50)), ax=ax, **options)
