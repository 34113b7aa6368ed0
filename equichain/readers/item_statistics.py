"""Each item's difficulty and discrimination, and those of its distractors, for the checks. No answer is named."""

from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.readers.item_scores import ItemScores


def item_statistics(item_scores: ItemScores, counts: Array) -> tuple[dict[str, Array], float | None]:
    """Statistics by item, and coefficient alpha. `counts` has the examinees for whom each record stands, or 0.

    `mean` and `variance` are of the share of the item's range, and `correlation` is with the rest of the total.
    `rival_correlation` is the highest such correlation of a distractor, and `rival_share` the most popular one's share.
    """
    scoring, shares = item_scores.scoring, counts / counts.sum()
    scored = scoring.parts["total"]
    total = sum((np.maximum(item_scores.steps[key], 0) for key in scored), np.zeros(len(shares)))
    total -= shares @ total
    table = []
    for key, item in scoring.used.items():
        steps = np.maximum(item_scores.steps[key], 0).astype(float)
        mean = shares @ steps
        steps -= mean
        rest = total - steps if key in scored else total
        variance, spread, weighted = shares @ steps**2, shares @ rest**2, shares * rest
        strength, popular = _distractors(item_scores.answers.get(key), shares, weighted, spread)
        top = (item.max - item.min) / scoring.scale(item).step
        correlation = _correlation(weighted @ steps, variance * spread)
        table.append([mean / top, variance / top**2, correlation, strength, popular, key in scored, variance])
    *columns, variances = np.array(table, float).T
    statistics = dict(
        zip(["mean", "variance", "correlation", "rival_correlation", "rival_share", "scored"], columns, strict=True)
    )
    spread, count = shares @ total**2, len(scored)
    alpha = None
    if count > 1 and spread > 1e-12:
        alpha = round(float(count / (count - 1) * (1 - variances @ statistics["scored"] / spread)), 12)
    return statistics, alpha


def _correlation(covariance: Any, variances: Any) -> Any:
    """Zero where either side does not vary."""
    return np.where(variances > 1e-12, covariance / np.sqrt(np.maximum(variances, 1e-12)), 0.0)


def _distractors(
    answers: tuple[list[str], Array] | None, shares: Array, weighted_rest: Array, spread: float
) -> tuple[float, float]:
    if answers is None:
        return 0.0, 0.0
    labels, codes = answers
    chosen, covariance = (np.bincount(codes, values, len(labels)) for values in (shares, weighted_rest))
    options = np.array([len(label) == 1 and label.isalnum() for label in labels])
    correlations = _correlation(covariance, chosen * (1 - chosen) * spread) * options
    return max(float(correlations.max()), 0.0), float((chosen * options).max())
