"""Gibbs sampling: updates of one block at a time, in a scan."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp

from jaxmc.core.functions import function_of
from jaxmc.core.kernel import Kernel
from jaxmc.host.checks import check_scan
from jaxmc.kernels.blocks import Block
from jaxmc.kernels.combinators import Cycle, Mixture
from jaxmc.kernels.conditionals import Redraw
from jaxmc.kernels.discrete import derived
from jaxmc.kernels.target import OnTarget


def gibbs(
    conditionals: Any, scan: str = "systematic", *, values: Any = None, blocks: Any = None
) -> Kernel:
    """Redraw each coordinate, or block of them, from its law given the rest.

    Args:
        conditionals: A list with one update for each entry of the position, or a dict from a name,
            an index or a tuple of those to the update of that block. An update is one of:
            a function `draw(key, position)` that returns the block's new value;
            a pair `(draw, log_prob)`, whose `log_prob(value, position)` is normalised, and gives
            `mixing` a maximal coupling;
            a Metropolis kernel, or a `gibbs` with `values`, on the whole position's log-density.
            With `values`, this argument is instead the log-density of an array of coordinates.
        scan: "systematic" makes each update in turn. "forward-backward" then goes back again, and
            "random" makes one update a step, chosen by each chain. Only those two are reversible.
        values: What each coordinate can be: a list of numbers, or n for 0 to n - 1.
        blocks: With `values`, the groups of flat indices to redraw jointly. The rest go singly.

    >>> import jax, jaxmc
    >>> def given(other):
    ...     return lambda key, x: 0.6 * x[other] + 0.8 * jax.random.normal(key)
    >>> kernel = gibbs([given(1), given(0)])
    >>> run = jaxmc.sample(jax.random.key(0), kernel, [0.0, 0.0], observe={"xy": jnp.prod})
    >>> print(f"{run.mean['xy']:.1f}")
    0.6
    """
    check_scan(scan)
    if callable(conditionals):
        if values is None:
            raise ValueError("to derive conditionals from a log-density, gibbs needs values")
        return derived(conditionals, values, blocks, scan)
    if values is not None or blocks is not None:
        raise ValueError("values and blocks go with a log-density; name a block by a dict's key")

    if isinstance(conditionals, Mapping):
        entries = [(Block.of(keys), update) for keys, update in conditionals.items()]
    elif isinstance(conditionals, Sequence):
        entries = [(Block(i, len(conditionals)), update) for i, update in enumerate(conditionals)]
    else:
        raise TypeError(f"conditionals must be a list or a dict; got {type(conditionals).__name__}")
    if not entries:
        raise ValueError("conditionals is empty")
    members = tuple(_on_block(*entry) for entry in entries)
    names, forward = tuple(str(block) for block, _ in entries), tuple(range(len(entries)))
    if scan == "random":
        return Mixture(members, names, jnp.zeros(len(members)))
    return Cycle(members, names, forward if scan == "systematic" else forward + forward[-2::-1])


def _on_block(block: Block, update: Any) -> Kernel:
    name = f"the conditional of {block}"
    if isinstance(update, OnTarget):
        return dataclasses.replace(update, block=block)
    if isinstance(update, Kernel):
        raise TypeError(
            f"{name} is a kernel that can't be kept to a block: combine it with jaxmc.cycle"
        )
    if isinstance(update, tuple) and len(update) == 2:
        draw = function_of(name, "(key, position)", update[0])
        return Redraw(draw, function_of("log_prob", "(value, position)", update[1]), block)
    return Redraw(function_of(name, "(key, position)", update), None, block)
