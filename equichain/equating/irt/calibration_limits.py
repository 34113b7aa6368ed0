"""What a calibration refuses, and what it advises instead."""

from collections.abc import Collection, Sequence

import numpy as np

from equichain.equating.irt.free_parameters import FreeParameters
from equichain.equating.irt.indicators import Indicators
from equichain.equating.irt.items import IrtModel, Items, Parameters
from equichain.equating.irt.starting_values import ItemStatistics
from equichain.equating.samples.responses import Responses
from equichain.equating.scales import Array
from equichain.errors import EquatingError

FEWEST_EXAMINEES: dict[IrtModel, int] = {"rasch": 25, "2pl": 200, "3pl": 500}
FEWEST_WITH_ALL_FIXED = 10
FEWEST_ITEMS: dict[IrtModel, int] = {"rasch": 2, "2pl": 3, "3pl": 4}
"""With fewer, right-or-wrong items have more parameters than their patterns have degrees of freedom."""
MOST_ITEMS = 400
MOST_STEPS = 600
SPREADS = (0.05, 10.0)
"""The range of the standard deviation of ability, in logits of an item of average slope."""

_SIMPLER = {"rasch": "", "2pl": 'use model = "rasch", ', "3pl": 'use model = "2pl" or "rasch", '}


def check_items(responses: Responses, model: IrtModel, name: str, fixed: Items | None) -> None:
    count, steps = len(responses.names), int(responses.maxima.sum())
    if count > MOST_ITEMS or steps > MOST_STEPS:
        raise EquatingError(
            f"{name} has {count:,} items with {steps:,} score steps in all, and a calibration takes at most "
            f"{MOST_ITEMS} items and {MOST_STEPS} steps. Check the items' highest scores, or use a classical method."
        )
    fewest = FEWEST_ITEMS["rasch" if fixed and len(fixed.names) == count else model]
    if count < fewest:
        raise EquatingError(
            f"{name} has {count} item{'s' * (count != 1)}, and the {model} model needs at least {fewest}. Check that "
            "the plan names all the item columns, or use a classical method."
        )
    maxima = dict(zip(responses.names, responses.maxima.tolist(), strict=True))
    if stepless := [item for item, highest in maxima.items() if highest < 1]:
        raise EquatingError(
            f"in {name}, only one score is possible on {_items(stepless)}, and a calibration needs at least two. "
            "Check the highest score, or list the item under the form's `unscored`."
        )


def check_examinees(data: Indicators, model: IrtModel, name: str, all_fixed: bool) -> None:
    examinees, fewest = round(data.weights.sum()), FEWEST_WITH_ALL_FIXED if all_fixed else FEWEST_EXAMINEES[model]
    if examinees < fewest:
        needs = "the mean and spread of its ability need" if all_fixed else f"the {model} model needs"
        raise EquatingError(
            f"{name} has {examinees} examinees, and {needs} at least {fewest}. Wait for more, pool administrations, "
            f'{"" if all_fixed else _SIMPLER[model]}or use a small-sample method such as method = "circle-arc".'
        )


def check_variation(statistics: ItemStatistics, name: str) -> None:
    if statistics.variances.max() < 1e-10:
        raise EquatingError(
            f"everyone in {name} has the same responses, so there is nothing to calibrate with. Check that the plan "
            "names the right columns and key, or wait for more examinees."
        )


def sparse_items(
    statistics: ItemStatistics, free: FreeParameters, model: IrtModel, name: str, pretest: Collection[str]
) -> tuple[str, ...]:
    """The pretest items that too few examinees were given. Any other such item is refused."""
    sparse = _names(free, free.is_free & (statistics.examinees.round() < FEWEST_EXAMINEES[model]))
    if refused := [item for item in sparse if item not in pretest]:
        raise EquatingError(
            f"in {name}, fewer than {FEWEST_EXAMINEES[model]} examinees were given {_items(refused)}, and the {model} "
            f"model needs that many. Wait for more, {_SIMPLER[model]}or list the item under the form's `unscored`."
        )
    return sparse


def runs_backward(statistics: ItemStatistics) -> Array:
    """Which items abler examinees do worse on, beyond chance and by enough to matter.

    The correlation with the other items must be 3 standard errors below 0, and below −0.05, which is a slope of about
    −0.1. No prior has a part in it. Any other item's slope is kept above 0 by its prior, though perhaps barely.
    """
    correlations = statistics.correlations
    return np.asarray((correlations * np.sqrt(statistics.examinees) < -3) & (correlations < -0.05))


def reversed_items(backward: Array, free: FreeParameters, name: str, pretest: Collection[str]) -> tuple[str, ...]:
    """The pretest items among those marked `backward` whose slope is estimated. Any other such item is refused."""
    found = _names(free, backward & free.has_own_slope)
    if refused := [item for item in found if item not in pretest]:
        raise EquatingError(
            f"in {name}, the slope is not positive for {_items(refused)}: examinees who do better on the other items "
            "do worse there. Check the key and the direction of scoring, or list the item under the form's or the "
            "link's `unscored`."
        )
    return found


def spread(parameters: Parameters, free: FreeParameters) -> float:
    """The standard deviation of ability, in logits of the average item among those that set the scale."""
    slopes = parameters.items.slopes
    return float(parameters.sd * np.abs(slopes if free.is_free.all() else slopes[~free.is_free]).mean())


def check_spread(parameters: Parameters, free: FreeParameters, name: str) -> None:
    if spread(parameters, free) < SPREADS[0]:
        on = "" if free.is_free.all() else " on the fixed items"
        raise EquatingError(
            f"the scores in {name}{on} vary no more than chance would make them, so the spread of ability is "
            "estimated as 0. Check the key and the item columns, wait for more examinees, or use a classical method."
        )
    if spread(parameters, free) > SPREADS[1]:
        slopes = parameters.items.slopes
        raise EquatingError(
            f"in {name}, {_items(_names(free, slopes >= slopes.max() / 2))} sorted the examinees almost perfectly, so "
            "the model has no finite estimate. Check that no item's column is a copy of another or a total of others, "
            "or use a classical method."
        )


def not_converged(step: Array, free: FreeParameters, model: IrtModel, name: str) -> EquatingError:
    """The error for a search whose last step was `step`."""
    moving = int(np.abs(np.nan_to_num(step)).argmax())
    if moving >= len(free.owners):
        what, remedy = "the mean and spread of ability still move", "Check the key and any fixed parameters"
    else:
        what = f"the parameters of item '{free.given.names[free.owners[moving]]}' still move"
        remedy = "Check that item's key and scores, list it under the form's or the link's `unscored`"
    return EquatingError(
        f"the {model} calibration of {name} did not converge: {what}. {remedy}, {_SIMPLER[model]}or use a classical "
        "method."
    )


def _names(free: FreeParameters, marked: Array) -> tuple[str, ...]:
    return tuple(free.given.names[item] for item in np.flatnonzero(marked))


def _items(names: Sequence[str]) -> str:
    listed = ", ".join(f"'{name}'" for name in names[:10])
    return f"item{'s' * (len(names) > 1)} {listed}" + (f" and {len(names) - 10} more" if len(names) > 10 else "")
