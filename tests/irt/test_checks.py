"""The findings about an IRT link, and whether their advice works."""

from dataclasses import replace

import numpy as np
import pytest

import equichain
from equichain.simulation.item_programs import item_program, response_frame


def drifted(model="rasch", n=1500, count=3, by=1.0, **options):
    """The first `count` of 8 common items, from i009, are harder on the new form by `by`."""
    program = item_program(2, n, seed=1, truth=model, items=16, anchor_items=8, **options)
    items = program.form_items("A2")
    harder = replace(items, intercepts=items.intercepts - by * items.slopes * (np.arange(16) < count))
    program.data["A2"] = response_frame(harder, n, 0.1, np.random.default_rng(0))
    return program


def found(program, check, form="F2"):
    findings = equichain.evaluate(program.plan, program.data).findings(form)
    return findings[findings["check"] == check]


@pytest.mark.parametrize(("model", "linking"), [("rasch", "mean-mean"), ("2pl", "fixed-anchor")])
def test_drifting_items_are_named_once_and_do_not_drag_the_others(model, linking):
    program = drifted(model, 4000, by=1.3, linking=linking)
    results = equichain.evaluate(program.plan, program.data)
    checks = results.of("F2").checks
    assert np.abs(results.program.fit("A2 -> A1").irt.displacement[3:]).max() > 0.3
    drift = [each for each in checks.findings if each.check == "item drift"]
    assert [each.message.split()[2] for each in drift] == ["i009", "i010", "i011"]
    assert {each.level for each in drift} == {"warning"}
    np.testing.assert_allclose([each.value for each in drift], 1.3, atol=0.25)


def test_the_remedy_for_a_drifting_item_works_and_the_limit_is_the_plans():
    program = drifted(count=1, by=0.6)
    (message,) = found(program, "item drift")["message"]
    assert "i009 has become harder" in message
    assert "anchor V2's without" in message
    assert found(replace(program, plan=program.plan | {"checks": {"displacement": 1}}), "item drift").empty
    program.plan["anchors"]["V2"] |= {"without": ["i009"], "max": 7}
    assert found(program, "item drift").empty


def test_a_misfitting_item_is_named_as_written_and_each_remedy_works():
    program = drifted(count=0)
    program.plan["forms"]["F2"]["items"][-1] = "Last_Item"
    frame = program.data["A2"].rename(columns={"i024": "Last_Item"})
    program.data["A2"] = frame.assign(Last_Item=np.random.default_rng(1).integers(0, 2, len(frame)))
    ((level, message),) = found(program, "item fit")[["level", "message"]].to_numpy()
    assert level == "warning"
    assert "In A2, the rasch model misses the scores on 1 of 16 items, as a share of their points: Last_Item" in message
    assert 'model = "2pl" or "3pl", or method = "chained-equipercentile", no model.' in message
    link = program.plan["links"][0]
    for change in ({"unscored": ["Last_Item"]}, {"model": "2pl"}, {"method": "chained-equipercentile", "model": None}):
        program.plan["links"] = [{key: value for key, value in (link | change).items() if value}]
        assert found(program, "item fit").empty


def test_a_group_that_is_small_for_its_model_gets_advice_that_works():
    program = drifted("2pl", 250, count=0, linking="haebara")
    (message,) = found(program, "sample size")["message"]
    assert message.endswith('few for the 2pl model (limit: at least 300). Give it model = "rasch".')
    program.plan["links"][0]["model"] = "rasch"
    assert found(program, "sample size").empty
    program.data.update({name: frame[:60] for name, frame in program.data.items()})
    (message,) = found(program, "sample size")["message"]
    assert message.endswith('method = "circle-arc", shrink = "hierarchical", no model, no linking.')


def test_a_subgroup_that_cannot_be_calibrated_gets_a_note_with_the_models_limit():
    program = drifted("2pl", 600, count=0)
    program.plan["data"] = {"subgroups": {"site": ["large", "small"]}}
    for frame in program.data.values():
        frame["site"] = np.where(frame.index < 500, "large", "small")
    small, large = sorted(found(program, "subgroup difference")["message"], reverse=True)
    assert "site = small is too small for the 2pl model" in small
    assert "200 in each group" in small
    assert large.startswith("Equated in subgroup site = large alone")


def test_advice_to_shrink_an_irt_link_with_another_removes_its_model():
    program = item_program(3, 60, seed=1, truth="rasch", items=10, anchor_items=8)
    first, second = program.plan["links"]
    program.plan["anchors"] = {"V2": {"max": 6, "internal": True, "items": [f"i{k:03}" for k in range(5, 11)]}}
    del first["model"]
    first |= {"method": "chained-linear", "shrink": "hierarchical"}
    second["anchor"] = "V2"
    (message,) = found(program, "shrunk reference", "F3")["message"]
    assert 'give A3 -> A2 shrink = "hierarchical", method = "chained-linear", no model.' in message


def test_an_item_that_everyone_gets_right_has_drifted_only_if_it_was_not_easy_before():
    program = drifted(n=200, count=0)
    program.data["A2"]["i009"] = 1
    (message,) = found(program, "item drift")["message"]
    assert "i009 has become easier" in message
    program.data["A1"]["i009"] = (np.arange(200) > 1).astype(int)
    assert found(program, "item drift").empty
