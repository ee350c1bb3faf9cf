"""`jaxmc mix cycle`, `torus` and `hypercube`."""

import inspect
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jaxmc
from jaxmc.cli import figures
from jaxmc.cli.bands import Plot, show
from jaxmc.cli.large import Saving, large_run
from jaxmc.cli.lattices import Dim, Drift, Moves, Stay, dimension, drift_of, shape_of
from jaxmc.cli.mix import Averaged, Chains, MaxSteps, refuse_period
from jaxmc.cli.options import Confidence, Eps, Json, Seed, key_of
from jaxmc.host.text import counted

_MAX_STEPS = 100_000


@large_run
def cycle(
    size: Annotated[int, Option(help="Number of points on the cycle.")] = 100,
    stay: Stay = 0.5,
    drift: Drift = "0",
    averaged: Averaged = False,
    chains: Chains = 4096,
    eps: Eps = 0.25,
    confidence: Confidence = 0.95,
    max_steps: MaxSteps = _MAX_STEPS,
    seed: Seed = 0,
    as_json: Json = False,
    plot: Plot = None,
    *,
    saving: Saving,
) -> None:
    """Steps until the lazy walk on a cycle has mixed."""
    study = averaged, chains, eps, confidence, max_steps, seed, as_json, plot
    inspect.unwrap(torus)(size, 1, "axis", stay, drift, *study, saving=saving)


@large_run
def torus(
    size: Annotated[int, Option(help="Side of the torus.")] = 32,
    dim: Dim = 2,
    moves: Moves = "axis",
    stay: Stay = 0.5,
    drift: Drift = "0",
    averaged: Averaged = False,
    chains: Chains = 4096,
    eps: Eps = 0.25,
    confidence: Confidence = 0.95,
    max_steps: MaxSteps = _MAX_STEPS,
    seed: Seed = 0,
    as_json: Json = False,
    plot: Plot = None,
    *,
    saving: Saving,
) -> None:
    """Steps until the lazy walk on a torus has mixed."""
    shape, bias = shape_of("--size", size, dim), drift_of(drift)
    walk = jaxmc.walks.torus(shape, moves, stay=stay, drift=bias)
    settings = {"shape": shape, "moves": moves, "stay": stay, "drift": bias} if as_json else None
    options = {"chains": chains, "eps": eps, "confidence": confidence, "max_steps": max_steps}
    _study(walk, settings, seed, averaged, plot, options | saving)


@large_run
def hypercube(
    dim: Annotated[int, Option("--dim", "--size", help="Number of coordinates.")] = 100,
    stay: Stay = 0.5,
    averaged: Averaged = False,
    chains: Chains = 4096,
    eps: Eps = 0.25,
    confidence: Confidence = 0.95,
    max_steps: MaxSteps = _MAX_STEPS,
    seed: Seed = 0,
    as_json: Json = False,
    plot: Plot = None,
    *,
    saving: Saving,
) -> None:
    """Steps until the lazy walk on the hypercube has mixed: a cutoff at (1/2) n ln n."""
    walk = jaxmc.walks.hypercube(dimension(dim), stay=stay)
    options = {"chains": chains, "eps": eps, "confidence": confidence, "max_steps": max_steps}
    _study(
        walk,
        {"dim": dim, "stay": stay} if as_json else None,
        seed,
        averaged,
        plot,
        options | saving,
    )


def _study(
    walk: Any,
    settings: dict[str, Any] | None,
    seed: int,
    averaged: bool,
    plot: Path | None,
    options: dict[str, Any],
) -> None:
    if plot:
        figures.check_destination(plot)
    if not averaged:
        refuse_period(walk.known_equilibrium().period, "give --stay a value above 0, or ")
    mix = jaxmc.mixing(key_of(seed), walk, averaged=averaged, **options)
    setup = f"{counted(mix.chains, 'chain')}, worst case over all starts"
    show(mix, settings and settings | {"seed": seed}, [repr(walk), setup, ""], "steps", plot)
