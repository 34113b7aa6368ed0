"""`equichain log`."""

import click

from equichain.cli.options import ProgramPaths, format_option, program_options


@click.command("log")
@program_options
@format_option
def command(paths: ProgramPaths, output_format: str) -> None:
    """Show the runs and decisions, oldest first, and the head of their hash chain."""
    from equichain.cli.output import as_columns, paragraph, print_json, print_table
    from equichain.cli.sign_off_text import entry_summary
    from equichain.errors import PlanError
    from equichain.storage import log

    store = paths.open_store()
    names = ["number", "at", "action", "by", "reason", "summary", "sha256"]
    rows = [
        vars(entry) | {"summary": entry_summary(entry), "sha256": ref.digest}
        for ref, entry in log.entries(store, log.latest(store))
    ][::-1]
    if not rows and not paths.plan.exists():
        raise PlanError(
            f"There is no {paths.plan}, and no log in {store.location}/. Go to the program's folder, or give --store."
        )
    if output_format == "json":
        print_json([{name: row[name] for name in (*names, "details")} for row in rows])
    elif output_format == "csv":
        print_table(as_columns(rows, names), "csv")
    else:
        for row in rows:
            by, reason = f" by {row['by']}" if row["by"] else "", f" Reason: {row['reason']}" if row["reason"] else ""
            text = f"{row['at']}  {row['action']}{by}: {row['summary'].rstrip('.')}.{reason}"
            click.echo(paragraph(text, f"{row['number']:>4}  ", " " * 8))
        click.echo(f"\nHead: {rows[-1]['sha256']}" if rows else "The log is empty: nothing has been run yet.")
