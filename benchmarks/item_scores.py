"""The peak memory of reading, validating and storing a million examinees with 200 items. The target is under 3 GB.

python -m benchmarks.item_scores

Each layout runs in a process of its own, whose peak includes the libraries. A tenth of the examinees are excluded.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from equichain.pipeline.ingest import IngestStep
from equichain.pipeline.project import open_project

EXAMINEES, ITEMS, BATCH = 1_000_000, 200, 10_000
NAMES = [f"I{number}" for number in range(ITEMS)]
PLAN = """
base = "A"
forms.A = {{ max = {items}, items = "key.csv" }}
administrations.all = {{ form = "A", date = 2025-01-01, file = "data.csv" }}
data = {{ layout = "{layout}", exclude = [{{ reason = "repeaters", column = "attempt", above = 1 }}] }}
"""
LAYOUTS = {"item scores": ("items", b"01"), "answers": ("responses", b"BA"), "response strings": ("responses", b"BA")}


def write(folder, kind):
    """Returns the number of right answers."""
    (layout, marks), random, right = LAYOUTS[kind], np.random.default_rng(0), 0
    (folder / "equating.toml").write_text(PLAN.format(items=ITEMS, layout=layout))
    (folder / "key.csv").write_text("item,key\n" + "".join(f"{name},A\n" for name in NAMES))
    with (folder / "data.csv").open("wb") as file:
        file.write(f"id,attempt,{'responses' if kind == 'response strings' else ','.join(NAMES)}\n".encode())
        for start in range(0, EXAMINEES, BATCH):
            scores = random.random((BATCH, ITEMS)) < random.beta(8, 4, (BATCH, 1))
            right += int(scores.sum())
            cells = np.where(scores, marks[1], marks[0]).astype(np.uint8)
            if kind != "response strings":
                cells = np.stack([cells, np.full_like(cells, ord(","))], axis=2).reshape(BATCH, -1)[:, :-1]
            for at, row in enumerate(cells, start):
                file.write(b"C%d,%d,%s\n" % (at, 1 + (at % 10 == 0), row.tobytes()))
    return right


def store(folder):
    project, start = open_project(folder / "equating.toml"), time.perf_counter()
    step = IngestStep(project.store, "all", project)
    stored = step.validate(step.read())
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    right = sum(int(scores.sum()) for scores in stored.examinees.item_scores.values())
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), right


def main():
    for kind in sys.argv[1:] or LAYOUTS:
        with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            written = write(Path(name), kind)
            seconds, peak, right = pool.submit(store, Path(name)).result()
            assert right == written
            size = sum(path.stat().st_size for path in Path(name, "store").rglob("*.parquet")) / 1e6
            print(f"{kind}: {peak:.2f} GB (target: under 3), {seconds:.0f} s, {size:.0f} MB stored", flush=True)


if __name__ == "__main__":
    main()
