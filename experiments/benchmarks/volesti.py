"""Run volesti on a polytope for `volume.py`, in a Python 3.10 of its own, and print JSON."""

import json
import math
import sys
import time

import numpy as np
from volestipy import HPolytope

if __name__ == "__main__":
    path, runs, walk, length = sys.argv[1:]
    with np.load(path) as body:
        matrix, bounds = np.ascontiguousarray(body["A"]), body["b"]
    began = time.perf_counter()
    volumes = [
        HPolytope(matrix, bounds).compute_volume(int(length), 0.1, "cooling_balls", walk, seed + 1)
        for seed in range(int(runs))
    ]
    seconds = (time.perf_counter() - began) / int(runs)
    print(json.dumps([seconds, [math.log(volume) for volume in volumes]]))
