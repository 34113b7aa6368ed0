"""`equichain init`."""

import os
import re
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import click

from equichain.cli.options import plan_option
from equichain.errors import EquichainError, PlanError

if TYPE_CHECKING:
    from equichain.schemas.reading import Reading


@click.command("init")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--names", metavar="A,B,…", help="The columns of files with no header, as in id,total.")
@click.option("--positions", metavar="A=1-8,…", help="The fields of fixed-width records, as in id=1-8,responses=10-69.")
@plan_option
def command(files: tuple[Path, ...], names: str | None, positions: str | None, plan_path: Path) -> None:
    """Draft a commented plan from data files.

    Name the files, or their folder, with any keys and item lists. Each sheet of a workbook counts as a file.
    Files with no date in their names are taken in the order given, the base form first.
    A long plan has its items in a list beside it. No existing file is overwritten.
    """
    from equichain.cli.output import note
    from equichain.report.words import listed
    from equichain.scaffold.draft_forms import draft_plan
    from equichain.scaffold.input_files import profile_files
    from equichain.scaffold.plan_text import plan_text

    if plan_path.exists():
        raise PlanError(f"{plan_path}: exists already, and is left as it is. Name another with --plan.")
    if not plan_path.parent.is_dir():
        raise PlanError(f"{plan_path}: there is no folder {plan_path.parent}. Name another place with --plan.")
    folder = plan_path.parent.resolve()
    profiles, skipped = profile_files(files, folder, _reading(names, positions))
    for reason in skipped:
        note(f"Skipped {reason}")
    spare = (folder / f"items{f'-{number}' * (number > 1)}.csv" for number in count(1))
    list_path = next(path for path in spare if not os.path.lexists(path))
    draft = draft_plan(profiles, list_path.name)
    for name in draft.unused:
        note(f"Not used: {name}. No data file holds answers that it fits, or it is a table for the plan to name.")
    text = plan_text(draft, folder.name or "Testing program", skipped)
    if draft.item_list:
        _write_new(list_path, draft.item_list)
        click.echo(f"Wrote {plan_path.parent / list_path.name}, which lists the forms' items.")
    _write_new(plan_path, text)
    counts = {"forms": draft.forms, "anchors": draft.anchors, "links": draft.links}
    click.echo(f"Wrote {plan_path} ({', '.join(f'{kind}: {len(found)}' for kind, found in counts.items())}).")
    click.echo(f"Forms, the base first: {listed(list(draft.forms))}.")
    readings = [entry.keys.get("columns", {}) for entry in (draft.data, *draft.administrations.values())]
    if weights := list(dict.fromkeys(columns["weight"] for columns in readings if "weight" in columns)):
        click.echo(f"Examinees are weighted by {listed(weights)}. To count each once, delete weight from columns.")
    _try_out(plan_path)
    click.echo(f"It equates as written. Check its {text.count('# GUESS:')} lines marked GUESS, then: equichain run")
    if held := sum(len(entry.unconfirmed) for entry in (*draft.forms.values(), *draft.links)):
        click.echo(f"Guesses marked CONFIRM ({held}) hold their forms until you delete their `unconfirmed` keys.")


def _reading(names: str | None, positions: str | None) -> "Reading":
    from pydantic import ValidationError

    from equichain.schemas.reading import Reading

    fields = {}
    for text in positions.split(",") if positions else ():
        if not (match := re.fullmatch(r"\s*(.+?)\s*=\s*(\d+)(?:-(\d+))?\s*", text)):
            raise PlanError("--positions: give each field's first and last character, as in id=1-8,responses=10-69.")
        fields[match[1]] = int(match[2]), int(match[3] or match[2])
    try:
        return Reading(names=tuple(map(str.strip, names.split(","))) if names else (), positions=fields)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise PlanError(f"--{'positions' if positions else 'names'}: {cause}") from None


def _write_new(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise PlanError(f"{path}: {error.strerror}. Name another place with --plan.") from None


def _try_out(plan_path: Path) -> None:
    from equichain.arrivals.plan_loading import load_plan
    from equichain.program.loading import load_samples
    from equichain.program.program import Program

    try:
        plan = load_plan(plan_path)
        program = Program(plan, load_samples(plan, plan_path.parent).samples)
        for form in plan.order:
            program.estimate(form)
    except EquichainError as error:
        raise PlanError(f"The plan is written, but it needs you before it can run.\n{error}") from None
