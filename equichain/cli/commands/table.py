"""`equichain table`."""

from math import isnan
from pathlib import Path
from typing import Any

import click

from equichain.cli.options import ProgramPaths, program_options, table_options, version_options


@click.command("table")
@click.argument("form")
@program_options
@version_options
@table_options
def command(
    form: str, paths: ProgramPaths, draft: bool, number: int | None, output_format: str | None, out: Path | None
) -> None:
    """Print a form's conversion: the published one, or else the draft.

    A held or outdated draft is printed too, with exit status 3.
    """
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import note, paragraph, table_bytes, write_result
    from equichain.cli.version_choice import chosen_version, exit_status, title
    from equichain.equating.chain.caveats import caveat

    protect_inputs(out, *paths)
    output_format = table_format(output_format, out)
    version = chosen_version(paths, form, draft, number)
    content = table_bytes(
        _for_reading(version.table) if output_format == "text" else version.table, output_format, form
    )
    if output_format == "text":
        content = f"{title(version)}\n\n{content.decode()}\n{paragraph(caveat([version.conversion]))}\n".encode()
    elif output_format == "xlsx":
        note(caveat([version.conversion]))
    write_result(content, out)
    click.get_current_context().exit(exit_status(version))


def _for_reading(table: dict[str, Any]) -> dict[str, Any]:
    """`se_anchor` beside `se`, and only if it is measured. A file always has the column, after `flag`."""
    names = [name for name in table if name != "se_anchor"]
    if not all(map(isnan, table.get("se_anchor", ()))):
        names.insert(names.index("se") + 1, "se_anchor")
    return {name: table[name] for name in names}
