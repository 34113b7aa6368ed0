"""`equichain lineage`."""

import click

from equichain.cli.options import ProgramPaths, program_options


@click.command("lineage")
@click.option("--to", "target", metavar="FILE_OR_URL", help="A file to append to, or a server.  [default: stdout]")
@click.option("--since", type=click.IntRange(0), default=0, metavar="N", help="Only what followed log entry N.")
@program_options
def command(target: str | None, since: int, paths: ProgramPaths) -> None:
    """Give the history of every draft and publication as OpenLineage events, one a line."""
    from openlineage.client.serde import Serde

    from equichain.audit.emitting import emit
    from equichain.audit.lineage import events
    from equichain.cli.output import note
    from equichain.errors import PlanError
    from equichain.report.words import counted
    from equichain.storage.history import History

    history = History(paths.open_store())
    if not history.entry:
        raise PlanError(f"The store at {history.store.location} has no entries yet. Use `equichain run` first.")
    if target:
        note(f"Sent {counted(emit(events(history, since), target), 'event')}, up to log entry {history.entry.number}.")
        return
    for event in events(history, since):
        click.echo(Serde.to_json(event))
