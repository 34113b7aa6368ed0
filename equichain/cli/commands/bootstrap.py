"""`equichain bootstrap`."""

import click

from equichain.cli.options import ProgramPaths, format_option, program_options


@click.command("bootstrap")
@click.argument("form")
@click.option("--reps", type=int, default=1000, show_default=True, help="The number of replicates.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same result.")
@program_options
@format_option
def command(form: str, reps: int, seed: int, paths: ProgramPaths, output_format: str) -> None:
    """Bootstrap a form's errors and 95% intervals through its whole chain."""
    from equichain.cli.analysis import program_for, show
    from equichain.program.bootstrap import bootstrap

    result = bootstrap(program_for(paths, form), form, reps, seed)
    title = f"Form {form}: {reps:,} replicates with seed {seed}, of which {result.failed:,} failed and were left out."
    show(title, result.columns, output_format)
