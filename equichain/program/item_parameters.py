"""The table of an administration's item parameters, with their standard errors and the items' fit."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from equichain.equating.irt.calibration import Calibration
from equichain.equating.irt.estimators import CalibratedGroup
from equichain.equating.scales import Array
from equichain.equating.uncertainty.irt_influences import UnitMoves, fixed_anchor_moves, standard_errors, unit_moves
from equichain.errors import DataError, EquatingError, PlanError, suggest
from equichain.program.calibrations import irt_estimator
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.item_fit import item_fit, written_names
from equichain.program.fitting import link_groups
from equichain.program.program import Program
from equichain.program.technical_tables import Table
from equichain.schemas.calibrations import calibration_specs
from equichain.schemas.limits import Limits

_AT_ONCE = 64
"""The parameters whose errors are found together. Each takes a number for every examinee."""
_WITH_STEPS = {"rasch": "partial credit", "2pl": "generalized partial credit", "3pl": "generalized partial credit"}
_FIT_COLUMNS = ("misfit", "statistic", "df", "p_value", "flagged")

MovesOf = Callable[[Array], UnitMoves]
"""How sampling units move some quantities, given the quantities' derivatives by a calibration's parameters."""


def item_parameters(program: Program, administration: str, details: Mapping[str, AdministrationDetails]) -> Table:
    """A row for each item in each calibration of an administration, with D = 1.

    `ability_mean` and `ability_sd` are the group's on the row's scale. That is the group's own scale, except in the
    further calibration that a fixed-anchor link makes, which is on the reference group's. There is a column `weight`
    only if some item is weighted in the total.
    """
    plan = program.plan
    if administration not in plan.administrations:
        raise PlanError(
            f"There is no administration '{administration}'. {suggest(administration, plan.administrations)}"
        )
    if not any(link.model for link in plan.links_using[administration]):
        raise PlanError(
            f"No IRT link uses {administration}, so it has no item parameters. Give a link that uses it "
            'method = "irt-true-score" and a model, or use its item analysis.'
        )
    try:
        rows = list(_all_rows(program, administration, details))
    except EquatingError as error:
        raise EquatingError(f"Calibration of {administration}: {error}") from None
    if not rows:
        raise DataError(
            f"{administration} cannot be calibrated yet: there are no data for it, or for an administration that "
            "its links pool with it. Add the data, and try again."
        )
    most = max(row["steps"] for row in rows)
    steps = [f"b{step}" for step in range(1, most + 1) if most > 1]
    estimates = [name + end for name in ("a", "b", *steps, "c") for end in ("", "_se")]
    scoring = ("steps", "weight") if any(row["weight"] > 1 for row in rows) else ("steps",)
    columns = ("calibration", "item", "model", *scoring, *estimates, *_FIT_COLUMNS, "ability_mean", "ability_sd")
    return {column: [row.get(column, math.nan) for row in rows] for column in columns}


def _all_rows(
    program: Program, administration: str, details: Mapping[str, AdministrationDetails]
) -> Iterator[dict[str, Any]]:
    plan, done = program.plan, set[str]()
    for link in plan.links_using[administration]:
        for spec in calibration_specs(plan, link):
            if administration not in spec.administrations or not all(
                n in program.samples for n in spec.administrations
            ):
                continue
            own, names = program.calibrations.of(spec), written_names(details[administration], spec.scores)
            if spec.label not in done:
                done.add(spec.label)
                yield from _rows(spec.label, own, names, partial(unit_moves, own.group, own.calibration), plan.checks)
            if not all(name in program.samples for name in link.administrations):
                continue
            fixes = link.linking == "fixed-anchor" and administration in link.new
            try:
                estimator = irt_estimator(plan, link, link_groups(link, program.samples), program.calibrations)
            except EquatingError:
                if fixes:
                    raise
                continue  # A group's own calibration can be shown even where its link is refused.
            used = estimator.new if administration in link.new else estimator.reference
            if used is not own:
                label, moves = f"{spec.label}, with the steps of {link.label}", (used.group, used.calibration)
                yield from _rows(label, used, names, partial(unit_moves, *moves), plan.checks)
            if fixes:
                label, fixed = f"{spec.label}, fixed by {link.label}", CalibratedGroup(own.group, estimator.new_fit)
                yield from _rows(label, fixed, names, partial(fixed_anchor_moves, estimator), plan.checks)


def _rows(
    label: str, calibrated: CalibratedGroup, names: Mapping[str, str], moves_of: MovesOf, limits: Limits
) -> Iterator[dict[str, Any]]:
    model, parameters = calibrated.calibration.model, calibrated.calibration.parameters
    items, fit = parameters.items, item_fit(calibrated, names, limits)
    values = np.concatenate([items.slopes, items.difficulties, items.guessing])
    errors = _errors(calibrated.calibration, moves_of)
    for name, written in names.items():
        places, at = items.places([name]), fit.items.index(written)
        steps = len(places) - 2
        row: dict[str, Any] = {"calibration": label, "item": written, "steps": steps}
        row["weight"] = int(items.weights[places[0]])
        row["model"] = model if steps == 1 else _WITH_STEPS[model]
        difficulties = ["b"] if steps == 1 else [f"b{step}" for step in range(1, steps + 1)]
        for column, place in zip(("a", *difficulties, "c"), places, strict=True):
            row |= {column: float(values[place]), f"{column}_se": float(errors[place])}
        statistics = (fit.misfit, fit.statistic, fit.freedom, fit.p_value, fit.flagged)
        row |= {column: each[at].item() for column, each in zip(_FIT_COLUMNS, statistics, strict=True)}
        yield row | {"ability_mean": parameters.mean, "ability_sd": parameters.sd}


def _errors(calibration: Calibration, moves_of: MovesOf) -> Array:
    """Those of each a, each b = −intercept / a, and each c. NaN for what the model does not estimate.

    No examinee moves a difficulty that the data leave open, so such an item's errors are at least the model's own.
    """
    parameters, has_slopes = calibration.parameters, calibration.model != "rasch"
    items = parameters.items
    count, derivatives = len(items.names), np.eye(len(parameters.vector), len(items.vector))
    steps = count + np.arange(len(items.intercepts))
    derivatives[:-2, steps] = items.difficulty_derivatives
    estimated = np.flatnonzero(np.concatenate([np.full(count, has_slopes), np.ones(len(steps)), items.guessing]))
    errors = np.full(len(items.vector), np.nan)
    for block in np.array_split(estimated, -(-len(estimated) // _AT_ONCE)):
        errors[block] = standard_errors(moves_of(derivatives[:, block]))
    vague = np.isin(items.names, list(calibration.undetermined))[items.item_of_parameter]
    by_model = np.sqrt(np.abs((calibration.covariance @ derivatives * derivatives).sum(axis=0)))
    return np.asarray(np.maximum(errors, by_model * vague))
