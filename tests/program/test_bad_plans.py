"""A bad plan is refused with its key and a fix."""

import datetime

import pytest

import equichain
from tests.support.chains import groups, link, plan_of

B = link("B", "A")
POINTS = [[0, 0], [40, 100]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"base": "a"}, "base: there is no form 'a'. Did you mean 'A'?"),
        ({"bse": "A"}, "unknown key 'bse'. Did you mean 'base'?"),
        ({"links": []}, "forms.B: has no route to the base form A"),
        ({"links": [B, link("A", "B")]}, "form A is the base, so it takes no link"),
        ({"links": [B, B]}, "links[2]: another link is also called 'B -> A'"),
        ({"links": [link("B", "B")]}, "both sides are form B"),
        ({"links": [link("B", ["A", "B"])]}, "pooled administrations must be of one form"),
        ({"links": [link("B", "A", "tuker")]}, "unknown method 'tuker'. Did you mean 'tucker'?"),
        ({"links": [link("B", "A", anchor="v")]}, "links[1].anchor: there is no anchor 'v'. Did you mean 'V'?"),
        ({"links": [link("B", "A", design="random-groups")]}, "method 'tucker' needs an anchor"),
        ({"links": [link("B", "A", "chained-linear", weight=1)]}, "does not use weight"),
        ({"links": [link("B", "A", presmooth={"degree": 3})]}, "does not use presmooth"),
        ({"links": [link("B", "A", weight=1.5)]}, "links[1].weight: it should be less than or equal to 1. Found 1.5"),
        ({"links": [link("B", "A", weight=float("nan"))]}, "links[1].weight: it should be a finite number"),
        ({"links": [link("B", "A", "kernel", presmooth={"degre": 3})]}, "Did you mean 'degree'?"),
        ({"links": [link("B", "A", "kernel", presmooth=4)]}, "presmooth = { degree = 4 }"),
        ({"links": [link("B", "A", "kernel", shrink="hierarchical")]}, "is for linear links"),
        ({"links": [link("B", "A", priors=[])]}, "priors needs shrink"),
        ({"links": [link("B", "A", shrink="pointwise", priors=["Z"])]}, "priors names 'Z'"),
        ({"links": [{"new": "B", "method": "mean"}]}, "links[1]: the key 'reference' is missing"),
        ({"anchors": {"V": {"max": 10}}}, "anchors.V: the key 'internal' is missing"),
        ({"anchors": {"V": {"max": 50, "internal": True}}}, "internal anchor V is longer than form B"),
        ({"anchors": {"Total": {"max": 5, "internal": True}}}, "would clash with 'total'"),
        ({"forms": {"A": {"max": 40, "step": 0.3}, "B": {"max": 40}}}, "forms.A: steps of 0.3 from 0 miss max"),
        ({"forms": {"A": {"max": 10**6}, "B": {"max": 40}}}, "past the limit"),
        ({"scale": {"points": [[0, 0], [30, 100]]}}, "Add the missing end"),
        ({"scale": {"points": [[0, 100], [40, 0]]}}, "scaled scores must not fall"),
        ({"scale": {"points": POINTS, "cuts": {"pass": "60"}}}, "scale.cuts.pass: it should be a valid number"),
        ({"scale": {"points": POINTS, "cuts": {"p": [{"score": 1, "fromm": datetime.date.max}]}}}, "mean 'from'?"),
    ],
)
def test_refusal(change, message):
    with pytest.raises(equichain.PlanError) as refusal:
        equichain.evaluate(plan_of("AB", [B]) | change, groups("AB", 30))
    assert message in str(refusal.value)
    assert len(str(refusal.value).splitlines()) == 1


def test_a_cycle_is_named():
    with pytest.raises(equichain.PlanError, match=r"(B -> C -> B|C -> B -> C) is a cycle"):
        equichain.evaluate(plan_of("ABC", [link("B", "C"), link("C", "B")]))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b'base = "A', "not valid TOML"), ('name = "Prüfung"'.encode("cp1252"), "Save it again as UTF-8")],
)
def test_an_unreadable_plan(tmp_path, content, message):
    (tmp_path / "equating.toml").write_bytes(content)
    with pytest.raises(equichain.PlanError, match=message):
        equichain.evaluate(tmp_path / "equating.toml")


def test_a_plan_saved_by_notepad(tmp_path):
    (tmp_path / "equating.toml").write_bytes(b'\xef\xbb\xbfbase = "A"\r\n[forms]\r\nA = { max = 3 }\r\n')
    assert list(equichain.evaluate(tmp_path / "equating.toml").table("A").equated) == [0, 1, 2, 3]
