"""The processor time that `equichain serve` and its server use while no program has news.

python -m benchmarks.idle [PROGRAMS] [SECONDS]

The programs are those of `benchmarks.portfolio`. `serve` has its default schedule, and a webhook that is never called.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.portfolio import write_models

SETTLING_SECONDS = 45


def used(processes: list[psutil.Process]) -> list[float]:
    """A process's time includes that of its children that have ended, such as any run."""
    return [sum(process.cpu_times()[:4]) for process in processes]


def main(folder: Path, count: int = 100, seconds: int = 120) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment["EQUICHAIN_HOME"] = str(folder / "home")
    quiet, _ = write_models(folder)
    for number in range(count):
        shutil.copytree(quiet, folder / "served" / f"program-{number}", copy_function=os.link)
    with socket.create_server(("127.0.0.1", 0)) as webhook:
        options = "--port", "0", "--webhook", f"http://127.0.0.1:{webhook.getsockname()[1]}"
        command = [sys.executable, "-m", "equichain", "serve", str(folder / "served"), *options]
        with psutil.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as serve:
            try:
                if not any(line.startswith("Prefect's UI") for line in serve.stderr):
                    raise RuntimeError("`equichain serve` did not start.")
                time.sleep(SETTLING_SECONDS)
                before = used(family := [serve, *serve.children(recursive=True)])
                time.sleep(seconds)
                own, *others = ((after - start) / seconds for start, after in zip(before, used(family), strict=True))
            finally:
                serve.terminate()
    total = own + sum(others)
    print(f"Idle serve of {count:,} programs: {total:.3f} of a core, of which its server {sum(others):.3f}; target 0.1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
