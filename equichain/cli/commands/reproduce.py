"""`equichain reproduce`."""

from pathlib import Path

import click

from equichain.cli.options import ProgramPaths, format_option, head_option, package_argument, program_options


@click.command("reproduce")
@package_argument
@click.option("--form", help="Only this form's versions.")
@head_option
@program_options
@format_option
def command(package: Path | None, form: str | None, head: str | None, paths: ProgramPaths, output_format: str) -> None:
    """Compute every conversion again, from an audit package or from the store.

    It verifies them first, and uses only their score patterns and plans. It exits 4 unless every result agrees.
    """
    from equichain.audit.package import open_package
    from equichain.audit.reproduce import reproduce
    from equichain.audit.verify import verify_at
    from equichain.cli.auditing import print_reproductions, require_sound, store_location
    from equichain.storage.store import Store

    location = store_location(package, paths)
    if location is None and package:
        with open_package(package) as opened:
            require_sound(opened.verify(head), f"The package {package}")
            results = reproduce(opened.store, form)
        print_reproductions(results, output_format)
        return
    verification, subject = verify_at(str(location), head), f"The store at {location}"
    # Damage that no conversion rests on is reported too, but after the results.
    if not any(problem.affects for problem in verification.problems) and (verification.witnessed or not head):
        print_reproductions(reproduce(Store(str(location)), form), output_format)
    require_sound(verification, subject)
