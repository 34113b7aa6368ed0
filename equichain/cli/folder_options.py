"""Options of the commands that work on many programs, or on many processes."""

from pathlib import Path

import click

folder_argument = click.argument("folder", required=False, type=click.Path(exists=True, path_type=Path))
one_plan_option = click.option(
    "--plan",
    "plan_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Only this plan, in place of FOLDER.",
)
stores_option = click.option(
    "--store",
    "store_url",
    metavar="PATH_OR_URL",
    help="Where the stores are, laid out as the folders under FOLDER.  [default: store/ beside each plan]",
)
workers_option = click.option(
    "--workers", type=click.IntRange(1, 256), help="Spread the work over this many local Dask processes."
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")


def root_of(folder: Path | None, plan_path: Path | None) -> Path:
    if folder and plan_path:
        raise click.UsageError("Give FOLDER or --plan, not both.")
    return (plan_path or folder or Path()).absolute()
