"""`equichain reproduce`."""

from pathlib import Path

import click

from equichain.cli.options import format_option, plan_option, store_option


@click.command("reproduce")
@click.argument("package", required=False, type=click.Path(path_type=Path))
@click.option("--form", help="Only this form's versions.")
@click.option("--head", metavar="SHA256", help="A head of the log that was kept elsewhere, which it must still hold.")
@plan_option
@store_option
@format_option
def command(
    package: Path | None, form: str | None, head: str | None, plan_path: Path, store_url: str | None, output_format: str
) -> None:
    """Compute every conversion again, from an audit package or from the store.

    It verifies them first, and uses only their score patterns and plans. It exits 4 unless every result agrees.
    """
    from equichain.audit.package import open_package
    from equichain.audit.reproduce import reproduce
    from equichain.audit.verify import verify_at
    from equichain.cli.auditing import print_reproductions, require_sound, store_location
    from equichain.storage.store import Store

    location = store_location(package, plan_path, store_url)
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
