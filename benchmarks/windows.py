"""What one more window costs, in time and in bytes stored, early and late in a program's life.

python -m benchmarks.windows [EARLY LATE]
"""

import datetime
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from equichain.flows.order import current_state, run_steps
from equichain.pipeline.project import open_project
from equichain.publishing.signing import publish
from equichain.report.report_file import refresh
from equichain.service.launch import NO_USAGE_DATA
from equichain.simulation.windows import ARRIVALS, Windows

SHAPES = {"A new form every 6 windows": 6, "Two forms": None}
ITEMS, EXAMINEES = 40, 200
SCALE = {"points": [[0, 100], [ITEMS, 500]], "min": 100, "max": 500, "cuts": {"pass": 340}}


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    stored: int


class GrowingProgram:
    """Weekly windows. A new form starts every `life` windows or, with none, two forms take turns."""

    def __init__(self, folder: Path, life: int | None) -> None:
        self.folder, self.life, self.count = folder, life, 0
        self.plan, self.store = folder / "equating.toml", folder / "store"
        self.windows = Windows(folder, seed=2027, items=ITEMS, common=16)
        self.plan.write_text(tomli_w.dumps({"name": "Windows", "base": "F0", "arrivals": ARRIVALS, "scale": SCALE}))

    def give(self) -> None:
        # The first form is shorter-lived, so that no window that is measured starts a form.
        number = (self.count + 2) // self.life if self.life else self.count % 2
        if (form := f"F{number}") not in self.windows.keys:
            self.windows.add_form(form, f"F{number - 1}" if number else None)
        self.windows.give(form, datetime.date(2000, 1, 1) + datetime.timedelta(weeks=self.count), EXAMINEES)
        self.count += 1

    def grow_to(self, count: int) -> None:
        """Drop files in bulk, run once, publish every form and draw the report."""
        while self.count < count:
            self.give()
        state = run_steps(open_project(self.plan))
        if state.drafts:
            publish(current_state(state.project), list(state.drafts)[-1], "benchmark", "Simulated", override=True)
        self.run_without_prefect()

    def run_without_prefect(self) -> None:
        run_steps(project := open_project(self.plan))
        if problem := refresh(self.folder, project.store, lambda: current_state(project)):
            raise RuntimeError(problem)

    def run_command(self) -> None:
        arguments = [sys.executable, "-m", "equichain", "run", "--plan", str(self.plan)]
        if (done := subprocess.run(arguments, capture_output=True, text=True)).returncode not in (0, 3):
            raise RuntimeError(done.stderr)

    def next_window(self, command: bool) -> Cost:
        self.give()
        before, start, cpu = self._stored(), time.perf_counter(), sum(os.times()[:4])
        self.run_command() if command else self.run_without_prefect()
        wall, cpu = time.perf_counter() - start, sum(os.times()[:4]) - cpu
        return Cost(wall, cpu, self._stored() - before)

    def costs_at(self, count: int) -> dict[str, Cost]:
        """The last three windows up to `count`: one in this process, and the better of two by the command."""
        self.grow_to(count - 3)
        plain, first, last = (self.next_window(command) for command in (False, True, True))
        best = Cost(min(first.wall, last.wall), min(first.cpu, last.cpu), last.stored)
        return {"without Prefect": plain, "equichain run": best}

    def _stored(self) -> int:
        return sum(path.stat().st_size for path in self.store.rglob("*") if path.is_file())


def show(shape: str, early: dict[str, Cost], late: dict[str, Cost]) -> None:
    for name, first in early.items():
        last = late[name]
        print(
            f"{shape + ', ' + name:<46}"
            f"wall {first.wall:.2f} → {last.wall:.2f} s, {last.wall / first.wall:.2f} ×;  "
            f"CPU {first.cpu:.2f} → {last.cpu:.2f} s, {last.cpu / first.cpu:.2f} ×;  "
            f"stored {first.stored / 1e3:.0f} → {last.stored / 1e3:.0f} KB, {last.stored / first.stored:.2f} ×",
            flush=True,
        )


def main(folder: Path, early: int = 50, late: int = 500) -> None:
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    os.environ.update(NO_USAGE_DATA, EQUICHAIN_HOME=str(folder / "home"), PREFECT_HOME=str(folder / "prefect"))
    print(f"Window {early} → window {late}. The target for `equichain run` is 1.5 ×.")
    for shape, life in SHAPES.items():
        program = GrowingProgram(folder / "program", life)
        show(shape, program.costs_at(early), program.costs_at(late))
        shutil.rmtree(program.folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
