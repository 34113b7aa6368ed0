"""`equichain run`."""

from pathlib import Path

import click

from equichain.cli.options import plan_option, store_option


@click.command("run")
@plan_option
@store_option
def command(plan_path: Path, store_url: str | None) -> None:
    """Equate whatever has changed, and leave draft conversions.

    This runs the Prefect flow, unless there is nothing to do. It exits 3 if any form is held for a person.
    """
    from equichain.cli.running import run_and_summarize

    click.get_current_context().exit(run_and_summarize(plan_path, store_url))
