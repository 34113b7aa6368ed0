"""How often the checks find planted faults, and how often they hold a sound program.

python -m benchmarks.checks [PROGRAMS]
python -m benchmarks.checks trend [PROGRAMS [FIRST SEED]]

Forms have 80 three-parameter logistic items with four options, and 20-item internal anchors.
"""

import datetime
import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

import equichain
from equichain.program.checks.form_checks import form_checks
from equichain.program.checks.trend import trend_findings
from equichain.program.program import Program
from equichain.readers.administration import read_sample
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_spec
from equichain.simulation.populations import SimulatedItems
from examples.pisa.prepare import dataset, responses

SIZES = (25, 100, 500, 5_000)
ITEMS, ANCHOR, OPTIONS = 80, 20, np.array(list("ABCD"))


@dataclass
class Exports:
    """A plan with each administration's response strings, and each form's key."""

    plan: dict
    frames: dict
    keys: dict

    def findings(self):
        plan, samples, details = parse_plan(self.plan), {}, {}
        sources = {f"{form}.csv": key.to_csv(index=False).encode() for form, key in self.keys.items()}
        for name, frame in self.frames.items():
            samples[name], details[name] = read_sample(source_spec(plan, name), sources, frame)
        program = Program(plan, samples)
        return [finding for form in plan.order for finding in form_checks(program, form, details).findings]


def exports(n, seed, forms=2, double=False, drift=0.0):
    """Forms F0, F1, … given as A0, A1, …. In the last, its anchor's most typical item is `drift` harder."""
    random = np.random.default_rng([seed, n])
    pairs = [(new, new - back) for new in range(forms) for back in (1, 2)[: 1 + double] if new >= back]
    anchors = {pair: _block(f"V{pair[1]}{pair[0]}-", ANCHOR, random) for pair in pairs}
    frames, keys = {}, {}
    for form in range(forms):
        shared = [block for pair, block in anchors.items() if form in pair]
        items = pd.concat([*shared, _block(f"F{form}-", ITEMS - ANCHOR * len(shared), random)], ignore_index=True)
        items.loc[0, "b"] += drift * (form == forms - 1)
        items = items.sample(frac=1, random_state=random)
        keys[f"F{form}"] = items[["item"]].assign(key=OPTIONS[items.key])
        frames[f"A{form}"] = pd.DataFrame({"responses": _responses(items, n, random)})
    plan = {
        "base": "F0",
        "forms": {form: {"max": ITEMS, "items": f"{form}.csv"} for form in keys},
        "anchors": {f"V{old}{new}": {"max": ANCHOR, "internal": True} for new, old in pairs},
        "administrations": {f"A{k}": {"form": f"F{k}", "date": datetime.date(2000 + k, 1, 1)} for k in range(forms)},
        "links": [
            {"new": f"A{new}", "reference": f"A{old}", "anchor": f"V{old}{new}", "method": "chained-linear"}
            for new, old in pairs
        ],
    }
    return Exports(plan, frames, keys)


def _block(prefix, count, random):
    items = SimulatedItems.draw(count, random, matched=0.7) if count else SimulatedItems(*np.zeros((3, 0)))
    block = pd.DataFrame({"a": items.a, "b": items.b, "c": items.c, "key": random.integers(4, size=count)})
    block = block.sort_values("b", key=lambda b: (b + 0.6).abs(), ignore_index=True)
    return block.assign(item=[f"{prefix}{number}" for number in range(count)])


def _responses(items, n, random):
    a, b, c, key = (items[column].to_numpy() for column in ("a", "b", "c", "key"))
    ability = random.normal(random.normal(0, 0.1), 1, (n, 1))
    right = random.random((n, len(a))) < c + (1 - c) / (1 + np.exp(-1.7 * a * (ability - b)))
    chosen = np.where(right, key, (key + random.integers(1, 4, right.shape)) % 4)
    return np.ascontiguousarray(OPTIONS[chosen]).view(f"U{len(a)}").ravel()


def drifting_item(n, seed):
    """One anchor item becomes 1.5 standard deviations of ability harder."""
    return _flagged(exports(n, seed, drift=1.5), "item drift", "V01-0 ")


def wrong_key(n, seed):
    program = exports(n, seed)
    key = program.keys["F1"]
    row = key.item == "F1-0"
    key.loc[row, "key"] = "A" if key.key[row].item() != "A" else "B"
    return _flagged(program, "wrong key", "F1-0 ")


def swapped_file(n, seed):
    program = exports(n, seed)
    program.frames = dict(zip(program.frames, reversed(program.frames.values()), strict=True))
    return _flagged(program, "swapped file")


def sound_chain_held(n, seed):
    return any(finding.level == "hold" for finding in exports(n, seed, forms=10).findings())


def sound_double_links_held(n, seed):
    return any(finding.level == "hold" for finding in exports(n, seed, forms=6, double=True).findings())


def _flagged(program, check, named=""):
    return any(one.check == check and one.level != "note" and named in one.message for one in program.findings())


def item_chain(scores, points=None, totals=False, method="chained-linear"):
    """The plan and data of an open chain, from each administration's item scores, with or without those."""
    points = {item: 1 if points is None else int(points[item]) for frame in scores for item in frame}
    shared = {f"V{k}": [item for item in scores[k] if item in scores[k - 1]] for k in range(1, len(scores))}
    forms = {f"F{k}": list(frame) for k, frame in enumerate(scores)}
    data = {f"A{k}": frame for k, frame in enumerate(scores)}
    plan = {
        "base": "F0",
        "forms": {form: {"max": sum(map(points.get, items))} for form, items in forms.items()},
        "anchors": {name: {"max": sum(map(points.get, items)), "internal": True} for name, items in shared.items()},
        "administrations": {
            name: {"form": f"F{k}", "date": datetime.date(2000 + k, 1, 1)} for k, name in enumerate(data)
        },
        "links": [
            {"new": f"A{k}", "reference": f"A{k - 1}", "anchor": f"V{k}", "method": method}
            for k in range(1, len(scores))
        ],
    }
    for k, (form, items) in enumerate(forms.items()):
        if totals:
            parts = {"total": items} | {name: shared[name] for name in (f"V{k}", f"V{k + 1}") if name in shared}
            data[f"A{k}"] = pd.DataFrame({name: scores[k][part].to_numpy().sum(axis=1) for name, part in parts.items()})
        else:
            plan["forms"][form] |= {"items": items, "item_max": {i: points[i] for i in items if points[i] > 1}}
    return plan, data


def chain_scores(n, seed, forms=14, shift=0.0, cohorts="random", drift=0.15):
    """Item scores on 40-item forms with fresh anchors of 15. At each link those are `shift` easier, and each drifts.

    Groups are "equal", or differ at "random", by "season" (a year of 4 to 12 forms), or by 5% to 35% of "repeaters".
    """
    random = np.random.default_rng([seed, n])
    year = 2 * np.pi * (np.arange(forms) / random.choice([4, 6, 12]) + random.random())
    means = {"equal": 0, "random": 0.2, "season": 0.1, "repeaters": 0.1}[cohorts] * random.standard_normal(forms)
    means += 0.3 * np.sin(year) * (cohorts == "season")
    anchors, scores = [_block(f"V{k}-", 15, random) for k in range(forms + 1)], []
    for k in range(forms):
        again = anchors[k].assign(b=anchors[k].b + random.normal(-shift, drift, 15))
        items = pd.concat([again, anchors[k + 1], _block(f"F{k}-", 10, random)])
        repeating = random.random((n, 1)) < random.uniform(0.05, 0.35) * (cohorts == "repeaters")
        ability = random.normal(means[k], 1, (n, 1)) - repeating
        a, b, c = (items[column].to_numpy() for column in "abc")
        right = random.random((n, len(a))) < c + (1 - c) / (1 + np.exp(-1.7 * a * (ability - b)))
        scores.append(pd.DataFrame(right.astype(int), columns=list(items.item)))
    return scores


def pisa_chain(booklets):
    """PISA 2009 USA booklets (OECD), which random groups took, and each item's points."""
    scores = [responses(number, "").dropna().astype(int) for number in booklets]
    return scores, dataset("PISAitems").set_index("itemid")["max"]


def trends(plan, data):
    """Each form's finding of a trend, or None."""
    program = equichain.evaluate(plan, data).program
    return [next(trend_findings(program, form), None) for form in plan["forms"]]


def trend_table(programs=20, first=1000):
    print("Sound chains of 26 forms: of the forms with 4 links or more behind them, how many get a note, warning, hold")
    for cohorts in ("equal", "random", "season", "repeaters"):
        rows = (
            (n, [chain_scores(n, seed, 26, 0, cohorts) for seed in range(first, first + programs)]) for n in (50, 1000)
        )
        for n, chains in rows:
            _print_levels(f"{cohorts}, N = {n}", chains, slice(4, None))
    print("Chains of 14 forms whose groups differ at random, and whose anchors shift: the same for the last form")
    for shift in (0.05, 0.1, 0.15, 0.2):
        for n in (50, 1000):
            chains = [chain_scores(n, seed, 14, shift) for seed in range(first, first + programs)]
            _print_levels(f"shift {shift}, N = {n}", chains, slice(-1, None))


def _print_levels(name, chains, forms):
    cells = []
    for totals in (False, True):
        found = [one for scores in chains for one in trends(*item_chain(scores, totals=totals))[forms]]
        levels = Counter(one.level for one in found if one)
        cells.append(f"{levels['note']}, {levels['warning']}, {levels['hold']} of {len(found)}")
    print(f"{name:24} items: {cells[0]:22} totals: {cells[1]}", flush=True)


def main(programs=100):
    print(f"Share of {programs} programs, by examinees in each administration")
    print(f"{'':26}" + "".join(f"{n:>8,}" for n in SIZES))
    for trial in (drifting_item, wrong_key, swapped_file, sound_chain_held, sound_double_links_held):
        shares = (np.mean([trial(n, seed) for seed in range(programs)]) for n in SIZES)
        print(f"{trial.__name__.replace('_', ' '):26}" + "".join(f"{share:8.0%}" for share in shares), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["trend"]:
        trend_table(*map(int, sys.argv[2:]))
    else:
        main(*map(int, sys.argv[1:]))
