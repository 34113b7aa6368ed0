"""Pretest items' parameters on a bank's scale, from a calibration in which the bank's stable items are fixed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from equichain.equating.irt.bank import Bank
from equichain.equating.irt.calibration import Calibration, calibrate
from equichain.equating.irt.calibration_limits import FEWEST_EXAMINEES, runs_backward
from equichain.equating.irt.indicators import indicators
from equichain.equating.irt.items import Items
from equichain.equating.irt.starting_values import item_statistics
from equichain.equating.samples.response_groups import ResponseGroup
from equichain.equating.samples.responses import NOT_PRESENTED, Responses, responses_to
from equichain.equating.scales import Array
from equichain.equating.uncertainty.irt_influences import standard_errors, unit_moves
from equichain.errors import DataError
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.findings import named
from equichain.program.post_equating import displacement_from_bank, why_unchecked
from equichain.readers.bank import bank_columns
from equichain.readers.equating_samples import included_responses
from equichain.schemas.examinee_data import BLANK
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold

FEWEST_BANK_ITEMS = 5
SAME_BLOCK = 0.85
"""An item was given with another if at least this share of those who answered the other answered it too."""
_FEWEST_IN_A_BLOCK = 10
_TOO_FEW = "since fewer than {} examinees were given it, which the bank's model needs"
_COLUMN = responses_to("bank and pretest items")

ItemScores = dict[str, Array]
"""By folded name, the included examinees' steps on each item, or `NOT_PRESENTED`."""


@dataclass(frozen=True, eq=False)
class Pretest:
    """The `items` that could be calibrated, on the scale of `bank`."""

    bank: Bank
    items: Items
    names: tuple[str, ...]
    """As the item lists spell them."""
    n: Array
    """How many examinees were given each."""
    se: Array
    """Of each item's b, or of the mean of its steps, conditional on the bank."""
    left_out: Mapping[str, str]
    """Each other pretest item, and why."""
    displaced: Mapping[str, tuple[str, ...]]
    """For each administration that has any, the bank's items that were displaced there, and so not used."""

    @property
    def bank_rows(self) -> dict[str, Any]:
        """Under the bank's own headers. `n` and `se` are there only if the bank has columns of those names."""
        columns = bank_columns(self.bank, self.items, dict(zip(self.items.names, self.names, strict=True)))
        own = {"n": self.n, "se": self.se}
        return {header: own.get(fold(header), cells) for header, cells in columns.items()}

    @property
    def columns(self) -> dict[str, Any]:
        """The bank's columns, and then `n` and `se` if it lacks them."""
        rows, own = self.bank_rows, {"n": self.n, "se": self.se}
        return rows | {name: cells for name, cells in own.items() if name not in map(fold, rows)}

    @property
    def notes(self) -> list[str]:
        notes = [f"Displaced in {name}, and not used for the scale: {named(v)}." for name, v in self.displaced.items()]
        if added := list(self.bank_rows)[len(self.bank.header) :]:
            notes.append(f"The bank has no column {', '.join(added)}. Add it before you append these rows.")
        if weighted := list(compress(self.names, self.items.weights > 1)):
            notes.append(
                f"Taken as weighted, since nobody earned the scores in between: {named(weighted)}. Such an item has a "
                "difficulty for each score above the lowest that its weight allows."
            )
        return notes + _left_out_notes(self.left_out)


def calibrate_pretest(bank: Bank, data: Mapping[str, AdministrationDetails], limits: Limits) -> Pretest:
    """The pretest items of some administrations, which may be of different forms, calibrated together.

    A bank whose items share one slope, without guessing, is a Rasch bank in other units. New items get that slope.
    """
    slope = float(bank.items.slopes[0])
    if bank.model != "2pl" or not np.allclose(bank.items.slopes, slope, rtol=1e-9, atol=0):
        return _calibrated(bank, data, limits)
    in_logits = replace(bank.items, slopes=np.ones_like(bank.items.slopes))
    found = _calibrated(replace(bank, items=in_logits, model="rasch"), data, limits)
    return replace(found, bank=bank, items=replace(found.items, slopes=slope * found.items.slopes), se=found.se / slope)


def _calibrated(bank: Bank, data: Mapping[str, AdministrationDetails], limits: Limits) -> Pretest:
    displaced: dict[str, tuple[str, ...]] = {}
    scores, spelled, maxima = {}, dict[str, str](), dict[str, int]()
    for name, read in data.items():
        if reason := why_unchecked(name, read.summary):
            raise DataError(reason)
        for item, steps in read.summary["item_steps"].items():
            spelled.setdefault(fold(item), item)
            if maxima.setdefault(fold(item), steps) != steps:
                raise DataError(f"{name}: item '{item}' has another highest score elsewhere. Correct its item list.")
        stable, moved = _stable_scores(name, read, bank, limits)
        scores[name] = stable, _pretest_scores(read)
        displaced |= {name: tuple(spelled[item] for item in moved)} if moved else {}
    given = dict.fromkeys((fold(item) for read in data.values() for item in _pretest_names(read)), 0)
    for name, (_, pretest) in scores.items():
        counts = data[name].examinees.included.counts
        for item, steps in pretest.items():
            given[item] += int(((steps != NOT_PRESENTED) * (1 if counts is None else counts)).sum())
    left_out = {spelled[item]: why for item, n in given.items() if (why := _why_left_out(item, n, bank))}
    new = [item for item in given if spelled[item] not in left_out]
    if not new:
        raise _nothing_to_calibrate(data, left_out)

    fixed = sorted({item for stable, _ in scores.values() for item in stable})
    used = {item: maxima[item] for item in (*fixed, *new)}
    samples = []
    for name, (stable, pretest) in scores.items():
        absent = np.full(len(data[name].examinees.included.rows), NOT_PRESENTED, np.int8)
        own = {item: stable.get(item, absent) for item in fixed} | {item: pretest.get(item, absent) for item in new}
        samples.append(data[name].examinees.sample(name, (), {_COLUMN: Responses.of(used, own)}))
    group = ResponseGroup.of(samples, [_COLUMN])
    banked = bank.items.only(fixed)
    fit = calibrate(group.responses, group.weights, bank.model, group.name, fixed=banked, known=True, pretest=new)
    left_out |= {spelled[item]: _TOO_FEW.format(FEWEST_EXAMINEES[bank.model]) for item in fit.sparse_items}
    backward = (*fit.reversed_items, *_reversed(group, new))
    left_out |= {spelled[item]: "since abler examinees do worse on it (check its key)" for item in backward}
    if not (kept := [item for item in new if spelled[item] not in left_out]):
        raise _nothing_to_calibrate(data, left_out)
    n, se = np.array([given[item] for item in kept]), _difficulty_errors(group, fit, kept)
    return Pretest(
        bank, fit.parameters.items.only(kept), tuple(spelled[item] for item in kept), n, se, left_out, displaced
    )


def _why_left_out(item: str, given: int, bank: Bank) -> str | None:
    if item in bank.spellings:
        return "since it is already in the bank"
    if not given:
        return "since it has no answers in the file, or no key that fits (for scores, write 'points' as its key)"
    return _TOO_FEW.format(FEWEST_EXAMINEES[bank.model]) if given < FEWEST_EXAMINEES[bank.model] else None


def _left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    by_reason = {why: [item for item, own in left_out.items() if own == why] for why in left_out.values()}
    return [f"Left out, {why}: {named(items)}." for why, items in by_reason.items()]


def _nothing_to_calibrate(data: Mapping[str, AdministrationDetails], left_out: Mapping[str, str]) -> DataError:
    reasons = _left_out_notes(left_out) or ["List them under the form's `unscored`, with their keys."]
    return DataError(f"{', '.join(data)}: no pretest item can be calibrated. {' '.join(reasons)}")


def _reversed(group: ResponseGroup, names: list[str]) -> list[str]:
    """A Rasch calibration estimates no slope, so it names no item as reversed by itself."""
    backward = runs_backward(item_statistics(indicators(group.responses, group.weights)))
    return [item for item in names if backward[group.responses.names.index(item)]]


def _stable_scores(name: str, read: AdministrationDetails, bank: Bank, limits: Limits) -> tuple[ItemScores, list[str]]:
    """The scores on the scored items that are in the bank and not displaced, and the names of those displaced."""
    examinees, summary = read.examinees, read.summary
    banked = {fold(item): item for item in summary["items"] if fold(item) in bank.spellings}
    if len(banked) < FEWEST_BANK_ITEMS:
        raise DataError(
            f"{name}: {len(banked)} of its scored items are in the bank, and its scale needs {FEWEST_BANK_ITEMS}. "
            "Check that the bank and the form name their items alike."
        )
    responses = included_responses(examinees, summary["item_steps"], banked.values())
    scores = dict(zip(responses.names, responses.scores.T, strict=True))
    group = ResponseGroup.of([examinees.sample(name, (), {_COLUMN: responses})], [_COLUMN])
    stable = displacement_from_bank(group, bank.items, limits).stable
    if 2 * len(stable) < len(banked):
        raise DataError(
            f"{name}: only {len(stable)} of its {len(banked)} items in the bank behave as the bank says, which is too "
            "few to hold the scale. Check the key, the bank and its D."
        )
    return {item: scores[item] for item in stable}, [item for item in banked if item not in stable]


def _pretest_names(read: AdministrationDetails) -> list[str]:
    return [item for item in read.summary["item_steps"] if item not in read.summary["items"]]


def _pretest_scores(read: AdministrationDetails) -> ItemScores:
    """A blank is an omission, which scores 0, if the examinee answered another item of its block.

    Otherwise the item was not presented. An item that nearly everyone answered was given to all.
    """
    examinees = read.examinees
    if not (names := [item for item in _pretest_names(read) if item in examinees.item_scores]):
        return {}
    scores = np.array([examinees.item_scores[item][examinees.reason == 0] for item in names]).T
    answered = np.column_stack([scores != BLANK, np.ones(len(scores))]).astype(np.float32)
    counts = examinees.included.counts
    together = answered.T @ (answered if counts is None else answered * counts[:, None])
    given_with = together[:, :-1] >= SAME_BLOCK * np.maximum(together.diagonal(), _FEWEST_IN_A_BLOCK)[:, None]
    given = (answered @ given_with.astype(np.float32) > 0) | (scores != BLANK)
    return dict(zip(map(fold, names), np.where(given, np.maximum(scores, 0), NOT_PRESENTED).T, strict=True))


def _difficulty_errors(group: ResponseGroup, fit: Calibration, names: list[str]) -> Array:
    """Those of each item's b, averaged over its steps."""
    items = fit.parameters.items
    means = (items.item_of_step[:, None] == [items.names.index(name) for name in names]) / items.maxima[
        items.item_of_step, None
    ]
    derivatives = np.pad(items.difficulty_derivatives @ means, ((0, 2), (0, 0)))
    return standard_errors(unit_moves(group, fit, derivatives))
