"""`equichain lineage`."""

from pathlib import Path

import click

from equichain.cli.options import plan_option, store_option


@click.command("lineage")
@click.option("--to", "target", metavar="FILE_OR_URL", help="A file to append to, or a server.  [default: stdout]")
@click.option("--since", type=click.IntRange(0), default=0, metavar="N", help="Only what followed log entry N.")
@plan_option
@store_option
def command(target: str | None, since: int, plan_path: Path, store_url: str | None) -> None:
    """Give the history of every draft and publication as OpenLineage events, one a line."""
    from openlineage.client.serde import Serde

    from equichain.audit.emitting import emit
    from equichain.audit.lineage import events
    from equichain.cli.output import counted, note
    from equichain.errors import PlanError
    from equichain.pipeline.project import open_store
    from equichain.storage.history import History

    history = History(open_store(plan_path, store_url))
    if not history.entry:
        raise PlanError(f"The store at {history.store.location} has no entries yet. Use `equichain run` first.")
    if target:
        note(f"Sent {counted(emit(events(history, since), target), 'event')}, up to log entry {history.entry.number}.")
        return
    for event in events(history, since):
        click.echo(Serde.to_json(event))
