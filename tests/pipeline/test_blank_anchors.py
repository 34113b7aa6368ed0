"""An anchor that is blank for examinees whom its link leaves out stays blank."""

import numpy as np
import pytest

import equichain
from tests.support.projects import Office

NO_ANCHOR = [{"reason": "no anchor", "column": "V1_2", "blank": True}]
DIGEST_BY_0_1_0 = "58569dc078010f0f21b213c2bf7397fb9d95805a4c4a4f8fb3d8d6c4f12aa18f"


@pytest.fixture
def office(tmp_path):
    office = Office.new(tmp_path, forms=2)
    office.plan["links"][0]["exclude"] = NO_ANCHOR
    for name in ("A1", "A2"):
        frame = office.read(name)
        office.write(name, frame.assign(V1_2=frame.V1_2.mask(frame.index % 2 == 0)))
    return office


def test_the_store_has_blanks_and_the_moments_of_those_with_scores(office):
    office.run()
    frame, inputs = office.read("A1"), office.history().inputs
    sample, moments = inputs.data["A1"].sample, inputs.moments("A1").table("moments")
    assert sample.counts @ np.isnan(sample.scores("V1_2")) == 200
    stored = dict(zip(moments["moment"], moments["value"], strict=True))
    assert stored["mean(total)"] == pytest.approx(frame.total.mean())
    assert stored["mean(V1_2)"] == pytest.approx(frame.V1_2.mean())
    assert stored["cov(total, V1_2)"] == pytest.approx(frame.total.cov(frame.V1_2))


def test_publications_from_format_1_recognize_the_same_data(office):
    office.run()
    assert list(office.history().draft("F2").record.basis["data:A1"].values()) == [DIGEST_BY_0_1_0]


def test_a_forecast_is_that_of_a_program_without_those_examinees(office):
    office.project()
    with_blanks = equichain.forecast(equichain.evaluate(office.path), "F2", n=200).table
    del office.plan["links"][0]["exclude"]
    for name in ("A1", "A2"):
        office.write(name, office.read(name).dropna())
    office.project()
    without = equichain.forecast(equichain.evaluate(office.path), "F2", n=200).table
    assert with_blanks.se[0] == pytest.approx(without.se[0], rel=0.03)
