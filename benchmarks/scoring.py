"""`equichain score` on eight million examinees, beside 0.1.0 on one million.

python -m benchmarks.scoring

Whole processes are timed, from a CSV file with text ids to a CSV file of scores. The targets are a peak under
3 GB, and five times the rows a second.
"""

import filecmp
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.released import ROOT, measured, released

PUBLISH = """
from pathlib import Path
from tests.support.projects import Office
office = Office.new(Path("program"), forms=2)
office.run()
office.publish("F2", "A benchmark", override=True)
"""


def write(file, rows):
    random = np.random.default_rng(rows)
    ability = random.beta(8, 4, rows)
    anchor = random.binomial(14, ability)
    ids = "C" + pd.Series(10**8 + random.permutation(rows)).astype(str)
    pd.DataFrame({"id": ids, "total": anchor + random.binomial(26, ability), "V1_2": anchor}).to_csv(file, index=False)


def score(name, source, folder, rows):
    """Microseconds a row."""
    if not (file := folder / f"{rows}.csv").exists():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # A child's peak starts at its parent's.
            pool.submit(write, file, rows).result()
    command = ["-m", "equichain", "score", file, "--form", "F2", "--out", folder / f"{name}.csv"]
    seconds, peak = measured(source, folder / "program", *command)
    print(f"{name}, {rows:,} rows: {seconds:.1f} s, {1e6 * seconds / rows:.2f} µs a row, {peak:.2f} GB")
    return seconds / rows


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measured(old := released(folder / "released"), folder, "-c", PUBLISH)
        before = score("0.1.0", old, folder, 1_000_000)
        score("now", ROOT, folder, 1_000_000)
        assert filecmp.cmp(folder / "0.1.0.csv", folder / "now.csv", shallow=False)
        print(f"{before / score('now', ROOT, folder, 8_000_000):.1f} times as fast a row, with the same output")


if __name__ == "__main__":
    main()
