"""`jaxmc solve`: optimisation problems in files."""

import typer

app = typer.Typer(help="Solve max-cut, vertex cover, clique or QUBO by annealing.")
