"""How time and memory grow with the number of forms, from DataFrames to every table with errors.

python -m benchmarks.scaling [released]

Last comes the time of 200 hierarchical forms over that of the released 0.1.0. With `released`, that is all.
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

import equichain
from benchmarks.peers import seconds
from benchmarks.released import ROOT, released
from equichain.simulation.programs import simulated_program

SMOOTHED = {"method": "chained-equipercentile", "presmooth": {"degree": 4, "cross": 2}}
PLANS: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "Tucker, single links": ({}, (20, 200)),
    "Tucker, double links": ({"double": True}, (20, 200)),
    "Hierarchical, N = 30": ({"n": 30, "method": "chained-linear", "shrink": "hierarchical"}, (20, 200)),
    "Smoothed equipercentile, double links": ({"double": True, **SMOOTHED}, (30, 200)),
}
TIMED = """
import time, timeit, equichain
from equichain.simulation.programs import simulated_program

def all_tables(program):
    results = equichain.evaluate(program.plan, program.data)
    return [results.table(form) for form in results.forms]

small, large = (simulated_program(forms, seed=2027, **{options!r}) for forms in (3, 200))
all_tables(small)
print(timeit.timeit(lambda: all_tables(large), timer=time.process_time, number=1))
"""


def measure(forms: int, options: dict[str, Any]) -> tuple[float, float]:
    """Seconds, and the most megabytes allocated at once."""
    program = simulated_program(forms, seed=2027, **options)

    def all_tables() -> None:
        results = equichain.evaluate(program.plan, program.data)
        for form in results.forms:
            results.table(form)

    time = seconds(all_tables, repeats=2)
    tracemalloc.start()
    all_tables()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return time, peak / 1e6


def beside_release(name: str, folder: Path) -> None:
    """Each version runs in a process of its own, in turn, and its least time counts."""

    def timed(source: Path) -> float:
        command = [sys.executable, "-c", TIMED.format(options=PLANS[name][0])]
        return float(subprocess.check_output(command, cwd=source, env=os.environ | {"PYTHONPATH": str(source)}))

    sources = ROOT, released(folder)
    now, before = map(min, zip(*([timed(source) for source in sources] for _ in range(2)), strict=True))
    print(f"{name:<40} 200 forms{now:8.3f} s, and 0.1.0 {before:.3f} s. Ratio {now / before:.2f}; target 0.33")


if __name__ == "__main__":
    for name, (options, sizes) in () if "released" in sys.argv else PLANS.items():
        measured = [measure(forms, options) for forms in sizes]
        for forms, (time, memory) in zip(sizes, measured, strict=True):
            print(f"{name:<40}{forms:4} forms{time:8.3f} s{time / measured[0][0]:6.1f} ×{memory:7.0f} MB", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        beside_release("Hierarchical, N = 30", Path(scratch))
