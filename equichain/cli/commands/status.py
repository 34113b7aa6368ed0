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
    from equichain.flows.last_run import LastRun

    state = paths.current_state()
    last = LastRun(paths.plan, paths.store_url, state.project)
    # A failure is over once its cause is undone, even if that leaves nothing for a run to do.
    print_status(state, output_format, last.failure if not state.recorded or last.failure_stands() else None)
