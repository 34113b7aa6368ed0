"""How often the checks hold a sound administration, and how often they hold a faulty one.

python -m benchmarks.administration_checks [PROGRAMS] [SEED]

A program has 25 windows of one form, with four-option three-parameter logistic items. Its cohorts' mean abilities have
an SD of up to 0.25, a seasonal swing of up to ±0.15, and 5% to 35% of repeaters, who are 0.5 weaker. Each item's
difficulty wanders by 0.02 a window and varies by 0.05 about that. Three items hardly discriminate, or do so backwards.
The constants of the checks were chosen with seed 0.
"""

import datetime
import sys
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np

from equichain.program.checks.administration_checks import administration_findings
from equichain.readers.plan_file import parse_plan
from equichain.simulation.populations import SimulatedItems
from examples.pisa.prepare import responses

SIZES, WINDOWS, COMMON = (20, 50, 200, 1_000, 5_000), 25, 24
PLAN = parse_plan(
    {
        "base": "A",
        "forms": {"A": {"max": 60}, "B": {"max": 60}},
        "administrations": {
            f"{form}{k}": {"form": form, "date": datetime.date(2000 + k, 1, 1)} for form in "AB" for k in range(WINDOWS)
        },
        "links": [{"new": "B0", "reference": "A0", "method": "mean"}],
    }
)


@dataclass
class Window:
    items: dict
    summary: dict

    def totals_only(self):
        return Window({}, self.summary)


def tallied(scores, names, chosen=None, tops=1):
    """What the reader keeps of item scores, and of the options `chosen`, where 0 is the key. It is quicker."""
    total, n = scores.sum(axis=1), len(scores)
    rest = total[:, None] - scores.astype(np.float32)
    rest -= rest.mean(axis=0)
    rest /= np.maximum(rest.std(axis=0), 1e-6)

    def correlation(values):
        return np.einsum("ij,ij->j", values, rest) / n / np.maximum(values.std(axis=0), 1e-6)

    wrong = [np.zeros_like(rest)] if chosen is None else [(chosen == k).astype(np.float32) for k in (1, 2, 3)]
    items = {
        "mean": scores.mean(axis=0) / tops,
        "correlation": correlation(scores.astype(np.float32)),
        "rival_correlation": np.max([correlation(each) for each in wrong], axis=0).clip(0),
        "rival_share": np.max([each.mean(axis=0) for each in wrong], axis=0),
        "scored": np.ones(len(names)),
    }
    top = int(np.broadcast_to(tops, len(names)).sum())
    summary = {"examinees": n, "frequencies": np.bincount(total, minlength=top + 1).tolist()}
    summary |= {"scales": {"total": [0, top, 1]}, "items": names, "anchors": ["V"], "parts": {"V": names[:COMMON]}}
    return Window(items, summary)


class Simulated:
    def __init__(self, random, items=60, cohort_sd=None):
        self.random, drawn = random, SimulatedItems.draw(items, random)
        self.a, self.b, self.c = 1.2 * drawn.a, drawn.b, drawn.c
        self.a[random.choice(items, 3, replace=False)] = (0.1, 0.03, -0.05)
        self.names = [f"Q{k}" for k in range(items)]
        self.cohort_sd = random.uniform(0, 0.25) if cohort_sd is None else cohort_sd
        self.swing, self.month = random.uniform(0, 0.15), random.integers(12)

    def answers(self, n, ability=0.0):
        """The option that each examinee of the next window chose."""
        random, shape = self.random, (n, len(self.b))
        self.month, self.b = self.month + 1, self.b + random.normal(0, 0.02, shape[1])
        mean = ability + random.normal(0, self.cohort_sd) + self.swing * np.sin(self.month * np.pi / 6)
        theta = random.normal(mean, random.uniform(0.9, 1.1), n) - 0.5 * (random.random(n) < random.uniform(0.05, 0.35))
        logit = (1.7 * self.a * (theta[:, None] - self.b - random.normal(0, 0.05, shape[1]))).astype(np.float32)
        draw = random.random(shape, np.float32)
        right = draw < self.c + (1 - self.c) / (1 + np.exp(-logit))
        return np.where(right, 0, random.choice(np.array([1, 1, 1, 2, 2, 3], np.int8), shape))

    def window(self, chosen, keyed=True):
        return tallied(chosen == 0, self.names, chosen if keyed else None)

    def leak(self, chosen, count, knowing=0.8, among=None):
        items, known = self.random.choice(among or len(self.b), count, replace=False), chosen.copy()
        known[np.ix_(self.random.random(len(chosen)) < knowing, items)] = 0
        return self.window(known)

    def miskey(self, chosen, count, keyed=True):
        items, moved = self.random.choice(np.flatnonzero(self.a > 0.2), count, replace=False), chosen.copy()
        moved[:, items] = (moved[:, items] + self.random.integers(1, 4, count)) % 4
        return self.window(moved, keyed)

    def next_form(self):
        """Replace all but the common items, which change a little in their new places."""
        other = Simulated(self.random, len(self.b))
        for name in "abc":
            getattr(self, name)[COMMON:] = getattr(other, name)[COMMON:]
        self.b += self.random.normal(0, 0.1, len(self.b))


def checks(window, history, form="A"):
    """The checks that hold a window of a form, after some windows of form A."""
    earlier = {f"A{k}": each for k, each in enumerate(history)}
    return {each.check for each in administration_findings(PLAN, f"{form}{WINDOWS - 1}", window, earlier)}


def sound_holds(windows):
    """The checks that hold each window after the first. A person overrides each hold."""
    return [checks(windows[k], windows[max(0, k - 24) : k]) for k in range(1, len(windows))]


def sound(n, random):
    """Windows vary in size from half of `n` to twice, but have at least 20. Half the programs vary the most."""
    program = Simulated(random, cohort_sd=0.25 if random.random() < 0.5 else None)
    sizes = np.clip(n * 2 ** random.uniform(-1, 1, WINDOWS), 20, 5_000).astype(int)
    windows = [program.window(program.answers(size)) for size in sizes]
    program.next_form()
    first = [checks(windows[0], []), checks(program.window(program.answers(n)), windows[1:], "B")]
    return {"a form's later windows": sound_holds(windows), "a form's first window": first}


def faults(n, random):
    """Whether each fault is held, after 1 to 6 sound windows."""
    program, long = Simulated(random), Simulated(random, 70)
    count = random.integers(1, 7)
    history, long_history = ([each.window(each.answers(n)) for _ in range(count)] for each in (program, long))
    chosen, totals = program.answers(n), [each.totals_only() for each in history]
    other = Simulated(random).answers(n)
    zeros = np.where(random.random((n, 1)) < 0.5, 1, chosen)
    held = {
        "another form's answers": checks(program.window((other + random.integers(4, size=60)) % 4), history),
        "another form's item scores": checks(program.window(other, keyed=False), history),
        "1 wrong key": checks(program.miskey(chosen, 1), history),
        "3 wrong keys, item scores only": checks(program.miskey(chosen, 3, keyed=False), history),
        "1 wrong key, no history": checks(program.miskey(chosen, 1), []),
        "30 of 70 leaked": checks(long.leak(long.answers(n), 30), long_history),
        "30 of 70 leaked to half": checks(long.leak(long.answers(n), 30, 0.5), long_history),
        "10 of 60 leaked": checks(program.leak(chosen, 10), history),
        "3 of 60 leaked": checks(program.leak(chosen, 3), history),
        "totals: ability 1 lower": checks(program.window(program.answers(n, -1)).totals_only(), totals),
        "totals: ability 2 lower": checks(program.window(program.answers(n, -2)).totals_only(), totals),
        "totals: half are zeros": checks(program.window(zeros).totals_only(), totals),
    }
    program.next_form()
    return held | {"8 of 24 common leaked": checks(program.leak(program.answers(n), 8, among=COMMON), history, "B")}


def pisa(random, splits=3):
    """PISA 2009's reading booklets, each cut into windows at random and in the file's order."""
    for size in (20, 50, 100):
        held = {"at random": [], "in order": [], "10 items leaked": []}
        for booklet in range(1, 14):
            frame = responses(booklet, "r").dropna().astype(int)
            scores, names = frame.to_numpy(), list(frame.columns)
            tops, count = scores.max(axis=0), min(len(scores) // size, WINDOWS)
            shuffled = [("at random", random.permutation(scores)) for _ in range(splits)]
            for way, rows in [("in order", scores), *shuffled]:
                parts = np.split(rows[: count * size].copy(), count)
                windows = [tallied(part, names, tops=tops) for part in parts]
                held[way] += sound_holds(windows)
                if len(names) > 25:
                    items = random.choice(len(names), 10, replace=False)
                    parts[-1][np.ix_(random.random(size) < 0.8, items)] = tops[items]
                    held["10 items leaked"].append(checks(tallied(parts[-1], names, tops=tops), windows[:-1]))
        print(f"PISA, windows of {size}: " + "; ".join(f"{way} {_count(found)}" for way, found in held.items()))


def _count(found):
    return f"{sum(map(bool, found))} of {len(found):,} {dict(Counter(check for each in found for check in each))}"


def main(programs=100, seed=1):
    random, table = np.random.default_rng(seed), {}
    for n in SIZES:
        count = programs if n < 1_000 else max(1, programs * 250 // n)
        trials = [sound(n, random) for _ in range(count)]
        for kind in trials[0]:
            print(f"Sound, {n:,} examinees, {kind}: {_count([x for each in trials for x in each[kind]])}", flush=True)
        trials = [faults(n, random) for _ in range(min(100, 2 * count))]
        for fault in trials[0]:
            table.setdefault(fault, []).append(np.mean([bool(each[fault]) for each in trials]))
    print(f"{'Held':32}" + "".join(f"{n:>7,}" for n in SIZES))
    for fault, shares in table.items():
        print(f"{fault:32}" + "".join(f"{share:7.0%}" for share in shares))
    program = Simulated(random)
    *history, window = (program.window(program.answers(200)) for _ in range(WINDOWS))
    start = time.process_time()
    for _ in range(100):
        checks(window, history)
    print(f"{10 * (time.process_time() - start):.1f} ms for an administration with 24 before it")
    pisa(random)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
