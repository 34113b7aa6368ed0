"""`equichain verify`."""

from pathlib import Path

import click

from equichain.cli.options import format_option, plan_option, store_option


@click.command("verify")
@click.argument("package", required=False, type=click.Path(path_type=Path))
@click.option("--head", metavar="SHA256", help="A head of the log that was kept elsewhere, which it must still hold.")
@plan_option
@store_option
@format_option
def command(package: Path | None, head: str | None, plan_path: Path, store_url: str | None, output_format: str) -> None:
    """Rehash the store, or an audit package, and follow every reference.

    It changes nothing. It names whatever is damaged or missing and the conversions affected, and then exits 4.
    """
    from equichain.audit.verify import verify_at
    from equichain.cli.auditing import print_verification, store_location

    location = store_location(package, plan_path, store_url)
    if location is None and package:
        from equichain.audit.package import open_package

        with open_package(package) as opened:
            verification = opened.verify(head)
    else:
        verification = verify_at(str(location), head)
    print_verification(
        verification, f"The store at {location}" if location else f"The package {package}", output_format
    )
