"""Set up .venv from the lock file, then run one job. Needs only Python 3.11 to 3.13.

python3 dev.py demo [DIR]        simulate a testing program and equate it
python3 dev.py test [ARGS...]    run the tests; ARGS go to pytest
python3 dev.py check             run ruff, mypy and the import-direction check
python3 dev.py lock              resolve the dependencies again into requirements.lock
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
LOCK = ROOT / "requirements.lock"


def run(program: str, *arguments: str | Path, folder: Path = ROOT) -> None:
    if status := subprocess.run([PROGRAMS / program, *arguments], cwd=folder, check=False).returncode:
        sys.exit(status)


def set_up() -> None:
    """Install the locked versions and this checkout, unless they are installed already."""
    wanted = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing into .venv. This happens once.", file=sys.stderr)
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    run("uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", ENVIRONMENT, "-r", LOCK, "-e", ".")
    stamp.write_text(wanted)


def demo(*arguments: str) -> None:
    run("equichain", "demo", *arguments, folder=Path.cwd())
    print(f"The equichain command is in {PROGRAMS}. Activate .venv to have it on your PATH.", file=sys.stderr)


def test(*arguments: str) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers have the cores
    run("pytest", "-q", "-n", "2", "-m", "not long", *arguments)


def check() -> None:
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("mypy")
    run("mypy", "--platform", "win32", "--cache-dir", ".mypy_cache/win32")  # It finds calls that Windows lacks.
    run("lint-imports")


def lock() -> None:
    options = ["--quiet", "--universal", "--python-version=3.11", "--all-extras", "--no-header", "--no-annotate"]
    run("uv", "pip", "compile", *options, "pyproject.toml", "-o", LOCK)


if __name__ == "__main__":
    jobs = {"demo": demo, "test": test, "check": check, "lock": lock}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit(f"Equichain needs Python 3.11 to 3.13, and this is {sys.version.split()[0]}.")
    set_up()
    jobs[sys.argv[1]](*sys.argv[2:])
