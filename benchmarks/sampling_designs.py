"""Standard errors against Monte Carlo truth, for a chain of samples with weights and clusters.

python -m benchmarks.sampling_designs
"""

from typing import Any

import numpy as np

from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array, ScoreScale
from equichain.program.program import Program
from equichain.schemas.plan import Plan

SCALES = {"total": ScoreScale(0, 30), "V": ScoreScale(0, 10)}
MIDDLE = slice(8, 23)
METHODS: dict[str, dict[str, Any]] = {
    "Tucker": {"method": "tucker"},
    "Smoothed frequency estimation": {"method": "frequency-estimation", "presmooth": {"degree": 3}},
}
DESIGNS = {"weights": (600, 1, True), "300 clusters": (300, 4, False), "60 weighted clusters": (60, 12, True)}


def chain(**options: Any) -> Plan:
    """Forms C to B to A, with an anchor that is external and options for both links."""
    return Plan.model_validate(
        {
            "name": "clustered",
            "base": "A",
            "forms": {form: {"max": 30} for form in "ABC"},
            "anchors": {"V": {"max": 10, "internal": False}},
            "administrations": {
                form.lower(): {"form": form, "date": f"202{year}-01-01"} for year, form in enumerate("ABC")
            },
            "links": [{"new": new, "reference": old, "anchor": "V"} | options for new, old in ("ba", "cb")],
        }
    )


def examinees(clusters: int, size: int, random: np.random.Generator) -> tuple[dict[str, Array], Array, Array]:
    """Scores, weights and clusters. Members of a cluster are alike in ability, and in how easy they find the form."""
    codes = np.repeat(np.arange(clusters), random.integers(size - size // 2, size + size // 2 + 1, clusters))
    level, edge = random.standard_normal((2, clusters))[:, codes]
    ability = 0.5 * level + 0.7 * random.standard_normal(len(codes))
    chances = 1 / (1 + np.exp(-np.array([ability + 0.25 * edge, ability])))
    scores = {"total": random.binomial(30, chances[0]), "V": random.binomial(10, chances[1])}
    return scores, random.uniform(0.5, 1.5, len(codes)) * np.where(edge > 0, 2, 1), codes


def ratios(plan: Plan, clusters: int, size: int, weighted: bool, reps: int, seed: int = 0) -> tuple[float, float]:
    """The root mean square `se` and `se_delta` of form C over its true error, averaged over the middle scores."""
    random, tables = np.random.default_rng(seed), []
    for _ in range(reps):
        samples = {}
        for name in "abc":
            scores, weights, codes = examinees(clusters, size, random)
            samples[name] = Sample.tally(name, SCALES, scores, weights=weights if weighted else None, clusters=codes)
        columns = Program(plan, samples).conversion("C").columns
        tables.append([columns[name][MIDDLE] for name in ("equated", "se", "se_delta")])
    equated, *errors = np.array(tables).swapaxes(0, 1)
    se, delta = (float(np.mean(np.sqrt((each**2).mean(axis=0)) / equated.std(axis=0, ddof=1))) for each in errors)
    return se, delta


if __name__ == "__main__":
    for method, options in METHODS.items():
        for name, design in DESIGNS.items():
            se, delta = ratios(chain(**options), *design, reps=1_500)
            print(f"{method}, {name}: se {se:.3f} and se_delta {delta:.3f} times the true error", flush=True)
