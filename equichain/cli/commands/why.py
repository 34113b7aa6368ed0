"""`equichain why`."""

import click

from equichain.cli.options import ProgramPaths, format_option, program_options, version_options


@click.command("why")
@click.argument("form")
@program_options
@version_options
@format_option
def command(form: str, paths: ProgramPaths, draft: bool, number: int | None, output_format: str) -> None:
    """Trace a conversion back to its files, settings and software.

    It also shows each sample's share of the variance, the priors, exclusions and findings. csv has a row for each
    source, and json has everything.
    """
    from equichain.audit.provenance import provenance
    from equichain.cli.output import print_json, print_table
    from equichain.cli.provenance_text import lineage_lines, source_columns
    from equichain.cli.version_choice import chosen_version, title
    from equichain.storage.history import History

    version = chosen_version(paths, form, draft, number)
    origins = provenance(History(version.store), version)
    if output_format == "json":
        print_json(origins)
    elif output_format == "csv":
        print_table(source_columns(origins), "csv")
    else:
        click.echo("\n".join([title(version), *lineage_lines(origins)]))
