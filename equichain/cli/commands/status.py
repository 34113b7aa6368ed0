"""`equichain status`."""

from pathlib import Path

import click

from equichain.cli.options import format_option, plan_option, store_option


@click.command("status")
@plan_option
@store_option
@format_option
def command(plan_path: Path, store_url: str | None, output_format: str) -> None:
    """Show each form's state, and what `run` would redo and why.

    It changes nothing, and exits 0 whatever the states are.
    """
    from equichain.cli.status_text import print_status
    from equichain.flows.order import current_state
    from equichain.pipeline.project import open_project

    print_status(current_state(open_project(plan_path, store_url)), output_format)
