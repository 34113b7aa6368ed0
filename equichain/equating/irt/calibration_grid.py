"""How fine a grid of ability a calibration needs."""

from dataclasses import replace

import numpy as np

from equichain.equating.irt.items import Grid, Parameters, normal_grid
from equichain.equating.scales import Array

_WIDEST_STEP = 1.5
_MOST_DIVISIONS = 4


def finer_grid(parameters: Parameters, examinees: Array) -> Grid | None:
    """A grid to use in place of `normal_grid()`, or None if that serves. `examinees` were given each item.

    A sum over steps of r posterior standard deviations has a relative error of 2 exp(−2π² / r²), which is 0.03% at
    r = 1.5 and 22% at r = 3. Past 1.5, the steps are divided to bring r down to 1. The narrowest posterior has a
    variance of about 1 / the highest test information. Guessing leaves about (1 − c) / (1 + c) of an item's.
    """
    items, points = parameters.items, parameters.grid.points
    probabilities = replace(items, guessing=np.zeros(len(items.names))).probabilities(points[::2])
    scores = np.arange(probabilities.shape[-1])
    variances = probabilities @ scores**2 - (probabilities @ scores) ** 2
    shares = examinees / examinees.max() * (1 - items.guessing) / (1 + items.guessing)
    step = (points[1] - points[0]) * np.sqrt(np.abs(variances @ (shares * items.slopes**2)).max())
    if step <= _WIDEST_STEP:
        return None
    return normal_grid(size=1 + (len(points) - 1) * min(int(np.ceil(step)), _MOST_DIVISIONS))
