"""`equichain postequate`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("postequate")
@click.argument("administration")
@click.option(
    "--show",
    type=click.Choice(["table", "cuts", "items", "conversion"]),
    default="table",
    show_default=True,
    help="Both tables, their pass decisions, each item's displacement, or the post-equated table as raw,equated.",
)
@program_options
@table_options
def command(administration: str, show: str, paths: ProgramPaths, output_format: str | None, out: Path | None) -> None:
    """Set a pre-equated form's table beside what its examinees give.

    Items that are displaced from the bank are estimated again, and the others hold the scale. `difference` is that
    table minus the published one, and `se` its standard error given the bank. The published table stays in force.
    """
    from equichain.cli.bank_analysis import post_equating
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import note, table_bytes, write_result
    from equichain.program.bank_checks import bank_findings

    protect_inputs(out, *paths)
    output_format = table_format(output_format, out)
    result = post_equating(state := paths.current_state(), administration)
    signed = state.history.publications.get(result.form)
    beside = f"its published table, version {signed.version}" if signed else "its draft, since it is not published"
    note(f"Form {result.form}, post-equated from {result.n:,} examinees of {administration}, beside {beside}.")
    messages = [finding.message for finding in bank_findings(result, state.plan.checks)]
    for message in messages or ["No item is surely displaced, so the table and every decision stay as they are."]:
        note(message)
    tables = {
        "table": result.table,
        "cuts": result.cut_columns,
        "items": result.item_columns,
        "conversion": {"raw": result.table["raw"], "equated": result.table["post_equated"]},
    }
    write_result(table_bytes(tables[show], output_format, show.capitalize()), out)
