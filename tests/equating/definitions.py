"""Presmoothing, percentile ranks and the delta method, written out slowly on tables of counts."""

import numpy as np
import pandas as pd


def fitted(counts, degree, cross=0):
    """A Poisson regression of a table of counts on powers of its scores, by iteratively reweighted least squares."""
    x, v = (axis.ravel() for axis in np.meshgrid(*(np.linspace(-1, 1, size) for size in counts.shape), indexing="ij"))
    powers = [(i, j) for i in range(degree + 1) for j in range(degree + 1) if i * j == 0 or max(i, j) <= cross]
    design, y = np.column_stack([x**i * v**j for i, j in powers]), counts.ravel()
    logs = np.log(y + 0.5)
    for _ in range(40):
        roots = np.exp(logs / 2)
        logs = design @ np.linalg.lstsq(design * roots[:, None], logs * roots + (y - roots**2) / roots)[0]
    return np.exp(logs).reshape(counts.shape)


def as_frame(counts):
    total, anchor = np.indices(counts.shape).reshape(2, -1)
    frame = pd.DataFrame({"total": total, "anchor": anchor, "count": np.rint(counts.ravel()).astype(int)})
    return frame if counts.shape[1] > 1 else frame.drop(columns="anchor")


def edges(counts):
    """The distribution function of scores 0, 1, … that are each spread over their step: its scores and its ranks."""
    return np.arange(len(counts) + 1) - 0.5, np.append(0, np.cumsum(counts)) / counts.sum()


def rank(counts, scores):
    return np.interp(scores, *edges(counts))


def quantile(counts, ranks):
    return np.interp(ranks, *edges(counts)[::-1])


def effects(function, counts, step=1e-4):
    """By finite differences, a matrix E with a row for each value of `function`, whose covariance is E Eᵀ."""
    moves = step * (np.eye(counts.size) - counts.ravel() / counts.sum()).reshape(-1, *counts.shape)
    slopes = np.array([function(counts + move) - function(counts - move) for move in moves]) / (2 * step)
    return slopes.T * np.sqrt(counts.ravel())


def variance(function, counts):
    return (effects(function, counts) ** 2).sum(axis=1)


def counts_of(seed, n, a, b, top=12):
    """The counts of about `n` beta-binomial totals, with at least one examinee at every score."""
    random = np.random.default_rng(seed)
    return 1 + np.bincount(random.binomial(top, random.beta(a, b, n)), minlength=top + 1)
