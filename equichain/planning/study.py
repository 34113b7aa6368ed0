"""The resampling study of Kim, Livingston and Lewis, on a program's own large administrations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from equichain.api.results import Results
from equichain.equating.irt.methods import IRT_METHODS
from equichain.equating.methods.estimators import estimator
from equichain.equating.samples.loglinear import Loglinear
from equichain.errors import EquatingError, PlanError, suggest
from equichain.planning.conditions import Accuracy, Condition, StudiedLink, run_condition, study_methods
from equichain.planning.replicates import require_simple_samples
from equichain.program.fitting import link_groups
from equichain.program.program import Program
from equichain.schemas.links import JOINT, Link, Shrink

SIZES = (10, 25, 50, 75, 100, 200)
PRIOR_COUNTS = (3, 6, 9, 12)
LARGE = 400  # examinees in each group, for it to stand for a population
MAX_LINKS, MAX_PRIORS, MAX_REPS, MAX_N = 6, 60, 20_000, 20_000
MOST_FAILURES = 0.01  # a method that is undefined more often is not recommended
_SHRUNK = ("synthetic", "bayes-synthetic", "pointwise", "hierarchical")
_SHRUNK_ARC = "circle-arc+hierarchical"
USUAL = {
    True: (
        *("identity", "chained-mean", "nominal-weights", "circle-arc", "tucker", "levine", "chained-linear"),
        *(f"chained-linear+{shrink}" for shrink in _SHRUNK),
        _SHRUNK_ARC,
    ),
    False: ("identity", "mean", "circle-arc", "linear", *(f"linear+{shrink}" for shrink in _SHRUNK), _SHRUNK_ARC),
}

Mapper = Callable[[Callable[[Condition], list[Accuracy]], list[Condition]], Iterable[list[Accuracy]]]


@dataclass(frozen=True, eq=False)
class Study:
    """Errors are in raw-score points of each link's reference form. `priors` is 0 for a method that takes none."""

    by_score: pd.DataFrame
    """link, method, priors, n, raw, weight, bias, se, rmse and failed. `weight` is the new group's share at `raw`."""
    criterion: str
    reference_n: int
    reps: int

    @property
    def by_link(self) -> pd.DataFrame:
        """Root mean squares over each link's scores, weighted by its new group."""
        rows, keys = self.by_score, ["link", "method", "priors", "n"]
        squares = (rows[["bias", "se", "rmse"]] ** 2).mul(rows.weight, axis=0).join(rows[keys])
        roots = squares.groupby(keys, sort=False).sum(min_count=1) ** 0.5
        return roots.join(rows.groupby(keys).failed.first()).reset_index()

    @property
    def summary(self) -> pd.DataFrame:
        """Root mean squares over the links, best first at each size. `worst` is the largest RMSE on any link."""
        links, keys = self.by_link, ["n", "method", "priors"]
        roots = (links[["bias", "se", "rmse"]] ** 2).join(links[keys]).groupby(keys).mean() ** 0.5
        others = links.groupby(keys).agg(worst=("rmse", "max"), failed=("failed", "mean"))
        return roots.join(others).reset_index().sort_values(["n", "rmse"], kind="stable", ignore_index=True)

    @property
    def recommended(self) -> pd.DataFrame:
        """At each size, the method of least RMSE with the most priors tried, and the next best."""
        rows = self.summary
        rows = rows[(rows.priors == rows.groupby("method").priors.transform("max")) & (rows.failed <= MOST_FAILURES)]
        ranked = rows.set_index("n").groupby("n")
        second = ranked.nth(1)[["method", "rmse"]].add_prefix("next_")
        return pd.DataFrame(ranked.nth(0)[["method", "priors", "rmse", "worst"]]).join(second).reset_index()


def study(
    results: Results,
    forms: str | Sequence[str] = (),
    *,
    n: int | Sequence[int] = (),
    reference_n: int = 200,
    methods: str | Sequence[str] = (),
    priors: int | Sequence[int] = PRIOR_COUNTS,
    criterion: str | None = None,
    reps: int = 500,
    seed: int = 0,
    mapper: Mapper = map,
) -> Study:
    """How well each method recovers large links from small samples of their examinees.

    `forms` chooses the links, which are otherwise the latest large ones. `n` gives the new group's sizes.
    `mapper` runs the conditions, as `map` does. The result does not depend on it.
    """
    program = results.program
    links = _large_links(program, [forms] if isinstance(forms, str) else forms)
    anchored = bool(links[0].anchor)
    labels = tuple(dict.fromkeys([methods] if isinstance(methods, str) else methods)) or USUAL[anchored]
    criterion = criterion or ("chained-equipercentile" if anchored else "equipercentile")
    sizes = sorted(set(np.atleast_1d(n).tolist()) or {*SIZES, *filter(None, [small_size(program)])})
    wanted = np.atleast_1d(priors).tolist() or PRIOR_COUNTS
    _check_methods(labels, criterion, anchored)
    _check_numbers([*sizes, reference_n], wanted, reps, seed)
    subjects = [_studied(program, link, criterion) for link in links]
    counts = tuple(sorted({min(count, *(len(each.priors) for each in subjects)) for count in wanted}))
    conditions = [Condition(each, size, reference_n, labels, counts, reps, seed) for each in subjects for size in sizes]
    found = zip(conditions, mapper(run_condition, conditions), strict=True)
    frames = [_frame(condition.subject, each) for condition, accuracies in found for each in accuracies]
    return Study(pd.concat(frames, ignore_index=True), criterion, reference_n, reps)


def small_size(program: Program) -> int | None:
    """The size of the latest new group that is small, and yet large enough to study."""
    links = sorted(program.plan.links, key=program.plan.date, reverse=True)
    sizes = (sum(program.samples[name].n for name in link.new if name in program.samples) for link in links)
    return next((size for size in sizes if 5 <= size < max(SIZES)), None)


def _large_links(program: Program, forms: Sequence[str]) -> list[Link]:
    """The latest links between two large groups, of the same design as the very latest."""
    plan = program.plan
    for form in forms:
        plan.require_form(form)

    links = sorted((link for form in dict.fromkeys(forms or plan.forms) for link in plan.links_of[form]), key=plan.date)
    links = [link for link in links if _arrived(program, link) and not (link.both_forms or link.further_anchors)]
    links = [link for link in links if min(group.n for group in link_groups(link, program.samples)) >= LARGE]
    missing = [form for form in forms if form not in map(plan.new_form, links)]
    if missing or not links:
        raise PlanError(
            f"{f'Form {missing[0]}' if missing else 'The plan'} has no link between two groups of {LARGE} or more, "
            "which a study needs to draw small samples from. It leaves out links with several anchors, and those whose "
            "examinees took both forms. Study another form, or a larger program of a like test."
        )
    alike = [link for link in links if bool(link.anchor) == bool(links[-1].anchor)]
    if forms and len(alike) < len(links):
        raise PlanError("Links with and without an anchor take different methods. Study their forms separately.")
    return alike if forms else alike[-MAX_LINKS:]


def _arrived(program: Program, link: Link) -> bool:
    return all(name in program.samples for name in link.administrations)


def _studied(program: Program, link: Link, criterion: str) -> StudiedLink:
    """Its priors are the other equatings of any date, but for those of its own new form, which know the answer."""
    require_simple_samples(program, link, "study")
    plan, (new, reference) = program.plan, link_groups(link, program.samples)
    internal = bool(link.anchor and plan.anchors[link.anchor].internal)
    method = study_methods(bool(link.anchor))[criterion]
    smoothing, reliabilities = Loglinear(5) if method.options else None, link.anchor_reliability or ()
    try:
        truth = estimator(method, new, reference, internal=internal, smoothing=smoothing, reliabilities=reliabilities)
        table = truth.curve.table
    except EquatingError as error:
        raise EquatingError(f"Link {link.label}, criterion {criterion}: {error}") from None
    own = [
        program.as_prior(other)
        for other in plan.links
        if other.method != "identity" and plan.new_form(other) != plan.new_form(link) and _arrived(program, other)
    ]
    priors = sorted([*program.tables.collateral, *own], key=lambda prior: prior.date)[-MAX_PRIORS:]
    return StudiedLink(link.label, new, reference, internal, table, tuple(priors), reliabilities)


def _check_methods(labels: Sequence[str], criterion: str, anchored: bool) -> None:
    known = study_methods(anchored)
    for name in (criterion, *(label.partition("+")[0] for label in labels)):
        if name in IRT_METHODS:
            raise PlanError(
                f"A study draws only totals and anchor scores, so it cannot use {name}. Name a classical method, or "
                f"try this one on a form's own data with `equichain compare FORM --method {name}`."
            )
    if criterion not in known:
        raise PlanError(f"These links cannot have criterion '{criterion}'. {suggest(criterion, known)}")
    for label in labels:
        name, plus, shrink = label.partition("+")
        if name not in known:
            raise PlanError(f"These links cannot use method '{name}'. {suggest(name, [*known, *USUAL[anchored]])}")
        if plus and shrink not in get_args(Shrink):
            raise PlanError(f"{label}: there is no shrink '{shrink}'. {suggest(shrink, get_args(Shrink))}")
        method = known[name]
        if plus and not (method.reads == "moments" and (method.straight or shrink in JOINT)):
            raise PlanError(
                f"{label}: a study shrinks only mean and linear methods, and circle-arc by {' or '.join(JOINT)}, "
                f"as in {_SHRUNK_ARC}."
            )


def _check_numbers(sizes: Sequence[int], counts: Sequence[int], reps: int, seed: int) -> None:
    limits = ("a sample size", sizes, 5, MAX_N), ("priors", counts, 0, MAX_PRIORS), ("reps", [reps], 10, MAX_REPS)
    for name, values, low, high in (*limits, ("seed", [seed], 0, 2**63)):
        for value in values:
            if not isinstance(value, int | np.integer) or not low <= value <= high:
                raise PlanError(f"In a study, {name} must be a whole number from {low} to {high:,}. Found {value}.")


def _frame(subject: StudiedLink, each: Accuracy) -> pd.DataFrame:
    keys = {"link": each.link, "method": each.method, "priors": each.priors, "n": each.n}
    scores = {"raw": subject.new.scale.points, "weight": subject.weights}
    return pd.DataFrame(keys | scores | {"bias": each.bias, "se": each.se, "rmse": each.rmse, "failed": each.failed})
