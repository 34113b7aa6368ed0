"""`equichain add`."""

import datetime
from pathlib import Path

import click

from equichain.cli.options import plan_option
from equichain.errors import DataError, PlanError


@click.command("add")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--form", metavar="NAME", help="The files' form, where their names do not give it.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="The files' date, likewise.")
@plan_option
def command(files: tuple[Path, ...], form: str | None, date: datetime.datetime | None, plan_path: Path) -> None:
    """Append entries for new data files to the plan.

    Name the files, or their folder, with any new form's key. A file of a known form makes no link. A new form is
    linked with the method of the plan's latest link. Nothing that the plan has is changed.
    """
    from equichain.arrivals.plan_loading import whole_plan
    from equichain.cli.output import note
    from equichain.readers.plan_file import read_toml
    from equichain.scaffold.added_files import new_profiles
    from equichain.scaffold.additions import Additions
    from equichain.scaffold.plan_appending import appended

    given, folder = read_toml(plan_path), plan_path.parent.resolve()
    before = plan_path.read_bytes()
    plan = whole_plan(given, folder, str(plan_path))
    profiles, refused = new_profiles(files, plan, folder)
    additions = Additions(given, plan, folder, refused=refused)
    additions.add(profiles, form, date.date() if date else None)
    draft = additions.draft
    if draft.administrations:
        _rewrite(plan_path, before, appended(before.decode(), draft).encode())
    for name, entry in draft.administrations.items():
        kind = "new form" if entry.keys["form"] in draft.forms else "a re-use of form"
        click.echo(f"Added {name}: {kind} {entry.keys['form']}, on {entry.keys['date']}.")
    for name in draft.forms:
        (link,) = additions.plan.links_of[name]
        through = f"anchor {link.anchor}" if link.anchor else "random groups"
        click.echo(f"Linked form {name} to {additions.plan.reference_form(link)}, by {through} and {link.method}.")
    for doubt in (*draft.doubts, *(f"Not used: {name}. No new form's answers fit it." for name in draft.unused)):
        note(doubt)
    if draft.administrations:
        click.echo(f"Check the new lines marked GUESS in {plan_path}, then: equichain run")
    elif not refused:
        click.echo("There is no new data file among these.")
    if held := sum(len(entry.unconfirmed) for _, _, entry in draft.entries()):
        click.echo(f"Guesses marked CONFIRM ({held}) hold their forms until you delete their `unconfirmed` keys.")
    if refused:
        raise DataError("These were not added:\n" + "\n".join(refused))


def _rewrite(path: Path, before: bytes, after: bytes) -> None:
    """Whole or not at all. Whoever could read the plan, such as the user who serves it, still can."""
    from equichain.storage.user_files import write_whole

    try:
        with path.open("r+b") as file:
            if file.read() != before:
                raise PlanError(f"{path}: was changed meanwhile, so nothing was added. Run the command again.")
        mode = path.stat().st_mode
        write_whole(path, [after], then=lambda: path.chmod(mode))
    except OSError as error:
        raise PlanError(f"{path}: {error.strerror}, so nothing was added. Mend that, and try again.") from None
