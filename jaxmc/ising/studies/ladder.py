"""The temperatures that tempering needs besides those that are asked for."""

import itertools
import math

import numpy as np

from jaxmc.ising.studies.traits import Traits

_MOST_ADDED = 32
_GAP = 1.5  # standard deviations of the energy between neighbours, at which 3 in 10 swap
_SPECIFIC_HEAT = 0.5  # about the peak of a spin glass's


def ladder(traits: Traits, betas: np.ndarray) -> np.ndarray:
    """Falling betas: the given ones, a hot one at which the model mixes, and some in wide gaps."""
    model, typical = traits.model, traits.glassy
    hot = 1 / max(0.8 * typical, traits.aligned, 1e-30)
    rungs = np.unique(betas)
    if rungs[0] > hot or len(rungs) < 2:
        rungs = np.append(min(hot, rungs[0] / 1.1), rungs)
    # On this scale the energy's spread is even. It is linear when hot, and logarithmic when cold.
    knee = math.sqrt(_SPECIFIC_HEAT) / max(typical / math.sqrt(2), 1e-30)
    places = np.arcsinh(rungs / knee)
    gap = max(_GAP / math.sqrt(_SPECIFIC_HEAT * model.sites), np.ptp(places) / _MOST_ADDED, 1e-30)
    between = [
        knee * np.sinh(np.linspace(low, high, math.ceil((high - low) / gap) + 1)[1:-1])
        for low, high in itertools.pairwise(places)
    ]
    return np.sort(np.concatenate([rungs, *between]))[::-1]
