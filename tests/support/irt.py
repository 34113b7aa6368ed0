"""Simulated items and responses for item response theory."""

import numpy as np

from equichain.equating.irt.items import Items


def random_items(count, model="2pl", *, seed=0, most_steps=1, prefix="i", difficulty=0.0):
    """Items named i0, i1…, whose numbers of steps cycle from 1 to `most_steps`."""
    random = np.random.default_rng(seed)
    maxima = 1 + np.arange(count) % most_steps
    slopes = np.ones(count) if model == "rasch" else random.lognormal(0.1, 0.25, count)
    difficulties = np.concatenate([np.sort(random.normal(difficulty, 1, steps)) for steps in maxima])
    guessing = random.uniform(0.1, 0.25, count) * (maxima == 1) * (model == "3pl")
    names = tuple(f"{prefix}{number}" for number in range(count))
    return Items(names, maxima, slopes, -difficulties * slopes.repeat(maxima), guessing)


def simulate_responses(items, examinees, *, mean=0.0, sd=1.0, seed=0):
    """Item scores by examinee and item, from a normal group. `seed` may be a generator."""
    random = np.random.default_rng(seed)
    abilities = random.normal(mean, sd, examinees)
    scores = np.empty((examinees, len(items.names)), np.int8)
    for number, name in enumerate(items.names):
        at_most = items.only([name]).probabilities(abilities)[:, 0, :-1].cumsum(axis=1)
        scores[:, number] = (random.random((examinees, 1)) > at_most).sum(axis=1)
    return scores
