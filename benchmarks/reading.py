"""Reading a million examinees, beside R's read.csv with column classes plus freqtab.

python -m benchmarks.reading

Both are timed from the path to the table of score patterns, with their libraries loaded. Ours also checks
every row and looks for repeated ids.

python -m benchmarks.reading fixed-width [ROWS]

A million fixed-width records of 200 answers, read and scored, beside pandas.read_fwf, in processor time. pandas is
timed in its quickest way, with the id as one field and all the answers as another, which leaves them unscored. It is
also timed with a field for each answer, as scoring needs them, on a fiftieth of the records; that time is scaled up.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from equichain.readers.administration import read_sample
from equichain.readers.layouts import score_records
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


def processor_seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def write_fixed_width(folder, rows, items):
    """Writes the records and their key, and returns each examinee's number right."""
    random = np.random.default_rng(rows)
    options, key = np.frombuffer(b"ABCD", np.uint8), random.integers(4, size=items)
    (folder / "key.csv").write_text("item,key\n" + "".join(f"I{at},{'ABCD'[own]}\n" for at, own in enumerate(key)))
    totals = []
    with (folder / "new.dat").open("wb") as file:
        for ids in np.array_split(random.permutation(rows), rows // 20_000 + 1):
            right = random.random((len(ids), items), np.float32) < random.beta(8, 4, (len(ids), 1))
            answers = options[(key + ~right * random.integers(1, 4, right.shape, np.uint8)) % 4]
            digits = (ids[:, None] // 10 ** np.arange(7, -1, -1) % 10 + ord("0")).astype(np.uint8)
            marks = np.full((len(ids), 2), list(b" \n"), np.uint8)
            file.write(np.hstack([digits, marks[:, :1], answers, marks[:, 1:]]).tobytes())
            totals.append(right.sum(axis=1))
    return np.concatenate(totals)


def fixed_width(rows=ROWS, items=200):
    form = {"max": items, "items": "key.csv"}
    plan = {
        "base": "A",
        "forms": {"A": form, "B": form},
        "data": {"positions": {"id": [1, 8], "responses": [10, 9 + items]}},
        "administrations": PLAN["administrations"] | {"new": {"form": "B", "date": "2026-01-01", "file": "new.dat"}},
        "links": [{"new": "new", "reference": "old", "design": "random-groups", "method": "linear"}],
    }
    spec = source_spec(parse_plan(plan), "new")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        totals = write_fixed_width(folder, rows, items)

        def score():
            return score_records(spec, {file: file_bytes(folder, file) for file in spec.files}, None).records.scores

        def read_fwf(fields, **options):
            return len(pd.read_fwf(folder / "new.dat", colspecs=[(0, 8), *fields], header=None, dtype=str, **options))

        ours, scores = processor_seconds(score)
        assert np.array_equal(scores["total"], totals)
        whole = processor_seconds(lambda: read_fwf([(9, 9 + items)]))[0]
        each = (
            50 * processor_seconds(lambda: read_fwf([(at, at + 1) for at in range(9, 9 + items)], nrows=rows // 50))[0]
        )
    print(f"{rows:,} records of {items} answers: read and scored in {ours:.2f} s (target: a ratio under 0.50)")
    print(f"read_fwf, the answers as one field: {whole:.2f} s, ratio {ours / whole:.2f}")
    print(f"read_fwf, a field for each answer: {each:.1f} s, ratio {ours / each:.3f}")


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
    fixed_width(*map(int, sys.argv[2:])) if sys.argv[1:2] == ["fixed-width"] else main()
