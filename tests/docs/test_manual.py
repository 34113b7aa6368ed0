"""The manual's commands and Python examples run as shown, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest

from equichain import evaluate
from equichain.cli.main import main
from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from equichain.simulation.demo import write_demo
from equichain.simulation.item_demos import GIVEN, ON_THE_DAY, SOUND, write_bank_demo, write_monthly_demo
from tests.support.prefect_server import wait_for

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
# The first two need servers, and tests/operations runs their examples. The third shows source code.
# The last has a test of its own.
NOT_RUN = ("operations.md", "own-prefect.md", "contributing.md", "start.md")

PLANNED_FORM = """
[forms.M]
max = 125
[administrations.2026-04]
form = "M"
date = 2026-04-11
[[links]]
new = "2026-04"
reference = "2025-10"
anchor = "KL"
method = "chained-linear"
"""


def examples(page):
    """Each Python block and each `equichain` command, in order."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if language == "python":
            yield ["-c", block]
        elif language in ("sh", ""):
            for command in re.findall(r"^(?:\w+=\S+ )?equichain (.*)", block, re.MULTILINE):
                yield ["-m", "equichain", *shlex.split(command, comments=True)]


def python(folder, *arguments, status=0):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, f"{arguments}\n{done.stderr}"


def late_record(folder):
    """Change the past of form C."""
    file = folder / "data" / "2023-04.csv"
    rows = pd.read_csv(file)
    pd.concat([rows, rows.tail(1).assign(id=f"late-{len(rows)}")]).to_csv(file, index=False)
    python(folder, "-m", "equichain", "run", status=3)


def only_exports(folder):
    (folder / "equating.toml").unlink()
    shutil.rmtree(folder / "store")
    (folder / "exports").mkdir()
    for form, name in (("A", "2022-04"), ("B", "2022-10")):
        shutil.copy(folder / "data" / f"{name}.csv", folder / "exports" / f"{form}.csv")


def plan_form(folder):
    with (folder / "equating.toml").open("a") as plan:
        plan.write(PLANNED_FORM)


def prepare(folder, example):
    """What the text around an example tells the reader to do first."""
    steps = {
        "init": only_exports,
        "add": lambda folder: shutil.copy(folder / "data" / "2022-07.csv", folder / "exports" / "A_2022-07-16.csv"),
        "diff": late_record,
        "keep": late_record,
        "score": lambda folder: shutil.copy(folder / "data" / "2023-04.csv", folder / "candidates.csv"),
    }
    if (folder / "bank.csv").exists():
        if (folder / "store").exists() and example[2] == "run":
            (folder / "inbox" / ON_THE_DAY).rename(folder / "exports" / ON_THE_DAY)
    elif example[0] == "-m" and example[2] in steps:
        steps[example[2]](folder)
    elif "forecast" in example and "forms.M" not in (folder / "equating.toml").read_text():
        plan_form(folder)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    plan = write_demo(tmp_path_factory.mktemp("manual") / "demo")
    run_steps(open_project(plan))
    return plan.parent


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name in PAGES if name not in NOT_RUN and any(examples(PAGES[name]))])
def test_examples_run(name, demo, tmp_path, prefect_api):
    folder = tmp_path / "program"
    write_bank_demo(folder) if name == "irt.md" else shutil.copytree(demo, folder)
    for example in examples(PAGES[name]):
        prepare(folder, example)
        python(folder, *example)


@pytest.mark.long
def test_the_first_page_goes_from_exports_to_released_scores(tmp_path, prefect_api):
    plan = write_monthly_demo(tmp_path / "program")
    folder, page = plan.parent, PAGES["start.md"]
    arrivals, scale, operations = re.findall(r"^```toml\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    init, *by_hand, serve = examples(page)
    plan.unlink()
    key = (folder / "keys" / "C.csv").rename(folder / "inbox" / "C.csv")

    python(folder, *init)
    plan.write_text(plan.read_text() + scale)
    assert len(evaluate(plan).forms) == 2

    plan.write_text(arrivals + scale)
    for example in by_hand:
        python(folder, *example)
        if example[2] == "score":
            key.rename(folder / "keys" / "C.csv")
            (folder / "inbox" / SOUND).rename(folder / "exports" / SOUND)

    # Files that were written a moment ago would be taken as still being copied.
    plan.write_text(arrivals + scale + operations + "settle_seconds = 0\n")
    released = [folder / "released" / name for name in (*GIVEN, SOUND)]
    with subprocess.Popen([sys.executable, *serve], cwd=folder) as served:
        try:
            wait_for(lambda: all(file.exists() for file in released), "every administration's scores")
        finally:
            served.terminate()
    scores = pd.read_csv(folder / "scores.csv")
    assert list(scores["id"]) == list(pd.read_csv(folder / "exports" / GIVEN[-1])["id"])
    assert scores.equals(pd.read_csv(folder / "released" / GIVEN[-1]))


def test_every_command_is_in_the_manual_with_options_that_exist():
    context, shown = click.Context(main), set()
    for page in PAGES.values():
        shown |= set(re.findall(r"(?:equichain |dev\.py |`(?!equichain))(\w+)", page.read_text()))
        for example in examples(page):
            if example[0] == "-m":
                known = {name for option in main.get_command(context, example[2]).params for name in option.opts}
                assert {word for word in example if word.startswith("--")} <= known, example
    assert set(main.list_commands(context)) <= shown


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    broken = []
    for path, fragment in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name].read_text()):
        target = PAGES[name].parent / path if path else PAGES[name]
        if not target.exists() or (fragment and fragment not in anchors(target)):
            broken.append(f"{path}#{fragment}")
    assert not broken


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
