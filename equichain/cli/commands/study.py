"""`equichain study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from equichain.cli.options import format_option, plan_option, scheduler_option, workers_option

if TYPE_CHECKING:
    from equichain.planning.study import Study


@click.command("study")
@click.argument("forms", metavar="[FORM]...", nargs=-1)
@click.option("--n", type=int, multiple=True, help="A size for the new group.  [default: 10 to 200, and your own]")
@click.option("--reference-n", type=int, default=200, show_default=True, help="The reference group's size.")
@click.option("--method", "methods", multiple=True, help="A method, such as tucker or circle-arc+hierarchical.")
@click.option("--priors", type=int, multiple=True, help="A number of priors.  [default: 3, 6, 9 and 12]")
@click.option("--criterion", help="The method taken as true in the large groups.  [default: smoothed equipercentile]")
@click.option("--reps", type=int, default=500, show_default=True, help="Replicates of each link at each size.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--by", type=click.Choice(["method", "link", "score"]), default="method", help="How much detail.")
@click.option("--figures", type=click.Path(file_okay=False, path_type=Path), help="Draw the plots in this folder.")
@workers_option
@scheduler_option
@plan_option
@format_option
def command(
    by: str,
    figures: Path | None,
    workers: int | None,
    scheduler: str | None,
    plan_path: Path,
    output_format: str,
    **design: Any,
) -> None:
    """Find which method suits small samples of your own examinees.

    This draws small samples from the large links of each FORM, or from the latest large links, and measures each
    method's bias, standard error and RMSE. --n, --method and --priors can be repeated.
    """
    from equichain.api.evaluation import evaluate
    from equichain.cli.output import frame_columns, note, print_table
    from equichain.planning.study import small_size, study
    from equichain.service.cluster import study_mapper

    results = evaluate(plan_path)
    note("Resampling…")
    with study_mapper(workers, scheduler) as mapper:
        result = study(results, mapper=mapper, **design)
    frame = result.summary if by == "method" else result.by_link if by == "link" else result.by_score
    print_table(frame_columns(frame), output_format)
    _advise(result, small_size(results.program), output_format != "text")
    if figures:
        from equichain.report.study_figures import save_figures

        note(f"Drew {', '.join(map(str, save_figures(result, figures)))}")


def _advise(result: "Study", own_size: int | None, aside: bool) -> None:
    from equichain.cli.output import frame_columns, paragraph, text_table
    from equichain.report.words import counted, listed

    links, best = list(result.by_score.link.unique()), result.recommended
    lines = [
        f"Errors are in raw-score points, against {result.criterion} in {counted(len(links), 'large link')} "
        f"({listed(links)}), with {result.reference_n:,} in the reference group."
    ]
    if len(links) < 3:
        lines.append("So few links can mislead: shrinkage looks best on a usual form, and worst on an unusual one.")
    size = own_size if own_size in set(best.n) else best.n.min()
    for label in best.method[best.n == size]:
        method, _, shrink = label.partition("+")
        keys = f'method = "{method}"' + f' and shrink = "{shrink}"' * bool(shrink)
        lines.append(f"With {size} examinees, use {keys}.")
    table = text_table(frame_columns(best), "  ")
    click.echo(f"\nBest at each size:\n{table}\n\n" + "\n".join(map(paragraph, lines)), err=aside)
