"""Signs that the columns taken for a form's items do not make up its total. Each function says what it found."""

from collections.abc import Mapping

import numpy as np

from equichain.equating.scales import Array
from equichain.scaffold.file_profile import FEWEST_ITEMS
from equichain.scaffold.headers import by_pattern, names_written_item

_FEWEST_EXAMINEES = 30
_LOWEST_ALPHA = 0.4


def unlike_the_rest(items: Mapping[str, Array]) -> str | None:
    """Where most items are named alike, a few other columns may be facts, and any with more points may be subscores.

    `items` has the distinct scores on each.
    """
    runs = sorted(by_pattern(items).values(), key=len)
    if sum(len(run) for run in runs if len(run) >= FEWEST_ITEMS) < 0.7 * len(items):
        return None
    top = max(items[name].max(initial=1) for name in runs[-1])
    for run in runs[:-1]:
        unlike = len(run) < FEWEST_ITEMS or all(items[name].max(initial=1) > top for name in run)
        if unlike and not names_written_item(run[0]):
            return f"column '{run[0]}' is unlike the others, and was taken for an item"
    return None


def like_numbered_answers(scores: Array) -> str | None:
    """Points on one item go with points on the others, and options' numbers do not. A row of `scores` is an item."""
    if scores.shape[1] < _FEWEST_EXAMINEES or np.median(scores.max(axis=1)) < 2:
        return None
    if scores.var(axis=1).sum() > (1 - _LOWEST_ALPHA * (1 - 1 / len(scores))) * scores.sum(axis=0).var():
        return "the items hardly correlate, so these may be numbered answers that need a key"
    return None


def other_total(header: str, total: Array, sums: Array) -> str | None:
    """Whether the file's own total is neither the sum of the items nor that sum on another scale, such as percent."""
    known = np.isfinite(total) & (sums > 0)
    if known.sum() < 3:
        return None
    total, sums = total[known], sums[known]
    if np.mean(np.abs(total - np.median(total / sums) * sums) <= 0.51) > 0.9:
        return None
    return f"the file's '{header}' is not the sum that the key gives"
