"""`equichain bootstrap`."""

from pathlib import Path

import click

from equichain.cli.options import format_option, plan_option, store_option


@click.command("bootstrap")
@click.argument("form")
@click.option("--reps", type=int, default=1000, show_default=True, help="The number of replicates.")
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same result.")
@plan_option
@store_option
@format_option
def command(form: str, reps: int, seed: int, plan_path: Path, store_url: str | None, output_format: str) -> None:
    """Bootstrap a form's errors and 95% intervals through its whole chain."""
    from equichain.cli.analysis import program_for, show
    from equichain.program.bootstrap import bootstrap

    result = bootstrap(program_for(plan_path, store_url, form), form, reps, seed)
    title = f"Form {form}: {reps:,} replicates with seed {seed}, of which {result.failed:,} failed and were left out."
    show(title, result.columns, output_format)
