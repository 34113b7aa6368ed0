"""How time and memory grow with the number of forms, from DataFrames to every table with errors.

python -m benchmarks.scaling
"""

import tracemalloc
from typing import Any

import equichain
from benchmarks.peers import seconds
from equichain.simulation.programs import simulated_program

SMOOTHED = {"method": "chained-equipercentile", "presmooth": {"degree": 4, "cross": 2}}
PLANS: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "Tucker, single links": ({}, (20, 200)),
    "Tucker, double links": ({"double": True}, (20, 200)),
    "Hierarchical, N = 30": ({"n": 30, "method": "chained-linear", "shrink": "hierarchical"}, (20, 200)),
    "Smoothed equipercentile, double links": ({"double": True, **SMOOTHED}, (30, 200)),
}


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


if __name__ == "__main__":
    for name, (options, sizes) in PLANS.items():
        measured = [measure(forms, options) for forms in sizes]
        for forms, (time, memory) in zip(sizes, measured, strict=True):
            print(f"{name:<40}{forms:4} forms{time:8.3f} s{time / measured[0][0]:6.1f} ×{memory:7.0f} MB", flush=True)
