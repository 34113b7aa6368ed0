"""`equichain verify`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, format_option, head_option, package_argument, program_options


@click.command("verify")
@package_argument
@head_option
@program_options
@format_option
def command(package: Path | None, head: str | None, paths: ProgramPaths, output_format: str) -> None:
    """Rehash the store, or an audit package, and follow every reference.

    It changes nothing. It names whatever is damaged or missing and the conversions affected, and then exits 4.
    """
    from equichain.audit.verify import verify_at
    from equichain.cli.auditing import print_verification, store_location

    if location := store_location(package, paths):
        print_verification(verify_at(location, head), f"The store at {location}", output_format)
    elif package:
        from equichain.audit.package import open_package

        with open_package(package) as opened:
            verification = opened.verify(head)
        print_verification(verification, f"The package {package}", output_format)
