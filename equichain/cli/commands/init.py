"""`equichain init`."""

from pathlib import Path

import click

from equichain.cli.options import plan_option
from equichain.errors import EquichainError, PlanError


@click.command("init")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@plan_option
def command(files: tuple[Path, ...], plan_path: Path) -> None:
    """Draft a commented plan from data files.

    Name the files, or their folder, with any keys and item lists. Each sheet of a workbook counts as a file.
    Files with no date in their names are taken in the order given, the base form first.
    An existing plan is never overwritten.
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
    profiles, skipped = profile_files(files, folder)
    for reason in skipped:
        note(f"Skipped {reason}")
    draft = draft_plan(profiles)
    for name in draft.unused:
        note(f"Not used: {name}. No data file holds answers that it fits, or it is a table for the plan to name.")
    text = plan_text(draft, folder.name or "Testing program", skipped)
    try:
        with plan_path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise PlanError(f"{plan_path}: {error.strerror}. Name another place with --plan.") from None
    counts = {"forms": draft.forms, "anchors": draft.anchors, "links": draft.links}
    click.echo(f"Wrote {plan_path} ({', '.join(f'{kind}: {len(found)}' for kind, found in counts.items())}).")
    click.echo(f"Forms, the base first: {listed(list(draft.forms))}.")
    _try_out(plan_path)
    click.echo(f"It equates as written. Check its {text.count('# GUESS:')} lines marked GUESS, then: equichain run")
    if held := sum(len(entry.unconfirmed) for entry in (*draft.forms.values(), *draft.links)):
        click.echo(f"Guesses marked CONFIRM ({held}) hold their forms until you delete their `unconfirmed` lines.")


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
