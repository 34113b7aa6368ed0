"""Simulated items and responses for item response theory, and other programs' results from ../shared/cases."""

from functools import cache

import numpy as np
import pandas as pd

from equichain.equating.irt.items import Grid, Items, Parameters
from equichain.simulation.item_programs import drawn_items, item_scores
from tests.support.reference_cases import CASES


def random_items(count, model="2pl", *, seed=0, most_steps=1, prefix="i", difficulty=0.0):
    """Items named i0, i1…, whose numbers of steps cycle from 1 to `most_steps`."""
    names, maxima = tuple(f"{prefix}{number}" for number in range(count)), 1 + np.arange(count) % most_steps
    return drawn_items(names, maxima, model, np.random.default_rng(seed), mean=difficulty, sd=1)


def simulate_responses(items, examinees, *, mean=0.0, sd=1.0, seed=0):
    """Item scores by examinee and item, from a normal group. `seed` may be a generator."""
    random = np.random.default_rng(seed)
    abilities = random.normal(mean, sd, examinees)
    return np.hstack([item_scores(items.only([name]), abilities, random) for name in items.names])


def case_table(case, name):
    return pd.read_csv(CASES / case / f"{name}.csv")


def case_grid(case, name):
    rows = case_table(case, "grids").query("grid == @name")
    return Grid(rows.theta.to_numpy(), (rows.weight / rows.weight.sum()).to_numpy())


@cache
def kolen_brennan_items(form, file="items"):
    """Form X or Y of Kolen and Brennan's 3PL example, whose file has D = 1.7."""
    rows = case_table("kb-3pl", file).query("form == @form")
    slopes = 1.7 * rows.a.to_numpy()
    return Items(tuple(rows.item), np.ones(len(rows), int), slopes, -slopes * rows.b.to_numpy(), rows.c.to_numpy())


@cache
def pisa_parameters(model, booklet):
    """R mirt's calibration of a reading booklet, whose file has the running sums of the steps' intercepts."""
    chosen = "model == @model and booklet == @booklet"
    rows, fit = case_table("pisa-irt", "items").query(chosen), case_table("pisa-irt", "fits").query(chosen)
    by_item = rows.groupby("item", sort=False)
    slopes, intercepts = by_item.a.first(), rows.d - by_item.d.shift(fill_value=0)
    maxima, guessing = by_item.size().to_numpy(), np.zeros(len(slopes))
    items = Items(tuple(slopes.index), maxima, slopes.to_numpy(float), intercepts.to_numpy(), guessing)
    return Parameters(items, 0.0, float(fit.sd.item()))
