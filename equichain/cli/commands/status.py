"""`equichain status`."""

import click

from equichain.cli.options import ProgramPaths, format_option, program_options


@click.command("status")
@program_options
@format_option
def command(paths: ProgramPaths, output_format: str) -> None:
    """Show each form's state, and what `run` would redo and why.

    It changes nothing, and exits 0 whatever the states are.
    """
    from equichain.cli.status_text import print_status

    print_status(paths.current_state(), output_format)
