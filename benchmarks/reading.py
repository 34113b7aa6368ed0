"""Reading a million examinees, beside R's read.csv with column classes plus freqtab.

python -m benchmarks.reading

Both are timed from the path to the table of score patterns, with their libraries loaded. Ours also checks
every row and looks for repeated ids.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from equichain.readers.administration import read_sample
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import file_bytes, source_spec

ROWS = 1_000_000
PLAN = {
    "base": "A",
    "forms": {"A": {"max": 125}, "B": {"max": 125}},
    "anchors": {"V": {"max": 30, "internal": True}},
    "administrations": {
        "old": {"form": "A", "date": "2025-01-01"},
        "new": {"form": "B", "date": "2026-01-01", "file": "new.csv"},
    },
    "links": [{"new": "new", "reference": "old", "anchor": "V", "method": "tucker"}],
}
R_SCRIPT = """
suppressMessages(library(equate))
arguments <- commandArgs(TRUE)
read <- function() {
  freqtab(read.csv(arguments[1], colClasses = arguments[-1])[c("total", "V")], scales = list(0:125, 0:30))
}
seconds <- min(replicate(3, system.time(read())[["elapsed"]]))
cat(seconds, as.vector(read()))
"""


def write(folder, rows, ids):
    random = np.random.default_rng(rows)
    ability = random.beta(8, 4, rows)
    anchor = random.binomial(30, ability)
    frame = pd.DataFrame({"total": anchor + random.binomial(95, ability), "V": anchor})
    if ids == "text":
        frame.insert(0, "id", [f"C{number:08}" for number in random.permutation(rows)])
    elif ids == "integer":
        frame.insert(0, "id", random.permutation(rows))
    frame.to_csv(folder / "new.csv", index=False)


def read(folder):
    spec = source_spec(parse_plan(PLAN), "new")
    return read_sample(spec, {"new.csv": file_bytes(folder, "new.csv")})[0]


def r_seconds(folder, ids, sample):
    """None where R equate is not installed."""
    classes = {"text": ["character"], "integer": ["integer"], "no": []}[ids] + ["integer"] * 2
    if not shutil.which("Rscript"):
        return None
    (folder / "read.R").write_text(R_SCRIPT)
    run = subprocess.run(["Rscript", folder / "read.R", folder / "new.csv", *classes], capture_output=True, text=True)
    if run.returncode:
        print(run.stderr, file=sys.stderr)
        return None
    seconds, *table = map(float, run.stdout.split())
    assert np.array_equal(np.bincount(sample.cells(["V", "total"]), sample.counts, len(table)), table)
    return seconds


def peak_growth(folder):
    """How far reading raises a fresh process's peak memory, in MB."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    read(folder)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (ROWS // 2, ROWS, 4 * ROWS):
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
                pool.submit(write, folder, rows, "text").result()
                print(f"{rows:,} rows: {pool.submit(peak_growth, folder).result() * 1e6 / rows:.0f} bytes a row")
        for ids in ("text", "integer", "no"):
            write(folder, ROWS, ids)
            ours = min(timeit.repeat(lambda: read(folder), number=1, repeat=3))
            theirs = r_seconds(folder, ids, read(folder))
            beside = f", R {theirs:.2f} s, ratio {ours / theirs:.2f} (target: under 0.50)" if theirs else ""
            print(f"{ROWS:,} rows with {ids} ids: {ours:.2f} s{beside}")


if __name__ == "__main__":
    main()
