"""IRT links on PISA booklets, from responses to a table with errors, against the cases beside the repository."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest

import equichain
from equichain.equating.irt.true_scores import true_scores
from examples.pisa.prepare import responses
from tests.support.irt import case_table
from tests.support.reference_cases import needs_cases

pytestmark = needs_cases


@cache
def booklet(name):
    frame = responses(int(name[1:]), "r").dropna().astype(int)
    return frame.loc[:, frame.max() == 1].reset_index(drop=True)


def evaluated(path, model, linking):
    names = path.split(">")[::-1]
    data = {name: booklet(name) for name in names}
    pairs = {f"V{new}": (new, reference) for reference, new in pairwise(names)}
    common = {anchor: [item for item in data[new] if item in data[old]] for anchor, (new, old) in pairs.items()}
    keys = {"method": "irt-true-score", "model": model, "linking": linking.lower()}
    plan = {
        "base": names[0],
        "forms": {name: {"max": frame.shape[1], "items": list(frame)} for name, frame in data.items()},
        "anchors": {anchor: {"max": len(items), "items": items, "internal": True} for anchor, items in common.items()},
        "administrations": {name: {"form": name, "date": f"2009-01-0{k + 1}"} for k, name in enumerate(names)},
        "links": [{"new": new, "reference": old, "anchor": anchor} | keys for anchor, (new, old) in pairs.items()],
    }
    return equichain.evaluate(plan, data)


def from_composed_constants(program):
    """The case's kind of chain, which takes the last form's items to the base form's scale without tables between."""
    links = [program.fit(link.label).irt for link in program.plan.links]
    items = links[-1].new.items
    for link in links[-2::-1]:
        items = items.rescaled(*link.constants)
    return true_scores(items, links[0].reference.items)


@pytest.mark.parametrize(("path", "scores"), [("B8>B7", 23), ("B5>B13>B8>B7", 30)])
@pytest.mark.parametrize(("model", "linking"), [("rasch", "mean-mean"), ("2pl", "Stocking-Lord")])
def test_tables_are_equateirts_and_errors_are_the_bootstraps(path, scores, model, linking):
    results, form = evaluated(path, model, linking), path.split(">")[0]
    chosen = "model == @model and path == @path and method == @linking"
    theirs = case_table("pisa-irt", "tables").query(chosen).query("source == 'equateIRT' and kind == 'true'")
    expected = theirs.query("loss_on != 'new'").set_index("raw")["equated"]
    bootstrap = case_table("pisa-irt", "prototype-errors").query(chosen).set_index("raw")["se_bootstrap"]
    table = results.table(form).set_index("raw")
    assert len(expected) == len(bootstrap) == scores

    # The case has another grid and no prior.
    np.testing.assert_allclose(from_composed_constants(results.program)[1:-1], expected, atol=0.01)
    lowest, highest = np.percentile(booklet(form).sum(axis=1), [5, 95])
    central = [raw for raw in expected.index if lowest <= raw <= highest]
    assert ((table["equated"] - expected).abs() / bootstrap)[central].max() < (0.01 if form == "B8" else 0.25)
    assert (table["se_delta"] / bootstrap)[central].mean() == pytest.approx(1, abs=0.05)
