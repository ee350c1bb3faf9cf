"""Counters beyond 32 bits, and means over more steps than a float32 can count."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxmc
from jaxmc import ising
from jaxmc.core import Kernel, Noise
from jaxmc.core.archive import InMemory
from jaxmc.core.devices.choice import Devices
from jaxmc.core.observers import position
from jaxmc.core.runner import Plan, Runner
from jaxmc.core.starts import resolve_start
from jaxmc.core.trees import pytree
from jaxmc.finite import MarkovChain
from jaxmc.host.progress import Bar
from jaxmc.ising.assembly import MAX_SITES
from jaxmc.ising.chances import Chance, Uniforms, bit_by_bit
from tests.exact import FALSE_ALARM, SIGMAS

CHAINS, STEPS = 64, 6
LONG, OFFSET = 10**8, np.float32(1000.1)
ULP = float(np.spacing(OFFSET))


def glass():
    return ising.spin_glass(jax.random.key(0), ising.lattice((2, 2)), "gaussian")


# Each forgets where it was in one step, so that equal noise would show as equal draws.
FORGETFUL = {
    "user's keys": lambda: (jaxmc.from_step(lambda key, x: jax.random.uniform(key)), 0.0),
    "light": lambda: (MarkovChain(np.full((16, 16), 1 / 16)).kernel(), 0),
    "packed": lambda: (ising.heat_bath(ising.lattice((2, 2)), 0), "up"),
    "bit by bit": lambda: (ising.heat_bath(glass(), 0), "up"),
    "forked": lambda: (jaxmc.cycle(jaxmc.gibbs(lambda x: 0.0, values=16)), np.zeros(1, np.int32)),
}


def draws_from(key, kernel, start, first):
    """The positions after steps `first`, `first + 1` and so on, a row for each."""
    origin, noise = resolve_start(start, None, CHAINS), Noise.from_key(key).at(first)
    runner = Runner(
        kernel, origin, noise, Plan([position], STEPS), archive=InMemory(STEPS, Devices())
    )
    runner.advance(STEPS, Bar("", None, False))
    return np.moveaxis(runner.trace()[0], 1, 0).reshape(STEPS, -1)


def are_distinct(rows):
    return len(np.unique(rows, axis=0)) == len(rows)


@pytest.mark.parametrize("name", FORGETFUL)
def test_steps_beyond_32_bits_repeat_no_noise(key, name):
    kernel, start = FORGETFUL[name]()
    firsts = [-3, 2**31 - 3, 2**32 - 3, 2**33 - 3, 2**48 - 3]
    runs = [draws_from(key, kernel, start, first) for first in firsts]
    assert are_distinct(np.concatenate(runs))
    for first, run in zip(firsts, runs, strict=True):  # the loop's carry against the host's
        np.testing.assert_array_equal(run[3:], draws_from(key, kernel, start, first + 3)[:3])


def test_words_times_rows_beyond_32_bits_repeat_no_noise(key):
    noise, shape = Noise.from_key(key), (4, 2, 256)
    fair = [Chance(jnp.float32(0.5), jnp.bool_(False))] * 8

    @jax.jit
    def drawn(row):
        planes = jnp.stack(Uniforms.draw(noise, shape, row).planes, axis=-1)
        return planes, bit_by_bit(noise, shape, row, lambda: fair)

    # In one flat index of 32 bits, with 1,024 words to a row, those from 2**22 on would be row 0.
    rows = [0, 2**16, 2**20, 2**22, 2**24, 2**28, MAX_SITES - 2]
    planes, words = map(np.stack, zip(*map(drawn, rows), strict=True))
    assert are_distinct(planes.reshape(-1, planes.shape[-1]))
    assert are_distinct(words.reshape(-1, 2))


@pytree
class Clock(Kernel):
    """Its position is the step that the noise belongs to, as a high and a low word."""

    def step(self, noise, state):
        return jnp.stack([noise.step_high, noise.step_low])[None], {}


@pytest.mark.parametrize(("first", "thin"), [(2**32 + 4, 1), (3, 2**32 + 1), (2**47, 2**47)])
def test_a_draw_comes_at_the_right_step_beyond_32_bits(key, first, thin):
    origin, due = resolve_start(np.zeros(2, np.uint32), None, 1), first + thin * (thin > 1)
    noise = Noise.from_key(key).at(due - 8)
    runner = Runner(
        Clock(), origin, noise, Plan([position], 1), first, thin, archive=InMemory(1, Devices())
    )
    runner.steps = runner._taken = due - 8  # taking them would need a minute, or a month
    runner.advance(8, Bar("", None, False))
    high, low = map(int, runner.trace()[0][0, 0])
    assert (high << 32) + low + 1 == due


def check_long_mean(run, name, exact, variance):
    """`variance` is that of one chain's mean, times the steps."""
    means, spread = np.asarray(run.chain_mean[name], float), (variance / LONG) ** 0.5
    assert run.mean[name].dtype == np.float32
    rounding = 2 * float(np.spacing(np.float32(exact)))  # of the sum, the quotient and the mean
    assert (
        np.abs(means - exact).max()
        < stats.norm.isf(FALSE_ALARM / 2 / len(means)) * spread + rounding
    )
    assert abs(float(run.mean[name]) - exact) < SIGMAS * spread / len(means) ** 0.5 + rounding
    low, high = stats.chi2.ppf([FALSE_ALARM / 2, 1 - FALSE_ALARM / 2], len(means) - 1)
    squares = float(run.stderr[name]) ** 2 * len(means) * (len(means) - 1) / spread**2
    assert low < squares < high


@pytest.mark.slow
def test_a_light_kernels_means_stay_right_for_1e8_steps(key):
    up, down = 1 / 16, 3 / 16
    kernel = MarkovChain([[1 - up, up], [down, 1 - down]]).kernel()
    observe = {"offset": lambda x: OFFSET + 8 * x.astype(np.float32), "flag": lambda x: x == 1}
    run = jaxmc.sample(key, kernel, 0, chains=16, burn_in=100, steps=LONG, observe=observe)
    p, second = up / (up + down), 1 - up - down
    variance = p * (1 - p) * (1 + second) / (1 - second)
    check_long_mean(run, "flag", p, variance)
    check_long_mean(run, "offset", float(OFFSET) + 8 * p, 64 * variance)


@pytree
class Beat(Kernel):
    """Every fourth step ends at 1, and reports it. With no noise to draw, a step is quick."""

    def step(self, noise, state):
        beat = jnp.broadcast_to(noise.step_low % 4 == 0, state.shape)
        return beat.astype(np.float32), {"rate": beat}


@pytest.mark.slow
def test_a_plain_kernels_means_and_rates_stay_right_for_1e8_steps(key):
    observe = {"offset": lambda x: OFFSET + x}
    run = jaxmc.sample(key, Beat(), np.float32(0), chains=1, steps=LONG, observe=observe)
    assert run.mean["offset"].dtype == np.float32
    assert abs(float(run.mean["offset"]) - (float(OFFSET) + 1 / 4)) < 2 * ULP
    assert run.info["rate"] == 1 / 4
