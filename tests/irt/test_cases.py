"""Constants and tables against R plink 1.5-1, R equateIRT 2.5.1 and Kolen's programs, at the cases' own tolerances."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from equichain.equating.irt.calibration import NO_PRIORS, calibrate
from equichain.equating.irt.form_links import FormLink
from equichain.equating.irt.items import Parameters, normal_grid
from equichain.equating.irt.linking import linking_constants, linking_derivatives
from equichain.equating.irt.observed_scores import observed_scores
from equichain.equating.irt.true_scores import true_score_derivatives, true_scores
from equichain.equating.samples.responses import Responses
from examples.pisa.prepare import responses as pisa_responses
from tests.support.irt import case_grid, case_table, kolen_brennan_items, pisa_parameters
from tests.support.reference_cases import needs_cases

pytestmark = needs_cases


def check(gaps, count, tolerance):
    gaps = np.abs(np.concatenate(gaps))
    print(f"{len(gaps)} values, with a largest gap of {gaps.max():.1e}")
    assert len(gaps) == count
    assert gaps.max() < tolerance


def common_items(new, reference, without=()):
    return tuple(name for name in new.names if name in reference.names and name not in without)


def test_kolen_and_brennans_constants():
    """The rows with a symmetric loss are left out: Equichain's loss is on the reference scale only."""
    x, y, gaps = kolen_brennan_items("X"), kolen_brennan_items("Y"), []
    rows = case_table("kb-3pl", "constants").fillna({"grid": "normal61"})
    for row in rows[~rows.symmetric.eq(True)].itertuples():
        common = common_items(x, y, ["c27"] if row.anchors == "without27" else [])
        grid = case_grid("kb-3pl", row.grid)
        found = linking_constants(row.method.lower(), x.only(common), y.only(common), grid, unit_slope=False)
        gaps.append(np.subtract(found, [row.A, row.B]))
    check(gaps, 72, 1e-5)


@pytest.mark.parametrize(("kind", "count", "tolerance"), [("true", 528, 1e-6), ("observed", 1168, 1e-8)])
def test_kolen_and_brennans_tables(kind, count, tolerance):
    x, y, gaps = kolen_brennan_items("X"), kolen_brennan_items("Y"), []
    tables = case_table("kb-3pl", "tables").astype({"kind": str}).query("kind == @kind").fillna(1)
    for (slope, shift, weight), rows in tables.groupby(["A", "B", "weight_new"]):
        link = FormLink(kind == "observed", "fixed-anchor", False, (), x.names, y.names, weight)
        table = link.table(Parameters(x, 0, 1).rescaled(slope, shift), Parameters(y, 0, 1))
        gaps.append(table[rows.raw] - rows.equated)
    check(gaps, count, tolerance)


def test_the_tables_of_kolens_own_programs():
    published = case_table("kb-3pl", "published")
    table = true_scores(*(kolen_brennan_items(form, "published-items") for form in "XY"))
    check([table - published.true_polyequate], 37, 2e-6)

    x, y, grid = kolen_brennan_items("X"), kolen_brennan_items("Y"), case_grid("kb-3pl", "recipes10")
    common = common_items(x, y, ["c27"])
    constants = linking_constants("mean-sigma", x.only(common), y.only(common), grid, unit_slope=False)
    check([observed_scores(x.rescaled(*constants), y, grid) - published.observed_equating_recipes], 37, 2e-5)


@cache
def pisa_link(parameters, model, new, reference, method, loss_on):
    """A and B on equateIRT's grid. A loss on the new form's scale is the link in the other direction, inverted."""
    if loss_on == "new":
        slope, shift = pisa_link(parameters, model, reference, new, method, "reference")
        return 1 / slope, -shift / slope
    x, y = parameters(model, new).items, parameters(model, reference).items
    common, grid = common_items(x, y), case_grid("pisa-irt", "gh30")
    return linking_constants(method.lower(), x.only(common), y.only(common), grid, unit_slope=model in ("rasch", "pcm"))


def pisa_constants(parameters, model, path, method, loss_on):
    slope, shift = 1, 0
    for new, reference in pairwise(path.split(">")):
        a, b = pisa_link(parameters, model, new, reference, method, loss_on)
        slope, shift = a * slope, a * shift + b
    return slope, shift


def pisa_table(parameters, constants, kind, model, path):
    new = parameters(model, path.split(">")[0]).rescaled(*constants)
    reference = parameters(model, "B7").items
    return true_scores(new.items, reference) if kind == "true" else observed_scores(new.items, reference, new.grid)


def pisa_tables(query):
    rows = case_table("pisa-irt", "tables").fillna({"loss_on": "reference"}).query(query)
    return rows.groupby(["kind", "model", "path", "method", "loss_on", "source"])


@cache
def pisa_calibration(model, booklet):
    names = list(pisa_parameters(model, booklet).items.names)
    scores = pisa_responses(int(booklet[1:]), "r").dropna()[names].to_numpy(np.int8)
    unit_slope = model in ("rasch", "pcm")
    responses, weights = Responses(tuple(names), scores.max(axis=0).astype(int), scores), np.ones(len(scores))
    grid = normal_grid(size=121, reach=10 if unit_slope else 6)
    return calibrate(responses, weights, "rasch" if unit_slope else "2pl", booklet, priors=NO_PRIORS, grid=grid)


def calibrated(model, booklet):
    return pisa_calibration(model, booklet).parameters


def test_pisa_constants():
    rows = case_table("pisa-irt", "constants").fillna({"loss_on": "reference"})
    gaps = [
        np.subtract(pisa_constants(pisa_parameters, row.model, row.path, row.method, row.loss_on), [row.A, row.B])
        for row in rows.itertuples()
    ]
    check(gaps, 168, 1e-5)


def test_pisa_tables_from_each_sources_constants():
    constants, gaps = case_table("pisa-irt", "constants").fillna({"loss_on": "reference"}), []
    constants = {
        (row.model, row.path, row.method, row.loss_on, row.source): (row.A, row.B) for row in constants.itertuples()
    }
    for key, rows in pisa_tables("raw >= 0"):
        gaps.append(pisa_table(pisa_parameters, constants[key[1:]], *key[:3])[rows.raw] - rows.equated)
    check(gaps, 1519, 1e-5)


@pytest.mark.long
def test_pisa_true_score_tables_from_responses():
    gaps = []
    for key, rows in pisa_tables("kind == 'true'"):
        gaps.append(pisa_table(calibrated, pisa_constants(calibrated, *key[1:5]), *key[:3])[rows.raw] - rows.equated)
    check(gaps, 931, 1e-4)


@pytest.mark.long
def test_equate_irts_true_score_errors():
    """equateIRT takes the model as true, so the inverse information stands in for the examinees' influences.

    Its mean-sigma errors mix the divisors n and n − 1, and are left out.
    """
    grid, gaps = case_grid("pisa-irt", "gh30"), []
    query = "kind == 'true' and source == 'equateIRT' and method != 'mean-sigma' and loss_on == 'reference'"
    for (_, model, path, method, *_), rows in pisa_tables(query):
        fits = [pisa_calibration(model, booklet) for booklet in path.split(">")]
        by_fits = chain_derivatives([fit.parameters.items for fit in fits], method.lower(), grid, model == "rasch")
        variances = sum(
            (by * (fit.covariance[:-2, :-2] @ by)).sum(axis=0) for by, fit in zip(by_fits, fits, strict=True)
        )
        gaps.append(np.sqrt(variances)[rows.raw] / rows.se - 1)
    check(gaps, 318, 1e-3)


def chain_derivatives(forms, linking, grid, unit_slope):
    """A true-score table's derivatives by each form's items, where the links' constants are composed."""
    slope, shift, by_forms = 1, 0, [np.zeros((len(items.vector), 2)) for items in forms]
    for number, (x, y) in enumerate(pairwise(forms)):
        common = common_items(x, y)
        link = linking_derivatives(linking, x.only(common), y.only(common), grid, unit_slope=unit_slope)
        (a, b), by_link = link.values, np.array([[slope, shift], [0, 1]])
        by_forms = [a * by for by in by_forms]
        by_forms[number][x.places(common)] += link.by_new @ by_link
        by_forms[number + 1][y.places(common)] += link.by_reference @ by_link
        slope, shift = a * slope, a * shift + b

    new = forms[0]
    table = true_score_derivatives(new.rescaled(slope, shift), forms[-1])
    inputs = np.concatenate([[slope, shift], new.vector])
    steps = inputs + 1e-30j * np.eye(len(inputs))
    by_inputs = (
        np.array([new.with_vector(row[2:]).rescaled(*row[:2]).vector.imag for row in steps]) * 1e30 @ table.by_new
    )
    by_forms = [by @ by_inputs[:2] for by in by_forms]
    by_forms[0] += by_inputs[2:]
    by_forms[-1] += table.by_reference
    return by_forms
