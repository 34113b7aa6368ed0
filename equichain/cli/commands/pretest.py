"""`equichain pretest`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, program_options, table_options


@click.command("pretest")
@click.argument("administrations", nargs=-1, required=True)
@program_options
@table_options
def command(administrations: tuple[str, ...], paths: ProgramPaths, output_format: str | None, out: Path | None) -> None:
    """Calibrate pretest items on the bank's scale, as rows for the bank.

    The administrations are calibrated together, with the bank's stable items fixed. The bank itself is never changed.
    """
    from equichain.cli.bank_analysis import administration_data
    from equichain.cli.out_files import protect_inputs, table_format
    from equichain.cli.output import note, table_bytes, text_table, write_result
    from equichain.program.own_tables import whole_bank
    from equichain.program.pretest import calibrate_pretest

    protect_inputs(out, *paths)
    output_format, state = table_format(output_format, out), paths.current_state()
    data = {name: administration_data(state, name) for name in administrations}
    bank = whole_bank(state.plan, state.project.folder, data.values())
    for name in (name for name in data if name in state.held_administrations.reasons):
        note(f"{name} is held, so its responses may be unsound. `equichain status` says why.")
    result = calibrate_pretest(bank, data, state.plan.checks)
    for text in result.notes:
        note(text)
    as_text = output_format == "text"
    write_result(table_bytes(result.columns if as_text else result.bank_rows, output_format, "Bank"), out)
    if not as_text:
        click.echo(text_table({"item": result.names, "n": result.n, "se": result.se}), err=True)
