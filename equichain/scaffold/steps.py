"""The distance between possible scores, told from the scores as they were printed."""

import numpy as np

from equichain.equating.scales import Array

STEPS = (1, 0.5, 0.25, 0.2, 0.1, 0.05)
_ROUNDING = 0.005 + 1e-9
"""Of a score that is printed with two decimals."""
_MOST_STEPS = 200


def guessed_step(columns: list[Array], strays: int, top: float | None = None) -> float:
    """The coarsest step that fits, overlooking each column's last `strays` rows, which may hold means.

    `top` is the highest possible score, if it is known: a grade out of 10 on 12 items has steps of 10/12.
    """
    body = np.unique(np.concatenate([column[: len(column) - strays] for column in columns]))
    ends = np.concatenate([column[len(column) - strays :] for column in columns])
    step = next((step for step in STEPS if _on_grid(body, step)), None)
    if step is None:
        steps = [top / count for count in range(2, _MOST_STEPS + 1) if top / count > 0.04] if top else []
        steps = sorted([*steps, 1 / 3, 1 / 6, 1 / 8, 1 / 12], reverse=True)
        return next((float(f"{step:.15g}") for step in steps if _on_grid(body, step, _ROUNDING)), 1)
    return 0.5 if step == 1 and not _on_grid(ends, 1) and _on_grid(ends, 0.5) else step


def outward(score: float, step: float) -> float:
    """The point of the grid that a score was rounded from, or else the next one away from 0."""
    steps = np.ceil(abs(score) / step - min(_ROUNDING / step, 0.1))
    return round(float(np.sign(score) * steps * step), 12)


def continuous(column: Array) -> bool:
    """Whether values lie on no grid of scores, as weights, times and ability estimates do."""
    values = np.unique(column[np.isfinite(column)])
    return len(values) > 8 and not (_on_grid(values, STEPS[-1]) or _on_grid(values, 1 / 12, _ROUNDING))


def _on_grid(scores: Array, step: float, within: float = 1e-7) -> bool:
    scores = scores[np.isfinite(scores)]
    return bool(np.allclose(scores, step * np.rint(scores / step), rtol=0, atol=within))
