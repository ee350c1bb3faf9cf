"""`jaxmc mix`: how many steps until a chain has mixed."""

import json
import shutil
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import jaxmc
from jaxmc.cli import figures

app = typer.Typer(help="Bound a chain's mixing time from both sides.")

_DEFAULT_BETA = 0.4


def _count(text: str) -> int:
    """A whole number, which may be written as 1e6."""
    if not float(text).is_integer():
        raise typer.BadParameter(f"{text} is not a whole number")
    return int(float(text))


@app.callback(invoke_without_command=True)
def _needs_a_chain(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        raise ValueError("say which chain to study: jaxmc mix ising")


@app.command()
def ising(
    size: Annotated[int, Option(help="Side of the torus.")] = 32,
    dim: Annotated[int, Option(help="Number of dimensions.")] = 2,
    beta: Annotated[
        float | None, Option(help=f"Inverse temperature; {_DEFAULT_BETA} by default.")
    ] = None,
    temperature: Annotated[float | None, Option(help="1 / beta, in units of J.")] = None,
    field: Annotated[float, Option(help="Uniform field h, in units of J.")] = 0.0,
    chains: Annotated[
        int, Option(parser=_count, metavar="<int>", help="Independent pairs of coupled chains.")
    ] = 4096,
    eps: Annotated[float, Option(help="The total variation that counts as mixed.")] = 0.25,
    confidence: Annotated[float, Option(help="Chance that the interval is right.")] = 0.95,
    max_steps: Annotated[
        int, Option(parser=_count, metavar="<int>", help="Give up after this many sweeps.")
    ] = 10_000,
    seed: Annotated[int, Option(help="Fixes all the randomness.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print the whole result as JSON.")] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save the band as .png, .pdf or .svg.")
    ] = None,
) -> None:
    """Sweeps of checkerboard Gibbs until the Ising ferromagnet has mixed, from any start."""
    import jax

    from jaxmc.cli.chart import band_chart
    from jaxmc.host.checks import whole
    from jaxmc.ising.builders import MAX_DIM, MAX_SITES

    beta = _beta(beta, temperature)
    key = jax.random.key(whole("--seed", seed, 0, 2**32 - 1))
    shape = (whole("--size", size, 1, MAX_SITES),) * whole("--dim", dim, 1, MAX_DIM)
    if plot:
        figures.check_destination(plot)
    model = jaxmc.ising.lattice(shape, field=field)
    kernel = jaxmc.ising.heat_bath(model, beta)
    mix = jaxmc.mixing(
        key, kernel, chains=chains, eps=eps, confidence=confidence, max_steps=max_steps
    )

    title = f"Ising model on the {model.name}, beta = {beta:g}, field = {field:g}"
    if as_json:
        settings = {"shape": shape, "beta": beta, "field": field, "seed": seed}
        print(json.dumps(settings | mix.to_dict(), allow_nan=False))
    else:
        print(title)
        print(f"Heat-bath (Gibbs) sweeps, {chains:,} chains, worst case over all starts\n")
        print(band_chart(mix, min(shutil.get_terminal_size().columns, 80), "sweeps"))
        print(f"\n{mix.headline('sweeps')}")
        if mix.reason:
            print(f"No upper end: {mix.reason}.")
    if plot:
        with figures.saved_to(plot) as ax:
            jaxmc.plot.band(mix, ax, unit="sweeps").set_title(title, pad=12)


def _beta(beta: float | None, temperature: float | None) -> float:
    if temperature is None:
        return _DEFAULT_BETA if beta is None else beta
    if beta is not None:
        raise ValueError("give --beta or --temperature, not both")
    if not temperature > 0:
        raise ValueError(f"--temperature must be above 0; got {temperature:g}")
    return 1 / temperature
