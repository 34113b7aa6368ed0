"""`equichain run`."""

import click

from equichain.cli.options import ProgramPaths, program_options


@click.command("run")
@program_options
def command(paths: ProgramPaths) -> None:
    """Equate whatever has changed, and leave draft conversions.

    This runs the Prefect flow, unless there is nothing to do. It exits 3 if any form is held for a person.
    """
    from equichain.cli.running import run_and_summarize

    click.get_current_context().exit(run_and_summarize(*paths))
