"""Writing and opening the report, beside importing Prefect and Great Expectations.

python -m benchmarks.report [FORMS…]

Writing is timed in CPU seconds, in a new process that has the store's modules loaded, as a run has.
The check of the plan and files that comes before it, which is the work of `status`, is timed apart.
The target is that one new administration among 50 forms costs under a third of those imports.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tomli_w

from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from equichain.simulation.programs import simulated_program
from tests.support.browser import browser

SCALE = {"points": [[0, 200], [125, 800]], "cuts": {"pass": 550}}
LOADED = """
import pathlib, sys, pyarrow.parquet, equichain.program.checks.form_checks, equichain.program.comparison
from equichain.flows.order import current_state
from equichain.pipeline.project import open_project
from equichain.report.report_file import refresh
folder = pathlib.Path(sys.argv[1])
project = open_project(folder / "equating.toml")
"""
CHECK = "state = current_state(project); assert state.recorded"
TIMES = """() => [
    performance.getEntriesByName('first-contentful-paint')[0].startTime / 1000,
    performance.getEntriesByType('navigation')[0].loadEventEnd / 1000,
]"""


def cpu_seconds(statement: str, before: str = "", *arguments: str) -> float:
    code = f"import time\n{before}\nstart = time.process_time()\n{statement}\nprint(time.process_time() - start)"
    return float(subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True).stdout)


def writing(folder: Path) -> float:
    (folder / "report.html").unlink(missing_ok=True)
    return cpu_seconds("assert not refresh(folder, project.store, lambda: state)", LOADED + CHECK, str(folder))


def measure(forms: int, folder: Path) -> dict[str, float]:
    program = simulated_program(forms, seed=2027)
    plan = program.write(folder)
    plan.write_text(tomli_w.dumps(program.plan | {"scale": SCALE}), encoding="utf-8")
    last = folder / "data" / f"A{forms}.csv"
    aside = last.rename(folder / "aside.csv")
    run_steps(open_project(plan))
    seconds = {"write, drawing everything": writing(folder)}
    aside.rename(last)
    run_steps(open_project(plan))
    seconds["write, one new administration"] = writing(folder)
    seconds["write, drawing nothing"] = writing(folder)
    seconds["check the plan and files"] = cpu_seconds(CHECK, LOADED, str(folder))
    return seconds | (opening(folder / "report.html") if shutil.which("chromium") else {})


def opening(path: Path) -> dict[str, float]:
    with browser() as seen:
        seen.page.goto(path.as_uri())
        seen.page.wait_for_function("performance.getEntriesByName('first-contentful-paint').length")
        return dict(zip(("open, to the first screen", "open, to the end"), seen.page.evaluate(TIMES), strict=True))


if __name__ == "__main__":
    imports = cpu_seconds("import prefect.flows, great_expectations")
    print(f"Importing Prefect and Great Expectations: {imports:.2f} s")
    for forms in [int(size) for size in sys.argv[1:]] or [50, 200]:
        with tempfile.TemporaryDirectory() as name:
            measured = measure(forms, Path(name))
            print(f"{forms} forms, {(Path(name) / 'report.html').stat().st_size / 1e6:.1f} MB")
        for what, seconds in measured.items():
            print(f"  {what:<32}{seconds:7.2f} s{seconds / imports:7.2f} ×", flush=True)
