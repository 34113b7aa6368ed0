"""What the checks need to know of each item, so that no response has to be kept."""

from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.readers.item_lists import Blueprint
from equichain.readers.item_scores import Matrix


def item_statistics(
    matrix: Matrix, plan: Blueprint, step: float, weights: Array
) -> tuple[dict[str, Array], dict[str, Any]]:
    """Statistics by item, and their part of the summary. `weights` is 0 for a record that is left out.

    `mean` and `variance` are of the share of the item's range. `correlation` is with the rest of the total,
    and `rival_correlation` is that of the wrong answer which the best examinees choose most. `rival_share`
    is the share who chose the most popular wrong answer.
    """
    items, scored = plan.used, plan.parts["total"]
    shares = weights / weights.sum()
    total = sum((np.maximum(matrix.steps[key], 0) for key in scored), np.zeros(len(shares)))
    total -= shares @ total
    table, rivals = [], []
    for key, item in items.items():
        steps = np.maximum(matrix.steps[key], 0).astype(float)
        mean = shares @ steps
        steps -= mean
        rest = total - steps if key in scored else total
        variance, spread, weighted = shares @ steps**2, shares @ rest**2, shares * rest
        rival, strength, popular = _rival(matrix.answers.get(key), shares, weighted, spread)
        top = (item.max - item.min) / step
        correlation = _correlation(weighted @ steps, variance * spread)
        table.append([mean / top, variance / top**2, correlation, strength, popular, key in scored, variance])
        rivals.append(rival)
    *columns, variances = np.array(table, float).T
    statistics = dict(
        zip(["mean", "variance", "correlation", "rival_correlation", "rival_share", "scored"], columns, strict=True)
    )
    spread, count = shares @ total**2, len(scored)
    alpha = None
    if count > 1 and spread > 1e-12:
        alpha = round(float(count / (count - 1) * (1 - variances @ statistics["scored"] / spread)), 12)
    return statistics, {
        "items": [item.name for item in items.values()],
        "rivals": rivals,
        "parts": {column: [item.name for item in part.values()] for column, part in plan.parts.items()},
        "reliability": alpha,
    }


def _correlation(covariance: Any, variances: Any) -> Any:
    """Zero where either side does not vary."""
    return np.where(variances > 1e-12, covariance / np.sqrt(np.maximum(variances, 1e-12)), 0.0)


def _rival(
    answers: tuple[list[str], Array] | None, shares: Array, weighted_rest: Array, spread: float
) -> tuple[str, float, float]:
    if answers is None:
        return "", 0.0, 0.0
    labels, codes = answers
    chosen, covariance = (np.bincount(codes, values, len(labels)) for values in (shares, weighted_rest))
    options = np.array([len(label) == 1 and label.isalnum() for label in labels])
    correlations = _correlation(covariance, chosen * (1 - chosen) * spread) * options
    best = int(np.argmax(correlations))
    strength, popular = max(float(correlations[best]), 0.0), float((chosen * options).max())
    return labels[best].upper() if strength else "", strength, popular
