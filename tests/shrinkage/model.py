"""The hierarchical model of docs/small-samples.md, summed by brute force, and groups to try it on."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from tests.support.chains import link, plan_of

RAW = np.arange(41)


def true_values(y, v, s, *, links=1, outlier=0.2, mu=True, z=None, beta_sd=0.0, correlations=None):
    """The posterior mean and covariance of θ for the last `links` of `y`, whose sampling covariance is `v`.

    Given τ and which θ are outliers, all is jointly normal. Every such case is weighted by its density.
    """
    y, count = np.asarray(y, dtype=float), len(y)
    log_tau = np.linspace(-6, 7, 131)
    tau2 = ((s * np.exp(0.7 * log_tau)) ** 2)[:, None, None]
    chances = np.array([0.02] * (count - links) + [0] * (links - 1) + [outlier])
    kinds = product(*([False, True] if chance else [False] for chance in chances))
    weights, means, covariances = [], [], []
    for correlation, outliers in product(correlations or [np.eye(count)], kinds):
        prior = tau2 * (correlation + 8 * np.diag(outliers) + mu / 4)
        prior = prior if z is None else prior + beta_sd**2 * np.outer(z, z)
        inverse = np.linalg.inv(prior + v)
        density = np.sqrt(np.linalg.det(inverse)) * np.exp(-y @ inverse @ y / 2)
        weights.append(np.where(outliers, chances, 1 - chances).prod() * stats.norm.pdf(log_tau) * density)
        means.append(prior @ inverse @ y)
        covariances.append(prior @ inverse @ v)
    weights, means, covariances = map(np.concatenate, (weights, means, covariances))
    mean = np.average(means, axis=0, weights=weights)
    covariance = np.average(covariances + means[:, :, None] * means[:, None], axis=0, weights=weights)
    return mean[-links:], (covariance - np.outer(mean, mean))[-links:, -links:]


def totals(seed, n, mean, sd=6.0):
    return np.clip(np.random.default_rng(seed).normal(mean, sd, n).round(), 0, 40)


def chain(scores, method, **keys):
    """The plan and data of random groups, in which each form is linked to the one before."""
    forms = list(scores)
    links = [link(new, old, method, design="random-groups", **keys) for new, old in zip(forms[1:], forms, strict=False)]
    return plan_of(forms, links), {form: pd.DataFrame({"total": each}) for form, each in scores.items()}


def collateral(folder, tables, se):
    """A plan's `collateral`, for equatings of forms with scores 0 to 40."""
    frames = [pd.DataFrame({"equating": f"old {k}", "raw": RAW, "equated": each}) for k, each in enumerate(tables)]
    path = folder / "collateral.csv"
    pd.concat(frames).assign(se=se, date="2000-01-01", new_max=40, reference_max=40).to_csv(path, index=False)
    return [{"file": str(path)}]
