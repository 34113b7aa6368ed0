"""A sweep of programs with no news, and changed programs on one Dask worker and on two.

python -m benchmarks.portfolio [QUIET_PROGRAMS] [CHANGED_PROGRAMS]

Each program is a copy of one with five forms and 2,000 examinees a form. A changed one has its last file new.
Times are of the whole `equichain portfolio` command, with its embedded server and its workers' start.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from equichain.flows.order import run_steps
from equichain.home import new_password
from equichain.pipeline.project import open_project
from equichain.service.launch import own_server
from equichain.simulation.programs import simulated_program


def write_models(folder: Path) -> tuple[Path, Path]:
    """A program that is up to date, and the same before its last file was equated."""
    program = simulated_program(5)
    program.plan["scale"] = {"points": [[0, 200], [125, 800]], "cuts": {"pass": 550}}
    program.plan["operations"] = {"settle_seconds": 0}
    quiet, changed = folder / "quiet", folder / "changed"
    project = open_project(program.write(quiet))
    (quiet / "data" / "A5.csv").unlink()
    run_steps(project)
    program.write(quiet)
    shutil.copytree(quiet, changed)
    run_steps(project)
    return quiet, changed


def seconds(model: Path, count: int, runs: int, *options: str) -> tuple[float, float]:
    """By the clock, and of processor time. Only the second means much on a busy machine."""
    root = model.with_name("portfolio")
    for number in range(count):
        shutil.copytree(model, root / f"program-{number}", copy_function=os.link)
    start, before = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "equichain", "portfolio", str(root), "--format", "json", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    elapsed = time.perf_counter() - start
    outcomes = json.loads(done.stdout or "[]")
    if [each["state"] for each in outcomes] != ["Completed"] * count or sum(each["ran"] for each in outcomes) != runs:
        raise RuntimeError(done.stdout[:2000] + done.stderr)
    shutil.rmtree(root)
    return elapsed, sum(os.times()[2:4]) - before


def main(folder: Path, quiet_count: int = 1_000, changed_count: int = 100) -> None:
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    os.environ["EQUICHAIN_HOME"] = str(folder / "home")
    quiet, changed = write_models(folder)
    sweep, cpu = seconds(quiet, quiet_count, 0)
    print(f"Sweep of {quiet_count:,} with no news: {sweep:.1f} s, CPU {cpu:.1f} s; target 30 s for 1,000", flush=True)

    with own_server(new_password()) as server:  # The first start creates the database.
        server.wait()
    (one, cpu_one), (two, cpu_two) = (seconds(changed, changed_count, changed_count, "--workers", n) for n in "12")
    print(f"{changed_count:,} changed programs: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} ×; target 1.6")
    print(f"CPU: one worker {cpu_one:.1f} s, two {cpu_two:.1f} s, {cpu_two / cpu_one:.2f} ×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
