"""`equichain export`."""

from pathlib import Path

import click

from equichain.cli.options import plan_option, store_option


@click.command("export")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A .zip file, or else a new folder.")
@click.option("--force", is_flag=True, help="Replace an existing zip file.")
@plan_option
@store_option
def command(out: Path, force: bool, plan_path: Path, store_url: str | None) -> None:
    """Write an audit package, from which anyone can recompute every conversion.

    It has no examinee ids. It has score patterns, and IRT links' item scores, so it is marked confidential.
    """
    from equichain.audit.export import export
    from equichain.cli.out_files import protect_inputs, require_suffix
    from equichain.pipeline.project import open_store

    require_suffix(out, ["zip"])
    protect_inputs(out, plan_path, store_url)
    exported = export(open_store(plan_path, store_url), out, force)
    click.echo(f"Wrote {out}. It is confidential: in a small group, score patterns are individuals' scores.")
    if exported.has_responses:
        click.echo("For its IRT links it also has every examinee's score on each item, sorted and without ids.")
    if exported.keys:
        told = "; ".join(sorted(exported.keys))
        click.echo(f"Guard it like an answer key. Its records from store format 1 cannot be changed, and hold {told}.")
    click.echo(f"The log's head is {exported.head}.\nAn auditor starts with data/README.txt, or `equichain reproduce`.")
