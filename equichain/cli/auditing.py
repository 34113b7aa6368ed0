"""What `verify` and `reproduce` work on, and how they print."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from equichain.audit.verify import Verification
from equichain.cli.options import ProgramPaths
from equichain.cli.output import as_columns, paragraph, print_json, print_table
from equichain.errors import StoreError
from equichain.report.words import counted
from equichain.storage.store import MARKER

if TYPE_CHECKING:
    from equichain.audit.reproduce import Reproduction


def store_location(given: Path | None, paths: ProgramPaths) -> str | None:
    """The store that is meant, or None if the argument is a package."""
    if given and paths.store_url:
        raise click.UsageError("Give a package or --store, not both.")
    if not given:
        return paths.store_url or str(paths.plan.parent / "store")
    return str(given) if (given / MARKER).is_file() or (given / "objects").is_dir() else None


def print_verification(verification: Verification, subject: str, output_format: str) -> None:
    if output_format == "json":
        print_json({"sound": not verification.problems, **asdict(verification)})
    elif output_format == "csv":
        rows = (asdict(problem) | {"affects": ", ".join(problem.affects)} for problem in verification.problems)
        print_table(as_columns(rows, ["name", "fault", "affects", "advice"]), "csv")
    elif verification.problems:
        click.echo("\n".join(paragraph(line, hanging="    ") for line in verification.lines))
    else:
        _print_sound(verification, subject)
    if verification.problems:
        raise StoreError(f"{subject} has {counted(len(verification.problems), 'problem')}. {_remedy(subject)}")


def require_sound(verification: Verification, subject: str) -> None:
    if verification.problems:
        raise StoreError("\n".join([f"{subject} does not verify:", *verification.lines]))


def print_reproductions(results: "list[Reproduction]", output_format: str) -> None:
    rows: list[dict[str, Any]] = [
        asdict(each) | {"reproduced": not each.differences, "largest_difference": each.largest} for each in results
    ]
    names = ["form", "version", "state", "reproduced", "largest_difference", "differences"]
    if output_format == "json":
        print_json([{name: row[name] for name in (*names, "software")} for row in rows])
    elif output_format == "csv":
        print_table(as_columns((row | {"differences": " ".join(row["differences"])} for row in rows), names), "csv")
    else:
        _print_results(results)
    if failed := [each for each in results if each.differences]:
        raise StoreError(
            f"{len(failed):,} of {counted(len(results), 'conversion')} did not reproduce. {_hint(failed[0])}"
        )


def _print_sound(verification: Verification, subject: str) -> None:
    sizes = f"{counted(verification.objects, 'object')} and {counted(verification.publications, 'publication')}"
    click.echo(f"{subject} is sound: {sizes}.")
    if verification.head:
        click.echo(f"The log's head is {verification.head} (entry {verification.entries}).")
    if verification.witnessed:
        click.echo(f"The head that you gave is entry {verification.witnessed}. Nothing up to it has changed.")
    for text in verification.notes:
        click.echo(text)


def _remedy(subject: str) -> str:
    if subject.startswith("The package"):
        return "Do not rely on this copy."
    return "Restore those files from a backup. Nothing was changed here."


def _print_results(results: "list[Reproduction]") -> None:
    from equichain.audit.reproduce import TOLERANCE

    print_table(
        {
            "form": [each.form for each in results],
            "version": [each.version for each in results],
            "state": [each.state for each in results],
            "reproduced": ["NO" if each.differences else "yes" for each in results],
            "largest difference": ["" if each.largest is None else f"{each.largest:.1e}" for each in results],
        }
    )
    click.echo()
    for each in results:
        name = f"Form {each.form}, {f'version {each.version}' if each.version else 'draft'}"
        for text in each.differences:
            click.echo(paragraph(f"{name}: {text}", hanging="    "))
    if not any(each.differences for each in results):
        agreed = f"reported scores and raw cuts exactly, and other numbers within {TOLERANCE:g}"
        click.echo(f"Reproduced {counted(len(results), 'conversion')}: {agreed}.")


def _hint(failed: "Reproduction") -> str:
    software = ", ".join(f"{name} {version}" for name, version in failed.software.items())
    return f"Form {failed.form} was computed with {software}. If you have other versions, try again with those."
