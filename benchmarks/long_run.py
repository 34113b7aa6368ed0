"""`equichain run` from nothing on a long program, with its report: CPU time and memory, beside the released 0.1.0.

python -m benchmarks.long_run [FORMS] [alone]

CPU time includes the embedded Prefect server's. Each version first runs a program of two forms, which creates its
database. The targets are half of 0.1.0's time on 200 forms, and under 2 GB on 2,000, where `alone` leaves 0.1.0 out.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.released import ROOT, released
from equichain.simulation.programs import simulated_program


def run(source: Path, forms: int, folder: Path) -> tuple[float, float]:
    """The CPU seconds of a run and its server, and the peak gigabytes of the larger of the two."""
    program = simulated_program(forms, seed=2027)
    program.plan["scale"] = {"points": [[0, 200], [125, 800]], "cuts": {"pass": 550}}
    plan = program.write(folder / str(forms))
    del program
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment |= {"PYTHONPATH": str(source), "EQUICHAIN_HOME": str(folder / "home"), "PREFECT_HOME": str(folder)}
    command = [sys.executable, "-m", "equichain", "run"]
    child = subprocess.Popen(command, cwd=plan.parent, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 3)
    assert (plan.parent / "report.html").exists()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def measure(name: str, source: Path, forms: int, folder: Path) -> float:
    run(source, 2, folder)
    seconds, gigabytes = run(source, forms, folder)
    print(f"{name:<14}{forms} forms{seconds:8.1f} CPU seconds{gigabytes:6.2f} GB", flush=True)
    return seconds


def main(folder: Path, forms: int, alone: bool) -> None:
    now = measure("This checkout", ROOT, forms, folder / "now")
    if not alone:
        before = measure("0.1.0", released(folder / "source"), forms, folder / "before")
        print(f"Ratio {now / before:.2f}; target 0.5")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 200, "alone" in sys.argv)
