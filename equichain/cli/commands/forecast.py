"""`equichain forecast`."""

from pathlib import Path

import click

from equichain.cli.options import format_option, plan_option

ANCHORS_SHOWN = 5


@click.command("forecast")
@click.argument("form", required=False)
@click.option("--n", "sizes", type=int, multiple=True, help="Examinees in the new group. Repeat it for more sizes.")
@click.option("--se", type=float, help="Find the size that gives this standard error, in raw-score points.")
@click.option("--raw", type=float, help="Forecast at this raw score, in place of the cuts.")
@click.option("--seed", type=int, default=0, show_default=True)
@plan_option
@format_option
def command(
    form: str | None,
    sizes: tuple[int, ...],
    se: float | None,
    raw: float | None,
    seed: int,
    plan_path: Path,
    output_format: str,
) -> None:
    """Forecast the error at the cut from a planned administration.

    Add the form, its administration and its links to the plan, and leave out the data file. FORM is the first
    form that is waiting for data, or else the latest.
    """
    from equichain.api.evaluation import evaluate
    from equichain.cli.output import frame_columns, note, paragraph, print_table
    from equichain.planning.forecast import forecast

    result = forecast(evaluate(plan_path), form, n=sizes, se=se, raw=raw, seed=seed)
    causes = "the earlier samples" + " and the common items" * bool(result.advice)
    if result.floor == float("inf"):
        advice = "No size gives a standard error there: the score is in a sparse tail, or rests on an assumption."
    else:
        advice = f"However large the group, {causes} leave a standard error of {result.floor:.2f}."
    if result.needed:
        advice = f"A standard error of {se:g} needs about {result.needed:,} examinees. {advice}"
    elif se:
        remedies = ("Use more common items, pool" if result.advice else "Pool") + " reference groups, add a link"
        advice = f"No size gives {se:g}. {advice} {remedies}, or link nearer the base."
    say = note if output_format != "text" else lambda text: click.echo(paragraph(text))
    say(f"Form {result.form}: the standard error to expect, in raw-score points of the base form.")
    print_table(frame_columns(result.table), output_format)
    say(advice)
    for size in dict.fromkeys([*result.advice][:1] + [*result.advice][-1:]):
        anchors = result.shares[result.shares.n == size].nlargest(ANCHORS_SHOWN, "share")
        shares = ", ".join(f"{source} {share:.0%}" for source, share in zip(anchors.source, anchors.share, strict=True))
        say(f"With {size:,} new examinees ({shares}): {result.advice[size]}")
    note(result.caveat)
