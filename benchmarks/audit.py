"""How verify, export and reproduce grow with the program, in CPU seconds and against the run that they check.

    python -m benchmarks.audit [FORMS ...]

A program is signed either at once or form by form. In the second, each version has a plan of its own.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tomli_w

from equichain.audit.export import export
from equichain.audit.package import open_package
from equichain.audit.reproduce import reproduce
from equichain.audit.verify import verify
from equichain.flows.order import current_state, run_steps
from equichain.pipeline.project import open_project, open_store
from equichain.publishing.signing import publish
from equichain.simulation.programs import SimulatedProgram, simulated_program


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def sign(program: SimulatedProgram, path: Path, counts: range) -> None:
    """Run and publish the first so many forms, for each count."""
    for count in counts:
        links = program.plan["links"][: count - 1]
        first = {key: dict(list(program.plan[key].items())[:count]) for key in ("forms", "administrations")}
        anchors = {link["anchor"]: program.plan["anchors"][link["anchor"]] for link in links}
        path.write_text(tomli_w.dumps(program.plan | first | {"links": links, "anchors": anchors}), encoding="utf-8")
        run_steps(open_project(path))
        publish(current_state(open_project(path)), f"F{count}", "psychometrician", "Benchmark", override=True)


def from_package(path: Path) -> None:
    with open_package(path) as package:
        if package.verify().problems or any(each.differences for each in reproduce(package.store)):
            raise SystemExit("The package did not reproduce.")


def measure(forms: int, one_by_one: bool, folder: Path) -> str:
    program, package = simulated_program(forms, 2_000), folder / "audit.zip"
    path = program.write(folder)
    times = [
        seconds(lambda: sign(program, path, range(2 if one_by_one else forms, forms + 1))),
        seconds(lambda: verify(open_store(path))),
        seconds(lambda: export(open_store(path), package)),
        seconds(lambda: reproduce(open_store(path))),
        seconds(lambda: from_package(package)),
    ]
    cells = [forms, "form by form" if one_by_one else "at once", *(f"{each:.2f}" for each in times)]
    return " | ".join(map(str, ["", *cells, f"{times[-1] / times[0]:.2f}", f"{package.stat().st_size / 1e6:.1f}", ""]))


def main(sizes: list[int]) -> None:
    print(
        "| Forms | Signed | Run and publish | verify | export | reproduce | From a package | That / run | Package, MB |"
    )
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        measure(2, False, Path(scratch, "imports"))
        for forms in sizes:
            for one_by_one in (False, True):
                print(measure(forms, one_by_one, Path(scratch, f"{forms} {one_by_one}")).strip(), flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [12, 200])
