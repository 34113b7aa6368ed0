"""Times one Python program for benchmarks/irt_peers.py: python irt_python_peers.py FOLDER PROGRAM MODEL

A job starts from an array in memory. Its CPU seconds go to stdout, and its results to FOLDER/answer.csv.
"""

import importlib
import sys
import time
from pathlib import Path
from types import ModuleType

import numpy as np


def in_mirt(mirt: ModuleType, scores: np.ndarray, model: str) -> tuple[np.ndarray, np.ndarray]:
    """Its 1PL holds the spread of ability at 1, which is the simulated one. Its grid is Gauss-Hermite."""
    family, priors = {"rasch": "1PL", "2pl": "GPCM" if scores.max() > 1 else "2PL", "3pl": "3PL"}[model], None
    if model == "3pl":
        from mirt.estimation.priors import BetaPrior, LogNormalPrior

        # This beta density has the mode and the curvature of Equichain's normal one in the logit.
        priors = {"discrimination": LogNormalPrior(0.2, 0.5), "guessing": BetaPrior(6.0, 21.2)}
    found = mirt.fit_mirt(scores, family, n_quadpts=61, priors=priors).model.parameters
    return found["discrimination"], found["steps"][:, 0] if family == "GPCM" else found["difficulty"]


def in_girth(girth: ModuleType, scores: np.ndarray, model: str) -> tuple[np.ndarray, np.ndarray]:
    """It fixes the spread of ability, so its Rasch model has a common slope."""
    fit = girth.onepl_mml if model == "rasch" else girth.twopl_mml
    found = fit(scores.T, options={"quadrature_n": 61, "quadrature_bounds": (-6, 6)})
    slopes, difficulties = found["Discrimination"], found["Difficulty"]
    return (np.ones(len(difficulties)), slopes * difficulties) if model == "rasch" else (slopes, difficulties)


if __name__ == "__main__":
    folder, program, model = sys.argv[1:]
    package = importlib.import_module(program)
    scores = np.loadtxt(Path(folder, "form1.csv"), int, delimiter=",", skiprows=1)
    fit = {"mirt": in_mirt, "girth": in_girth}[program]
    fit(package, scores[:500, :5], model)  # loads whatever is imported late
    start = time.process_time()
    slopes, difficulties = fit(package, scores, model)
    print(time.process_time() - start)
    answer = np.column_stack([slopes, -slopes * difficulties])
    np.savetxt(Path(folder, "answer.csv"), answer, delimiter=",", header="slope,intercept", comments="")
