"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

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


def version_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """`--draft` and `--version N`, as `draft` and `number`."""
    draft = click.option("--draft", is_flag=True, help="The draft, even if the form is published.")
    number = click.option("--version", "number", type=int, metavar="N", help="An earlier publication.")
    return draft(number(command))


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """`--format` and `--out`, as `output_format` and `out`. `out_files.table_format` settles the first."""
    formats = click.Choice(["text", "csv", "tsv", "json", "xlsx"])
    words = "All but text are at full precision.  [default: the suffix of --out, or text]"
    output_format = click.option("--format", "output_format", type=formats, help=words)
    out = click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
    return output_format(out(command))
