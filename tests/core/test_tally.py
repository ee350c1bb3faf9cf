import dataclasses

import jax.numpy as jnp
import numpy as np

from jaxmc.core.tally import Tally


def test_counts_of_flags_pass_32_bits():
    flags = jnp.array([True, False])
    tally = Tally.empty(flags, None)
    for _ in range(9):  # each stands for a longest chunk
        tally = dataclasses.replace(tally, total=tally.total + np.uint32(2**30 - 1))
        tally = tally.add(flags).settled()
    exact = np.asarray(tally.excess, np.int64) * 2**31 + np.asarray(tally.total)
    np.testing.assert_array_equal(exact, [9 * 2**30, 9 * 2**30 - 9])
    np.testing.assert_allclose(tally.sums(), exact, rtol=1e-7)
