"""Running a command of this checkout, or of the released 0.1.0, and measuring its time and memory."""

import io
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
RELEASE = "527fbcd"


def released(folder):
    """The source of 0.1.0, taken from git into a folder."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def measured(source, folder, *arguments):
    """Seconds and peak gigabytes of `python ARGUMENTS`, run in a folder with the package from `source`."""
    start, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(source)}
    child = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=folder, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
