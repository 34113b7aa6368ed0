"""Options that several commands share. `--help` imports every command, so this loads nothing else until it is used."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from equichain.cli.report_refresh import keeps_report_true

if TYPE_CHECKING:
    from equichain.pipeline.project import Project
    from equichain.publishing.program_state import ProgramState
    from equichain.storage.store import Store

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
package_argument = click.argument("package", required=False, type=click.Path(path_type=Path))
head_option = click.option(
    "--head", metavar="SHA256", help="A head of the log that was kept elsewhere, which it must still hold."
)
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


class ProgramPaths(NamedTuple):
    """Where `--plan` and `--store` say that a program is."""

    plan: Path
    store_url: str | None

    def open_store(self) -> "Store":
        from equichain.pipeline.project import open_store

        return open_store(*self)

    def open_project(self) -> "Project":
        from equichain.pipeline.project import open_project

        return open_project(*self)

    def current_state(self) -> "ProgramState":
        from equichain.flows.order import current_state

        return current_state(self.open_project())


def program_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """`--plan` and `--store`, as `paths`. Whatever the command meets or does, the report beside the plan stays true."""
    corrected = keeps_report_true(command)

    @wraps(command)
    def with_paths(plan_path: Path, store_url: str | None, **others: Any) -> Any:
        return corrected(paths=ProgramPaths(plan_path, store_url), **others)

    return plan_option(store_option(with_paths))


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
