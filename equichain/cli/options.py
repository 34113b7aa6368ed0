"""Options that several commands share."""

from pathlib import Path

import click

plan_option = click.option(
    "--plan",
    "plan_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="equating.toml",
    show_default=True,
    help="The program's plan.",
)
store_option = click.option(
    "--store", "store_url", metavar="PATH_OR_URL", help="The store.  [default: store/ beside the plan]"
)
format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "csv", "json"]),
    default="text",
    show_default=True,
    help="csv and json are at full precision.",
)
