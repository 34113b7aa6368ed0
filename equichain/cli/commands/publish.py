"""`equichain publish`."""

import click

from equichain.cli.options import ProgramPaths, program_options
from equichain.cli.report_refresh import refresh_report


@click.command("publish")
@click.argument("form")
@click.option("--by", required=True, metavar="NAME", help="Who signs.")
@click.option("--reason", help="Why. Needed with --supersede and --override.")
@click.option("--supersede", is_flag=True, help="Replace published versions whose past has changed.")
@click.option("--override", is_flag=True, help="Publish in spite of findings that hold.")
@program_options
def command(form: str, by: str, reason: str | None, supersede: bool, override: bool, paths: ProgramPaths) -> None:
    """Sign a form's draft off, with the drafts that it rests on.

    A published conversion never changes, and later forms chain through it.
    """
    from equichain.audit.feed import send_lineage
    from equichain.cli.output import note
    from equichain.cli.summary import print_conversions
    from equichain.publishing.signing import publish
    from equichain.storage.history import History

    state = paths.current_state()
    publications = publish(state, form, by, reason, supersede=supersede, override=override)
    for each in publications:
        replaced = f", superseding version {each.version - 1}" if each.version > 1 else ""
        overriding = ", overriding its hold" if each.overridden else ""
        click.echo(f"Published form {each.form} as version {each.version}{replaced}{overriding}.")
    history = History(state.store)
    click.echo()
    print_conversions([history.published(form, publications[-1].version)])
    assert history.head
    click.echo(
        f"\nThe log's head is {history.head.digest}.\nKeep a copy elsewhere, to give to `equichain verify --head`."
    )
    if warning := send_lineage(state.project, state.history.entry):
        note(warning)
    refresh_report(state.project)
