"""IRT links' errors against Monte Carlo truth, and their intervals' coverage when common items drift.

python -m benchmarks.irt_errors {models,small,designs,drift} [--reps 400] [--seed 2029] [--only TEXT]
"""

import argparse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from equichain.equating.irt.items import IrtModel, Items
from equichain.equating.irt.true_scores import true_scores
from equichain.equating.samples.anchor_items import AnchorItems
from equichain.equating.samples.patterns import Sample
from equichain.equating.samples.responses import Responses, responses_to
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.sparse_rows import in_full
from equichain.errors import EquatingError
from equichain.program.program import Program
from equichain.readers.plan_file import parse_plan
from equichain.schemas.plan import Plan
from equichain.simulation.item_programs import item_program, item_scores, random_items

POPULATION = 20_000
ITEMS, COMMON = 40, 12
PERCENTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
Keys = dict[str, Any]
Settings = Mapping[str, list[Keys]]
"""By label, the keys of a chain's links, which are repeated as often as it needs."""


def irt(model: IrtModel, *linkings: str) -> dict[str, list[Keys]]:
    """True scores by each linking. "observed" stands for observed scores by Stocking-Lord."""
    observed = {"method": "irt-observed-score"}
    return {
        name: [{"model": model} | (observed if name == "observed" else {"method": "irt-true-score", "linking": name})]
        for name in linkings
    }


def chain_plan(forms: list[Items], anchors: list[str], common: Mapping[str, Items], keys: list[Keys]) -> Plan:
    """Forms F0, F1, …, given once each as g0, g1, …, and each linked to the one before."""
    links = [{"new": f"g{k + 1}", "reference": f"g{k}", "anchor": name} for k, name in enumerate(anchors)]
    return parse_plan(
        {
            "base": "F0",
            "forms": {f"F{k}": {"max": int(form.maxima.sum())} for k, form in enumerate(forms)},
            "anchors": {name: {"max": int(each.maxima.sum()), "internal": True} for name, each in common.items()},
            "administrations": {f"g{k}": {"form": f"F{k}", "date": f"{2000 + k}-01-01"} for k in range(len(forms))},
            "links": [link | keys[k % len(keys)] for k, link in enumerate(links)],
        }
    )


def draw_sample(
    name: str, form: Items, common: Mapping[str, Items], abilities: Array, random: np.random.Generator
) -> Sample:
    """Examinees' responses to a form, and to each of the anchors `common` that it holds."""
    scores, ones = dict(zip(form.names, item_scores(form, abilities, random).T, strict=True)), np.ones(len(abilities))
    anchors = {anchor: items for anchor, items in common.items() if items.names[0] in scores}
    scales, columns, tables = {}, {}, {}
    for score, items in ({"total": form} | anchors).items():
        each, column = Responses.of(dict(zip(items.names, items.maxima, strict=True)), scores), responses_to(score)
        tables[column], columns[column] = each.distinct()
        scales[score], scales[column] = ScoreScale(0, int(items.maxima.sum())), tables[column].scale
        columns[score] = each.scores.sum(axis=1)
    measured = tuple(
        AnchorItems.of(anchor, None, [(item, "", scores[item]) for item in items.names], 1, ones, ones, None)
        for anchor, items in anchors.items()
    )
    return replace(Sample.tally(name, scales, columns, anchors=list(anchors)), responses=tables, anchor_items=measured)


def programs(plans: Mapping[str, Plan], samples: Mapping[str, Sample]) -> Iterator[tuple[str, Program]]:
    """Each plan on the same samples, which are calibrated once for all of them."""
    found = {label: Program(plan, samples) for label, plan in plans.items()}
    for label, program in found.items():
        program.calibrations = next(iter(found.values())).calibrations
        yield label, program


@dataclass(frozen=True)
class Study:
    """A chain of three forms whose responses follow `truth`, with samples of `n` sampling units of `size` examinees."""

    truth: IrtModel
    settings: Settings
    most_steps: int = 1
    n: int = 1_000
    size: int = 1
    weighted: bool = False


@dataclass(frozen=True, eq=False)
class Population:
    """A finite population. `units` has the rows of `sample` that make each sampling unit, and `weights` theirs."""

    sample: Sample
    units: Array
    weights: Array

    @classmethod
    def of(cls, sample: Sample, study: Study, random: np.random.Generator) -> "Population":
        """Clusters account for a fifth of the totals' variance. Weights vary by half, and fall with the total."""
        rows = np.repeat(np.arange(len(sample.counts)), sample.counts)
        totals = sample.scores("total")[rows]
        z = (totals - totals.mean()) / totals.std()
        weights = np.exp(study.weighted * random.normal(-0.15 * z, 0.45))
        order = random.normal(z, 2).argsort().reshape(-1, study.size)
        return cls(sample, rows[order], weights[order])

    def drawn(self, chosen: Array) -> Sample:
        """It has no common items' statistics, so a table's `se` is its sampling part."""
        rows, size = self.units[chosen].ravel(), self.units.shape[1]
        patterns = {column: positions[rows] for column, positions in self.sample.patterns.items()}
        clusters, weights = np.arange(len(rows)) // size if size > 1 else None, self.weights[chosen].ravel()
        design = {"counts": np.ones(len(rows), int), "weights": weights, "clusters": clusters}
        return replace(self.sample, patterns=patterns, **design).select(list(patterns))

    def effects(self, program: Program) -> Array:
        """Each unit's first-order effect on the table of F2, around their mean."""
        last, first = (program.estimate(form).plain for form in ("F2", "F1"))
        matrices = {**last.links, **{label: last.tables["F1"] @ in_full(each) for label, each in first.links.items()}}
        by_row = sum(
            each.delta.loadings[each.rows(self.sample)] @ (in_full(matrix) @ each.delta.jacobian.T).T
            for label, matrix in matrices.items()
            for each in program.fit(label).influences
            if each.sample == self.sample.name
        )
        by_unit = (by_row[self.units] * self.weights[..., None]).sum(axis=1)
        return by_unit - by_unit.mean(axis=0)


@dataclass(eq=False)
class Errors:
    """One setting's replicates, as lists of rows by raw score.

    The true variance is that of the tables, with a control variate: the sum of a fixed function of each unit that was
    drawn. Its variance `known` is exact whatever the function. The nearer it is to the table, the less noise is left.
    """

    central: Array
    known: Array
    rows: list[list[Array]] = field(default_factory=list)
    """For each replicate: the table, the control variate, `se_delta` and `se`."""

    def ratios(self, chosen: Any = slice(None), control: bool = True) -> Array:
        """The mean `se_delta` and the mean `se` over the true error, by raw score."""
        tables, controls, *errors = np.array(self.rows)[chosen].swapaxes(0, 1)
        with np.errstate(all="ignore"):  # A true-score table's ends have no error.
            seen, truth = controls.var(axis=0, ddof=1), tables.var(axis=0, ddof=1)
            explained = ((tables - tables.mean(axis=0)) * controls).sum(axis=0) / (len(tables) - 1) / seen
            return np.nanmean(errors, axis=1) / np.sqrt(truth + control * explained**2 * (self.known - seen))

    def __str__(self) -> str:
        count, (delta, se) = len(self.rows), self.ratios()[:, self.central]
        again = np.random.default_rng(0).integers(count, size=(50, count))
        noise = np.std([self.ratios(each)[1, self.central].mean() for each in again])
        plain, below = self.ratios(control=False)[0, self.central].mean(), self.ratios()[1, 1 : self.central.argmax()]
        return (
            f"se_delta {delta.mean():.3f} (no control {plain:.3f}), se {se.mean():.3f} ± {noise:.3f}, "
            f"worst {se[np.abs(se - 1).argmax()]:.2f}, below {below.min():.2f} to {below.max():.2f}, {count} tables"
        )


def monte_carlo(study: Study, reps: int, seed: int) -> dict[str, Errors]:
    """The central scores lie between the 5th and 95th percentiles. A replicate that is refused is left out."""
    random = np.random.default_rng(seed)
    source = item_program(3, 1, seed, truth=study.truth, items=ITEMS, anchor_items=COMMON, most_steps=study.most_steps)
    forms = [source.form_items(name) for name in source.abilities]
    common = {f"V{k}": forms[k].only(forms[k].names[:COMMON]) for k in (1, 2)}
    plans = {label: chain_plan(forms, list(common), common, keys) for label, keys in study.settings.items()}
    whole = {
        f"g{k}": draw_sample(f"g{k}", form, common, random.normal(mean, 1, POPULATION), random)
        for k, (form, mean) in enumerate(zip(forms, source.abilities.values(), strict=True))
    }
    groups = [Population.of(sample, study, random) for sample in whole.values()]
    effects = {label: [group.effects(program) for group in groups] for label, program in programs(plans, whole)}
    rank = ((counts := whole["g2"].frequencies()).cumsum() - counts / 2) / POPULATION
    found = {
        label: Errors((rank > 0.05) & (rank < 0.95), study.n * sum(each.var(axis=0) for each in effects[label]))
        for label in plans
    }
    for _ in range(reps):
        chosen = random.integers(POPULATION // study.size, size=(len(groups), study.n))
        samples = {group.sample.name: group.drawn(each) for group, each in zip(groups, chosen, strict=True)}
        for label, program in programs(plans, samples):
            try:
                table = program.conversion("F2").columns
            except EquatingError:
                continue
            control = sum(each[units].sum(axis=0) for each, units in zip(effects[label], chosen, strict=True))
            found[label].rows.append([table["equated"], control, table["se_delta"], table["se"]])
    return found


SL, FIXED = "stocking-lord", "fixed-anchor"
TUCKER = {"method": "tucker"}
STUDIES = {
    "models": {
        "Rasch": Study("rasch", irt("rasch", SL)),
        "Rasch on 3PL data": Study("3pl", irt("rasch", SL)),
        "partial credit": Study("rasch", irt("rasch", SL, FIXED), most_steps=3),
        "2PL": Study("2pl", irt("2pl", SL, FIXED, "observed", "haebara", "mean-mean", "mean-sigma")),
        "generalized partial credit": Study("2pl", irt("2pl", SL), most_steps=3),
        "3PL with priors": Study("3pl", irt("3pl", SL, FIXED)),
    },
    "small": {
        **{f"Rasch, N {n}": Study("rasch", irt("rasch", SL, "mean-mean"), n=n) for n in (25, 50, 100)},
        "2PL, N 200": Study("2pl", irt("2pl", SL), n=200),
        "3PL, N 500": Study("3pl", irt("3pl", SL), n=500),
    },
    "designs": {
        **{f"Rasch, {n} clusters of 25": Study("rasch", irt("rasch", SL), n=n, size=25) for n in (10, 30)},
        **{f"2PL, {n} clusters of 25": Study("2pl", irt("2pl", SL), n=n, size=25) for n in (10, 30)},
        "Tucker, then 2PL": Study("2pl", {SL: [TUCKER, *irt("2pl", SL)[SL]]}),
        "2PL, weights": Study("2pl", irt("2pl", SL), weighted=True),
    },
}


def drifting_forms(
    model: IrtModel, anchors: list[str], drift: float, random: np.random.Generator
) -> tuple[list[Items], dict[str, Items]]:
    """Each form's items as they behave when it is given, and the anchors.

    Between any two forms, a common item's change in difficulty has standard deviation `drift`.
    """
    pool = random_items((ITEMS + COMMON) * (len(anchors) + 1), model, random)
    unused, forms = iter(pool.names), []
    common = {name: pool.only([next(unused) for _ in range(COMMON)]) for name in dict.fromkeys(anchors)}
    for k in range(len(anchors) + 1):
        shared = [item for name in dict.fromkeys(anchors[max(k - 1, 0) : k + 1]) for item in common[name].names]
        form = pool.only(shared + [next(unused) for _ in range(ITEMS - len(shared))])
        moves = random.normal(0, drift / np.sqrt(2), ITEMS) * (np.arange(ITEMS) < len(shared))
        forms.append(replace(form, intercepts=form.intercepts - form.slopes * moves))
    return forms, common


def coverage(
    model: IrtModel, settings: Settings, anchors: list[str], drift: float, reps: int, seed: int, group_sd: float = 0.25
) -> dict[str, Array]:
    """By setting, at each of `PERCENTILES`: coverage, coverage by ±1.96 `se_delta`, and `se` over `se_delta`."""
    random = np.random.default_rng([seed, len(anchors), round(100 * drift)])
    found: dict[str, list[Any]] = {label: [] for label in settings}
    for _ in range(reps):
        forms, common = drifting_forms(model, anchors, drift, random)
        samples = {
            f"g{k}": draw_sample(f"g{k}", form, common, random.normal(random.normal(0, group_sd), 1, 1_000), random)
            for k, form in enumerate(forms)
        }
        rows = samples[f"g{len(anchors)}"].frequencies().cumsum().searchsorted(1_000 * PERCENTILES)
        truth = true_scores(forms[-1], forms[0])[rows]
        plans = {label: chain_plan(forms, anchors, common, keys) for label, keys in settings.items()}
        for label, program in programs(plans, samples):
            table = {name: each[rows] for name, each in program.conversion(f"F{len(anchors)}").columns.items()}
            covered = (table["lower"] <= truth) & (truth <= table["upper"])
            without = np.abs(table["equated"] - truth) <= 1.96 * table["se_delta"]
            found[label].append([covered, without, table["se"] / table["se_delta"]])
    return {label: np.mean(each, axis=0) for label, each in found.items()}


def drift_studies() -> Iterator[tuple[str, tuple[IrtModel, Settings, list[str], float]]]:
    models: tuple[IrtModel, ...] = ("rasch", "2pl")
    for model, anchors, drift in product(models, (["V"], ["V", "W"]), (0, 0.1, 0.2)):
        yield (
            f"{model}, {len(anchors)} fresh, drift {drift}",
            (model, irt(model, SL, FIXED, "mean-mean"), anchors, drift),
        )
    yield "rasch, 3 lasting, drift 0.2", ("rasch", irt("rasch", SL), ["V"] * 3, 0.2)
    for drift in (0, 0.2):
        mixed = {SL: [{"method": "levine-true-score"}, *irt("rasch", SL)[SL]]}
        yield f"Levine, then rasch, 2 lasting, drift {drift}", ("rasch", mixed, ["V"] * 2, drift)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*STUDIES, "drift"])
    parser.add_argument("--reps", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2029)
    parser.add_argument("--only", default="", help="Run the rows whose label has this text.")
    given = parser.parse_args()
    if given.part == "drift":
        print("Coverage (without the term), the growth of se, and coverage at the 10th and 90th percentiles")
        for name, case in (each for each in drift_studies() if given.only in each[0]):
            for label, (covered, without, growth) in coverage(*case, given.reps, given.seed).items():
                figures = f"{covered.mean():.1%} ({without.mean():.0%}) {growth.mean():.2f}"
                print(f"{name}, {label}: {figures} {covered[0]:.0%} {covered[-1]:.0%}", flush=True)
        return
    print("Mean error ÷ true error over the central scores; for se, its worst there and its range below them")
    for name, study in (each for each in STUDIES[given.part].items() if given.only in each[0]):
        for label, errors in monte_carlo(study, given.reps, given.seed).items():
            print(f"{name}, {label}: {errors}", flush=True)


if __name__ == "__main__":
    main()
