"""Time a fit of 10^7 steps beside deeptime, from the array of states to the transition matrix.

    pip install ".[bench]" && python experiments/benchmarks/fitting.py

deeptime's rate is scaled up to two cores if it uses fewer. Nothing else should be running.
"""

import numpy as np
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.msm import MarkovStateModel, MaximumLikelihoodMSM
from timing import cores, header, milliseconds, row

from jaxmc.finite.fitting import fit

STEPS = 10**7


def compare(n: int, reversible: bool) -> None:
    matrix = np.random.default_rng(0).dirichlet(np.ones(n), n)
    path = MarkovStateModel(matrix).simulate(STEPS, start=0, seed=1)

    def ours() -> np.ndarray:
        return fit(path, reversible=reversible).matrix

    def theirs() -> np.ndarray:
        counts = TransitionCountEstimator(1, "sliding").fit_fetch(path)
        return MaximumLikelihoodMSM(reversible=reversible).fit_fetch(counts).transition_matrix

    difference, used = abs(ours() - theirs()).max(), cores(theirs)
    own, peer = milliseconds(ours, theirs)
    ratio = f"{peer * used / 2 / own:.1f}x"
    kind = "reversible" if reversible else "plain"
    row(f"{n:,}", kind, f"{own:.0f}", f"{peer:.0f}", f"{used:.0f}", ratio, f"{difference:.0e}")


if __name__ == "__main__":
    header("States", "Fit", "jaxmc, ms", "deeptime, ms", "Its cores", "Ratio", "Difference")
    for reversible in (False, True):
        for n in (3, 10, 1000):
            compare(n, reversible)
