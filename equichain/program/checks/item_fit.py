"""Whether a calibrated group's items follow the IRT model."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from equichain.equating.irt.calibration_limits import FEWEST_EXAMINEES
from equichain.equating.irt.estimators import CalibratedGroup
from equichain.equating.irt.fit_statistics import fit_statistics
from equichain.equating.irt.items import IrtModel
from equichain.equating.irt.weighted_items import skipping_scores
from equichain.equating.scales import Array
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import Finding
from equichain.program.checks.link_checks import examinees_advised
from equichain.schemas.limits import Limits
from equichain.schemas.links import Link
from equichain.schemas.reading import fold

WORST_NAMED = 5
_RICHER: dict[IrtModel, tuple[IrtModel, ...]] = {"rasch": ("2pl", "3pl"), "2pl": ("3pl",), "3pl": ()}


@dataclass(frozen=True, eq=False)
class ItemFit:
    """One group's `FitStatistics`, for its items as the user names them. `flagged` are those that surely misfit."""

    group: str
    items: tuple[str, ...]
    mean: Array
    misfit: Array
    statistic: Array
    freedom: Array
    p_value: Array
    flagged: Array
    limit: float


def written_names(details: AdministrationDetails, scores: Iterable[str]) -> dict[str, str]:
    """The items of some scores, in their order: each one's name in a calibration, and its name as the user wrote it."""
    return {fold(name): name for score in scores for name in details.summary["parts"][score]}


def item_fit(calibrated: CalibratedGroup, names: Mapping[str, str], limits: Limits) -> ItemFit:
    """An item is flagged when its misfit is past the limit, and its test is significant among all the group's."""
    group = calibrated.group
    found = fit_statistics(group, calibrated.calibration)
    sure = found.p_value < (1 - limits.confidence) / len(found.p_value)
    items = tuple(names[name] for name in group.responses.names)
    return ItemFit(group.name, items, *found, sure & (found.misfit > limits.item_misfit), limits.item_misfit)


def weight_findings(link: Link, calibrated: CalibratedGroup, names: Mapping[str, str]) -> Iterator[Finding]:
    """Which items were taken as weighted, and which were not although nobody earned their middle scores."""
    group, items = calibrated.group, calibrated.calibration.parameters.items
    weighted = list(compress(items.names, items.weights > 1))
    unused = [name for name in skipping_scores(group.responses, group.weights) if name not in weighted]
    for listed, how in ((weighted, "weighted"), (unused, "partial credit with an unused score")):
        if listed:
            named = ", ".join(names[name] for name in listed[:WORST_NAMED]) + " and others" * (
                len(listed) > WORST_NAMED
            )
            message = (
                f"In {group.name}, nobody earned a middle score on {named}. The model takes each as {how}. "
                "If that is wrong, use a method such as tucker."
            )
            yield Finding("item fit", "note", link.label, message, None, "")


def misfit_findings(link: Link, fit: ItemFit, examinees: int, limits: Limits) -> Iterator[Finding]:
    """`examinees` are those of the link's smaller group, which decide whether a richer model can be advised."""
    if not (link.model and fit.flagged.any()):
        return
    worst = sorted(np.flatnonzero(fit.flagged), key=lambda item: -fit.misfit[item])
    named = ", ".join(f"{fit.items[item]} by {fit.misfit[item]:.3f}" for item in worst[:WORST_NAMED])
    richer = [m for m in _RICHER[link.model] if examinees >= max(FEWEST_EXAMINEES[m], examinees_advised(m, limits))]
    models = " or ".join(f'"{model}"' for model in richer)
    classical = 'method = "chained-equipercentile"' + "".join(f", no {option}" for option in link.options_given)
    limit = f"at most {limits.item_misfit:g}"
    message = (
        f"In {fit.group}, the {link.model} model misses the scores on {len(worst)} of {len(fit.items)} items, as a "
        f"share of their points: {named}{', and others by less' * (len(worst) > WORST_NAMED)} (limit: {limit}). "
        "Review them, and list a flawed one under the link's unscored. If the items are sound, and other methods give "
        f"another table, give the link {f'model = {models}, or ' if richer else ''}{classical}."
    )
    yield Finding("item fit", "warning", link.label, message, float(fit.misfit[worst[0]]), limit)
