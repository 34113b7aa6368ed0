"""`equichain demo`."""

from pathlib import Path

import click

from equichain.shell import quoted

NEXT = (
    ("status", "each form's state"),
    ("table L", "the newest conversion, from 27 examinees"),
    ("why L", "its lineage, and where its error comes from"),
    ("drift J", "whether two links agree"),
    ("study", "which method suits a small group"),
    ("forecast L", "what more examinees would buy"),
    ("publish D --by psychometrician", "sign a conversion off"),
)


@click.command("demo")
@click.argument("folder", metavar="[DIR]", type=click.Path(file_okay=False, path_type=Path), default="demo")
def command(folder: Path) -> None:
    """Write a simulated licensure program, and equate it.

    DIR, which is demo unless given, must be new or empty. A demo that is already there is run as it is.
    DIR/monthly holds a second program, whose files of answers become administrations by being dropped in a folder.
    DIR/bank holds a third, which has a form pre-equated from an item bank.
    """
    from equichain.cli.running import run_and_summarize
    from equichain.simulation.demo import write_demo
    from equichain.simulation.item_demos import LEAK, SOUND, write_bank_demo, write_monthly_demo

    plan = write_demo(folder)
    write_monthly_demo(folder / "monthly")
    write_bank_demo(folder / "bank")
    status = run_and_summarize(plan)
    width = max(len(words) for words, _ in NEXT)
    click.echo(f"\nOpen that report in a browser, or try:\n  cd {quoted(str(folder))}")
    for words, purpose in NEXT:
        click.echo(f"  equichain {words:{width}}  # {purpose}")
    click.echo(
        f"""
Next, drop files of answers into a program whose plan lists none:
  cd monthly
  equichain run
  mv inbox/{SOUND} exports/
  equichain run  # form C is linked through its common items
  mv inbox/{LEAK} exports/
  equichain run  # items have leaked: this administration is held

The program in bank/ has a form that is pre-equated from an item bank."""
    )
    click.get_current_context().exit(status)
