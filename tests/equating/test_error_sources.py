"""Factors over a sample's sources give the variances and covariances that the units' own moves give."""

import numpy as np
import pytest

import equichain
from equichain.equating.uncertainty.error_sources import ErrorSources, SampleSources
from tests.support.chains import groups, link, plan_of

CURVED = [
    {"method": "chained-equipercentile"},
    {"method": "frequency-estimation", "anchor": "W"},
    {"method": "frequency-estimation", "anchor": ["V", "W"]},
    {"method": "equipercentile", "design": "random-groups"},
    {"method": "frequency-estimation", "postsmooth": 0.3},
    {"method": "braun-holland"},
]


@pytest.mark.parametrize("columns", [{"weight": "wt"}, {"weight": "wt", "cluster": "school"}], ids=str)
@pytest.mark.parametrize("first", range(3))
def test_links_that_share_a_sample_have_the_covariance_of_their_moves(first, columns):
    data, random = groups("AB", n=1500), np.random.default_rng(3)
    for frame in data.values():
        frame["wt"] = random.lognormal(0, 1, len(frame)) * np.where(random.random(len(frame)) > 0.03, 1, 1e-7)
        if "cluster" in columns:
            frame["school"] = random.integers(25, size=len(frame))
    forms = "ABCDEFG"
    links = [link(form, "A", **setting) for form, setting in zip(forms[1:], CURVED, strict=True)]
    plan = plan_of(forms, links, data={"columns": columns})
    program = equichain.evaluate(plan, dict.fromkeys(forms, data["B"]) | {"A": data["A"]}).program
    sample, sources = program.samples["A"], ErrorSources()
    shared, moves, blocks = SampleSources(sample, sources), [], []
    for form in np.roll(list(forms[1:]), -first):
        influence = program.fit(f"{form} -> A").influences[1]
        blocks += shared.blocks(influence)
        for effects in (influence.delta, influence.reported or influence.delta):
            moves.append(effects.moves[influence.rows(sample)] * np.sqrt(sample.unit_counts)[:, None])
    factors = np.vstack([np.pad(factor, [(0, 0), (0, len(sources.owners) - factor.shape[1])]) for _, factor in blocks])
    expected = np.hstack(moves).T @ np.hstack(moves)
    scale = np.sqrt(np.maximum(expected.diagonal(), 1e-4))
    np.testing.assert_allclose((factors @ factors.T - expected) / scale / scale[:, None], 0, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(factors, axis=1), np.sqrt(expected.diagonal()), rtol=1e-9, atol=1e-9)
