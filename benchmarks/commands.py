"""How long the everyday commands take on 50 forms, beside what Prefect and Great Expectations cost alone.

python -m benchmarks.commands [FORMS] [REPEATS]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tomli_w

from equichain.flows.order import current_state, run_steps
from equichain.home import new_password
from equichain.pipeline.project import open_project
from equichain.report.report_file import refresh
from equichain.service.launch import NO_USAGE_DATA, own_server
from equichain.simulation.programs import simulated_program

EMPTY_FLOW = "from prefect import flow\nflow(lambda: None)()"


def seconds(arguments: list[str], repeats: int, before: Callable[[], None] = lambda: None, **environment: str) -> float:
    """The best wall time of a Python process."""
    times = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | environment
        )
        times.append(time.perf_counter() - start)
        if done.returncode not in (0, 3):
            raise RuntimeError(done.stderr)
    return min(times)


def show(work: str, ours: float, against: str, theirs: float, target: float) -> None:
    print(f"{work:<38}{ours:>6.2f} s {ours / theirs:>5.2f} × {against} ({theirs:.2f} s); target {target:g}", flush=True)


def main(folder: Path, forms: int = 50, repeats: int = 3) -> None:
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        del os.environ[name]
    os.environ.update(NO_USAGE_DATA, EQUICHAIN_HOME=str(folder / "home"), PREFECT_HOME=str(folder / "prefect"))
    program = simulated_program(forms)
    program.plan["scale"] = {"points": [[0, 200], [125, 800]], "cuts": {"pass": 550}}
    path, store, earlier = program.write(folder), folder / "store", folder / "earlier"
    command, last = ["-m", "equichain"], f"F{forms}"

    shorter = {key: dict(list(program.plan[key].items())[:-1]) for key in ("forms", "anchors", "administrations")}
    (folder / "earlier.toml").write_text(tomli_w.dumps(program.plan | shorter | {"links": program.plan["links"][:-1]}))
    run_steps(project := open_project(folder / "earlier.toml", str(earlier)))
    # An earlier run would have left the report's figures.
    refresh(folder, project.store, lambda: current_state(project), plan_name="earlier.toml")

    def one_behind() -> None:
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(earlier, store)

    run = [*command, "run", "--plan", str(path)]
    embedded = seconds(run, repeats + 1, one_behind)  # The first start creates the server's database.
    prefect = seconds(["-c", "import prefect"], repeats)
    show(f"run with nothing to do, {forms} forms", seconds(run, repeats), "import prefect", prefect, 0.5)
    show("--help", seconds([*command, "--help"], repeats), "import prefect", prefect, 1)
    for words in (["status"], ["table", last], ["why", last]):
        show(words[0], seconds([*command, *words, "--plan", str(path)], repeats), "import prefect", prefect, 1)

    with own_server(password := new_password(), embedded=False) as server:
        server.wait()
        served = seconds(run, repeats, one_behind, PREFECT_API_URL=server.api_url, PREFECT_API_AUTH_STRING=password)
    both = seconds(["-c", "from prefect import flow, task; import great_expectations"], repeats)
    show("one new administration, server running", served, "importing Prefect and Great Expectations", both, 1.5)
    temporary = {"PREFECT_SERVER_EPHEMERAL_ENABLED": "true", "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300"}
    empty = seconds(["-c", EMPTY_FLOW], repeats + 1, **temporary)
    show("the same, embedded server", embedded, "an empty flow on Prefect's temporary server", empty, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
