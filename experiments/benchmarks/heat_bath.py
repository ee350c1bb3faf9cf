"""Time the packed heat-bath kernel and the main job beside mcising and thrml.

    pip install ".[bench]" && python experiments/benchmarks/heat_bath.py

It prints the tables of docs/performance.md. Nothing else should be running.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version

import jax
import numpy as np
import peers
import psutil
from timing import CORES, Sweeps, header, rates, row, seconds

import jaxmc
from jaxmc import ising

MEASURED = {"e": ising.energy, "m": ising.magnetization}
BETA = {2: 0.4, 3: 0.22}


def ours(model: ising.Model, beta: float, chains: int, **options: object) -> tuple[Sweeps, int]:
    """A whole call of `sample`, with the start and the unpacking of the final positions."""
    key, kernel = jax.random.key(0), ising.heat_bath(model, beta)

    def sweeps(steps: int) -> None:
        jaxmc.sample(
            key, kernel, chains=chains, steps=steps, progress=False, **options
        ).final.block_until_ready()

    return sweeps, model.sites * chains


def inside_jit(model: ising.Model, beta: float, chains: int) -> tuple[Sweeps, int]:
    key, kernel = jax.random.key(0), ising.heat_bath(model, beta)
    run = jax.jit(
        lambda key, kernel, n: jaxmc.sample(key, kernel, chains=chains, steps=n).final,
        static_argnums=2,
    )
    return lambda steps: run(key, kernel, steps).block_until_ready(), model.sites * chains


def against_mcising() -> None:
    rng = np.random.default_rng(0)
    pairs = rng.integers(1000, size=(6000, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    complete = np.transpose(np.triu_indices(100, 1))
    cases = [  # name, model, chains, and the side and dimension of mcising's nearest lattice
        ("32x32", ising.lattice((32, 32)), 4096, 32, 2),
        ("8x8", ising.lattice((8, 8)), 4096, 8, 2),
        ("128x128", ising.lattice((128, 128)), 4096, 128, 2),
        ("1024x1024", ising.lattice((1024, 1024)), 32, 1024, 2),
        ("16x16x16, +-J", ising.lattice((16,) * 3, rng.choice([-1, 1], 3 * 16**3)), 4096, 16, 3),
        ("45x45", ising.lattice((45, 45)), 1000, 45, 2),
        ("99x99, open", ising.lattice((99, 99), periodic=False), 200, 99, 2),
        ("128x128", ising.lattice((128, 128)), 32, 128, 2),
        ("8x8", ising.lattice((8, 8)), 32, 8, 2),
        ("128x128", ising.lattice((128, 128)), 1, 128, 2),
        ("Random graph, 1,000 sites, mean degree 12", ising.graph(pairs), 4096, None, 3),
        ("Complete graph, 100 sites", ising.graph(complete, 0.04), 4096, None, 3),
    ]
    header("Model", "Chains", "jaxmc", "mcising", "Ratio", "Share left when measuring")
    for name, model, chains, side, dim in cases:
        contenders = [
            ours(model, BETA[dim], chains),
            ours(model, BETA[dim], chains, observe=MEASURED),
        ]
        if side:
            contenders.append((peers.mcising(side, dim, BETA[dim]), side**dim * CORES))
        bare, measured, *peer = rates(*contenders)
        beside = (f"{peer[0]:.2f}", f"{bare / peer[0]:.3g}x") if peer else ("-", "-")
        row(name, f"{chains:,}", f"{bare:.3g}", *beside, f"{measured / bare:.2f}")


def against_thrml() -> None:
    model = ising.lattice((32, 32))
    settings = [(chains, keys) for chains in (256, 4096) for keys in ("threefry2x32", "philox4x32")]
    others = [(peers.thrml(model, 0.4, *setting), model.sites * setting[0]) for setting in settings]
    bare, nested, *peer = rates(ours(model, 0.4, 4096), inside_jit(model, 0.4, 4096), *others)
    same, best = max(peer[2:]), max(peer)
    header(
        "32x32, 4,096 chains", "jaxmc", "thrml, 4,096 chains", "Ratio", "thrml at its best", "Ratio"
    )
    for name, rate in ("`sample`", bare), ("`sample` inside a plain `jax.jit`", nested):
        row(
            name,
            f"{rate:.3g}",
            f"{same:.3f}",
            f"{rate / same:.0f}x",
            f"{best:.3f}",
            f"{rate / best:.0f}x",
        )


def fresh_process(arguments: Sequence[str]) -> str:
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True
    ).stdout


def whole_commands() -> None:
    yardstick = np.median([seconds(peers.mcising(128, 2, 0.4), 10_000) for _ in range(3)])
    header("Command", "Seconds", "Times mcising's 10,000 sweeps", "t_mix")
    for options in "", " --size 8", " --size 128 --beta 0.35", " --beta 0.6":
        arguments = f"-m jaxmc mix ising --json{options}".split()
        t_mix = json.loads(fresh_process(arguments))["t_mix"]
        taken = np.median([seconds(fresh_process, arguments) for _ in range(3)])
        row(
            f"`jaxmc mix ising{options}`",
            f"{taken:.1f}",
            f"{taken / yardstick:.1f}",
            json.dumps(t_mix),
        )


def building_and_memory() -> None:
    header("Figure", "Value")
    taken = [seconds(lambda: jax.block_until_ready(ising.lattice((1024, 1024)))) for _ in range(3)]
    row("Building the 1024x1024 model, slowest of 3", f"{max(taken):.2f} s")
    key, kernel = jax.random.key(0), ising.heat_bath(ising.lattice((256, 256)), 0.4)
    process = psutil.Process()
    jaxmc.sample(key, kernel, chains=32_768, steps=0)
    for steps in 20, 200:
        before = process.memory_info().rss
        run = jaxmc.sample(key, kernel, chains=32_768, steps=steps, progress=False)
        bits = 8 * (process.memory_info().rss - before) / 2**31
        row(f"Memory held by a run of 2^31 spins, steps = {steps}", f"{bits:.2f} bits per spin")
        del run


if __name__ == "__main__":
    versions = ", ".join(f"{name} {version(name)}" for name in ("jax", "mcising", "thrml"))
    print(f"{jax.devices()[0].device_kind}, {CORES} cores; {versions}")
    against_mcising()
    against_thrml()
    whole_commands()
    building_and_memory()
