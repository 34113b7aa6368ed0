"""The commands and calls for item data, and the less usual options of a link, from small inputs to large ones.

python -m benchmarks.additions [programs] [links]

Each runs once at each size, in this process and without Prefect, after an untimed pass that loads the libraries. Times
are CPU milliseconds. A command's or call's ratio is to `pandas.read_csv` of one administration's file. An option's
ratio is to a plain link of the same kind on the same data.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from click.testing import CliRunner

import equichain
from equichain.cli.main import main as command_line
from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from equichain.simulation.windows import ARRIVALS, Windows

SIZES = (200, 2_000, 20_000)
ITEMS, SEED = 125, 2718
LINK_SIZES = ((200, ITEMS), (2_000, ITEMS), (20_000, ITEMS), (2_000, 500), (150, ITEMS), (150, 500))
"""Examinees in each group, and points on each form."""
SMOOTHED = {"presmooth": {"degree": 4}}
OPTIONS = {
    "postsmooth": ("equipercentile", {}, {"postsmooth": 0.2}),
    "postsmooth, chained": ("chained-equipercentile", {"anchor": "V"}, {"postsmooth": 0.2}),
    "postsmooth, frequency estimation": ("frequency-estimation", {"anchor": "V"}, {"postsmooth": 0.2}),
    "beta4": ("equipercentile", {}, {"presmooth": "beta4"}),
    "beta4, chained": ("chained-equipercentile", {"anchor": "V"}, {"presmooth": "beta4"}),
    "logistic kernel": ("kernel", {}, {"kernel": "logistic"}),
    "uniform kernel": ("kernel", {}, {"kernel": "uniform"}),
    "modified frequency estimation": (
        "frequency-estimation",
        {"anchor": "V"},
        {"method": "modified-frequency-estimation", "anchor_reliability": [0.8, 0.8]},
    ),
    "counterbalanced": ("equipercentile", {}, {"design": "counterbalanced", "total": ("total", "other")}),
    "two anchors, Tucker": ("tucker", {"anchor": "V"}, {"anchor": ["V", "W"]}),
    "two anchors, frequency estimation": ("frequency-estimation", {"anchor": "V"}, {"anchor": ["V", "W"]}),
    "loglinear": ("equipercentile", {}, SMOOTHED),
    "loglinear, frequency estimation": ("frequency-estimation", {"anchor": "V"}, SMOOTHED),
    "loglinear, kernel": ("kernel", {}, SMOOTHED),
}
"""Each plain link's method and arguments, and what the option changes."""


@contextmanager
def timed(times, name):
    start = time.process_time()
    yield
    times[name] = 1000 * (time.process_time() - start)


class TimedProgram:
    """Forms of 125 scored items, whose files of answers arrive by themselves. All but A have 5 pretest items."""

    def __init__(self, folder, times, **plan):
        self.folder, self.times, self.path = folder, times, folder / "equating.toml"
        self.windows = Windows(folder, SEED, items=ITEMS, common=30)
        self.windows.add_form("A")
        self.windows.pretest = 5
        self.plan = {
            "name": "Timed",
            "base": "A",
            "arrivals": ARRIVALS,
            "data": {"subgroups": {"attempt": ["1", "2"]}},
            "scale": {"points": [[0, 100], [ITEMS, 500]], "cuts": {"pass": 340}},
        } | plan

    def run(self):
        self.path.write_text(tomli_w.dumps(self.plan), encoding="utf-8")
        run_steps(open_project(self.path))

    def command(self, *arguments):
        result = CliRunner().invoke(command_line, [*map(str, arguments), f"--plan={self.path}"], catch_exceptions=False)
        assert result.exit_code == 0, result.output

    def publish(self, form):
        self.run()
        self.command("publish", form, "--by=benchmark", "--override", "--reason=Simulated")

    def time_command(self, name, *arguments):
        with timed(self.times, name):
            self.command(name, *arguments)

    def time_calls(self, administration, *names):
        """The results are shared, as in a notebook, so a call may use what an earlier one computed."""
        results = equichain.evaluate(self.path)
        for name in names:
            with timed(self.times, f"results.{name}"):
                getattr(results, name)(administration)


def time_linked_program(folder, n, times):
    program = TimedProgram(folder, times, arrivals=ARRIVALS | {"method": "irt-true-score", "model": "2pl"})
    windows = program.windows
    windows.add_form("B", "A")
    windows.give("A", "2025-01-10", n)
    file = windows.give("B", "2025-02-10", n)
    with timed(times, "read_csv"):
        pd.read_csv(file)
    program.publish("B")
    for name in ("items", "dif", "reliability", "calibration"):
        program.time_command(name, file.stem)
    program.time_command("workbook", file.stem, "--out", folder / "report.xlsx")
    program.time_command("compare", "B", "--method=irt-observed-score", "--model=rasch")
    program.time_calls(file.stem, "items", "dif", "reliability", "distribution", "calibration")

    program.command("score", file, "--out", folder / "scores.csv")
    program.time_command("regenerate", file, "--out", folder / "again.csv")
    leak = windows.give("B", "2025-03-10", n, leaked=windows.keys["B"]["item"][:60].tolist())
    program.run()
    program.time_command("override", leak.stem, "--by=benchmark", "--reason=Simulated")
    program.plan["forms"] = {"B": {"dropped": [windows.keys["B"]["item"][60]]}}
    program.run()
    program.time_command("rescore", file, "--out", folder / "changed.csv")

    key = windows.add_form("C", "B")
    windows.answers("C", n).to_csv(new := folder / "C_2025-04-10.csv", index=False)
    program.time_command("add", new, key)


def time_banked_program(folder, n, times):
    """Form E is pre-equated from a 3PL bank, and three of its items have since become easier."""
    forms = {"A": {"items": "keys/A.csv"}, "E": {"items": "keys/E.csv", "pre_equated": True}}
    program = TimedProgram(folder, times, forms=forms, bank={"file": "bank.csv", "D": 1.7})
    windows = program.windows
    windows.add_form("E")
    bank = pd.concat(windows.keys.values()).query("status == 'scored'")
    # The 3PL calibrates no pretest item on under 500 examinees, so a small program's bank has no guessing.
    if n < 500:
        windows.keys["E"]["c"] = 0.0
    bank[["item", "a", "b", "c"] if n >= 500 else ["item", "a", "b"]].to_csv(folder / "bank.csv", index=False)
    program.publish("E")
    windows.keys["E"].loc[:2, "b"] -= 0.5
    name = windows.give("E", "2025-06-10", n).stem
    program.run()
    program.time_command("postequate", name)
    program.time_command("pretest", name)
    program.time_calls(name, "displacement", "post_equating", "post_equated_cuts", "pretest")


def program_times(n):
    times = {}
    for time_program in (time_linked_program, time_banked_program):
        with tempfile.TemporaryDirectory() as folder:
            time_program(Path(folder), n, times)
    plain = times.pop("read_csv")
    return {"pandas.read_csv": (plain, 1.0)} | {name: (own, own / plain) for name, own in times.items()}


def group(n, points, random):
    """Totals with two internal anchors, V and W, of a fifth of the points each, and totals on the `other` form."""
    ability = random.beta(8, 4, n)
    v, w = random.binomial(points // 5, ability, (2, n))
    total = v + w + random.binomial(points - 2 * (points // 5), ability)
    return pd.DataFrame({"total": total, "V": v, "W": w, "other": random.binomial(points, ability**1.1)})


def link_time(groups, points, arguments):
    """NaN for a link that is refused, as frequency estimation is where two anchors' cross-table is too thin."""
    anchors = {"anchor_scale": points // 5, "internal": True} if "anchor" in arguments else {}
    start = time.process_time()
    try:
        equichain.equate(*groups, scale=points, **anchors, **arguments).table()
    except equichain.EquatingError as error:
        print(f"Refused for {len(groups[0]):,} × {points}, {arguments}: {error}", file=sys.stderr)
        return np.nan
    return 1000 * (time.process_time() - start)


def link_times(n, points):
    random, times = np.random.default_rng(SEED), {}
    groups = group(n, points, random), group(n, points, random)
    for name, (method, arguments, option) in OPTIONS.items():
        plain = {"method": method} | arguments
        own = link_time(groups, points, plain | option)
        times[name] = own, own / link_time(groups, points, plain)
    return times


def show(columns):
    cells = {
        size: {name: f"{own:,.0f} ms ({ratio:.1f} ×)" for name, (own, ratio) in times.items()}
        for size, times in columns.items()
    }
    print(pd.DataFrame(cells).replace("nan ms (nan ×)", "refused").to_string(), end="\n\n", flush=True)


def main(parts):
    if "programs" in parts:
        program_times(SIZES[0])
        show({f"{n:,} examinees": program_times(n) for n in SIZES})
    if "links" in parts:
        link_times(2_000, 20)
        show({f"{n:,} × {points}": link_times(n, points) for n, points in LINK_SIZES})


if __name__ == "__main__":
    main(sys.argv[1:] or ["programs", "links"])
