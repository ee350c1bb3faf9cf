"""Time the convergence diagnostics and the direct samplers beside their peers.

    pip install ".[bench]" && python experiments/benchmarks/convergence.py [diagnostics | direct]

ArviZ 1.x needs Python 3.12 or later. Nothing else should be running.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import jax
import jax.numpy as jnp
import numpy as np
from scipy import signal, special, stats
from scipy.stats import sampling
from timing import header, row, seconds

import jaxmc

ROUNDS, LEAST_SECONDS = 5, 0.05
SAMPLES = 10**6
Work = Callable[[], object]


def milliseconds(*contenders: Work) -> np.ndarray:
    """Per call, after a first call that compiles. They take turns; the median counts."""

    def repeat(work: Work, count: int) -> None:
        for _ in range(count):
            jax.block_until_ready(work())

    for work in contenders:
        repeat(work, 1)
    turns = [(work, int(LEAST_SECONDS / seconds(repeat, work, 1)) + 1) for work in contenders]
    rounds = [[seconds(repeat, work, n) / n for work, n in turns] for _ in range(ROUNDS)]
    return 1e3 * np.median(rounds, axis=0)


def compare(labels: list[str], ours: Work, *peers: Work | None) -> None:
    mine, *others = milliseconds(ours, *filter(None, peers))
    cells = (f"{other:,.2f} ({other / mine:.1f}x)" for other in others)
    row(*labels, f"{mine:,.2f}", *(next(cells) if peer else "-" for peer in peers))


def autoregression(*shape: int) -> np.ndarray:
    return signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=shape), axis=1)


def diagnostics() -> None:
    """BlackJAX's and NumPyro's ESS is that of the mean: they rank nothing."""
    import arviz
    import blackjax
    import numpyro.diagnostics

    many = autoregression(4096, 1000)
    cases = {
        "4,096 x 1,000": many,
        "4,096 x 1,000, float32": many.astype(np.float32),
        "4,096 x 1,000, +-1": np.sign(many).astype(np.int8),
        "4 x 1,000": autoregression(4, 1000),
        "4 x 1,000 x 100": autoregression(4, 1000, 100),
    }
    compiled = jax.jit(blackjax.diagnostics.effective_sample_size)
    header("Draws", "Diagnostic", "jaxmc, ms", "ArviZ", "BlackJAX", "NumPyro")
    for name, x in cases.items():
        compare([name, "R-hat"], partial(jaxmc.rhat, x), partial(arviz.rhat, x), None, None)
        for method, options in ("bulk", {}), ("tail", {"prob": 0.05}), ("mean", {}):
            unranked = method == "mean" and x.dtype.kind == "f"
            compare(
                [name, f"ESS, {method}"],
                partial(jaxmc.ess, x, method),
                partial(arviz.ess, x, method=method, **options),
                partial(compiled, jnp.asarray(x)) if unranked else None,
                partial(numpyro.diagnostics.effective_sample_size, x) if unranked else None,
            )


def from_weights(key: jax.Array, rng: np.random.Generator, name: str, p: np.ndarray) -> None:
    """Everyone starts from the weights, so building a table counts."""
    p = p / p.sum()
    choice = jax.jit(lambda key, p: jax.random.choice(key, len(p), (SAMPLES,), p=p))
    compare(
        [f"{len(p):,} weights, {name}"],
        lambda: jaxmc.inverse_transform(key, weights=p, samples=SAMPLES),
        partial(choice, key, jnp.asarray(p)),
        lambda: rng.choice(len(p), SAMPLES, p=p),
        lambda: sampling.DiscreteGuideTable(p, random_state=rng).rvs(SAMPLES),
        lambda: sampling.DiscreteAliasUrn(p, random_state=rng).rvs(SAMPLES),
    )


class Normal:
    """The target of the continuous cases, as SciPy takes it."""

    def pdf(self, x: float) -> float:
        return np.exp(-x * x / 2)

    def dpdf(self, x: float) -> float:
        return -x * np.exp(-x * x / 2)


def log_normal(x: jax.Array) -> jax.Array:
    return -x * x / 2


def log_laplace(x: jax.Array) -> jax.Array:
    return -abs(x)


def rejection_in_numpy(rng: np.random.Generator) -> np.ndarray:
    x = rng.laplace(size=int(1.33 * SAMPLES))  # the acceptance rate is 0.76
    return x[rng.standard_exponential(x.size) > 0.5 + log_laplace(x) - log_normal(x)][:SAMPLES]


def direct() -> None:
    warnings.filterwarnings("ignore", ".*round-off error")  # from SciPy's large alias tables
    key, rng = jax.random.key(0), np.random.default_rng(0)
    header("A million samples", "jaxmc, ms", "jax.random", "NumPy", "SciPy guide", "SciPy alias")
    for size in 10, 1000, 10**6:
        from_weights(key, rng, "random", rng.random(size))
        from_weights(key, rng, "1 / k^2", np.arange(1.0, size + 1) ** -2)

    grid = np.linspace(-6, 6, 1001)
    density, cdf = stats.norm.pdf(grid), stats.norm.cdf(grid)
    ndtri = jax.scipy.special.ndtri
    inversion = sampling.NumericalInversePolynomial(Normal(), random_state=rng)
    header("A million normal samples", "jaxmc, ms", "NumPy", "SciPy, set up beforehand")
    compare(
        ["Quantile function"],
        lambda: jaxmc.inverse_transform(key, ndtri, samples=SAMPLES),
        lambda: special.ndtri(rng.random(SAMPLES)),
        partial(inversion.rvs, SAMPLES),
    )
    compare(
        ["Density at 1,001 points"],
        lambda: jaxmc.inverse_transform(key, grid=grid, density=density, samples=SAMPLES),
        lambda: np.interp(rng.random(SAMPLES), cdf, grid),
        partial(inversion.rvs, SAMPLES),
    )
    laplace = jax.random.laplace
    compare(
        ["Rejection"],
        lambda: jaxmc.rejection(key, log_normal, laplace, log_laplace, 0.5, samples=SAMPLES),
        partial(rejection_in_numpy, rng),
        partial(sampling.TransformedDensityRejection(Normal(), random_state=rng).rvs, SAMPLES),
    )


if __name__ == "__main__":
    print(", ".join(f"{name} {version(name)}" for name in ("jax", "numpy", "scipy")))
    tables = {"diagnostics": diagnostics, "direct": direct}
    for table in sys.argv[1:] or tables:
        tables[table]()
