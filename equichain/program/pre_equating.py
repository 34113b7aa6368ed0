"""The bank's items for each pre-equated form and for its base form."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from equichain.equating.irt.bank import Bank
from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.answer_codes import has_points
from equichain.readers.bank import read_bank
from equichain.readers.item_lists import ItemSet, item_scoring
from equichain.readers.source_files import file_bytes, form_items
from equichain.schemas.faults import Fault, refuse
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import Score, SourceSpec


def load_bank(plan: Plan, folder: Path) -> tuple[Bank | None, dict[str, tuple[str, ...]]]:
    """Only those of the bank's items that are in use, and the folded names of those in each banked form's total."""
    if not (plan.bank and plan.banked_forms):
        return None, {}
    scored = {form: _scored_items(plan, form, folder) for form in plan.banked_forms}
    wanted = {item.name: form for form, items in scored.items() for item in items.values()}
    bank = read_bank(plan.bank.file, file_bytes(folder, plan.bank.file), plan.bank.D, wanted)
    weighted = bank.items.weighted(_scoring_weights(plan, bank, scored))
    return replace(bank, items=weighted), {form: tuple(sorted(items)) for form, items in scored.items()}


def _scoring_weights(plan: Plan, bank: Bank, scored: Mapping[str, ItemSet]) -> Array:
    """Each bank item's weight in its forms' totals. An item whose steps do not account for its scores is refused.

    Only a key shows that an item worth several steps is right or wrong. Without one, the bank may just lack its steps.
    """
    assert plan.bank
    banked_steps = dict(zip(bank.items.names, bank.items.maxima.tolist(), strict=True))
    weights, faults = dict[str, tuple[int, str]](), []
    for form, items in scored.items():
        for key, item in items.items():
            banked, steps = banked_steps[key], round((item.max - item.min) / plan.forms[form].step)
            weight = steps if banked == 1 and not has_points(item) else 1
            first_weight, first_form = weights.setdefault(key, (weight, form))
            if banked * weight != steps:
                faults.append(
                    f"item '{item.name}' has {banked} step{'s' * (banked > 1)} in the bank, but needs {steps} on form "
                    f"{form}, where it scores {item.min:g} to {item.max:g} in steps of {plan.forms[form].step:g}. Give "
                    "it a difficulty for each step, as b1, b2…, or correct its max."
                    + " If it is right or wrong, give it a key in the item list."
                    * (banked == 1)
                )
            elif weight != first_weight:
                faults.append(
                    f"item '{item.name}' has a weight of {first_weight} on form {first_form} and {weight} on form "
                    f"{form}, and a row of the bank serves one weight. Correct its max, or give it a row and a name "
                    "for each."
                )
    refuse(plan.bank.file, [Fault("", text) for text in faults])
    return np.array([weights[key][0] for key in bank.items.names])


def _scored_items(plan: Plan, form: str, folder: Path) -> ItemSet:
    """The items of a form's total, checked against its raw scale as they are for an administration."""
    items, total = form_items(plan, form), Score(column="total", source="total", scale=plan.forms[form].scale)
    assert items, "The plan refuses a banked form without items."
    spec = SourceSpec(
        administration=form, form=form, printed=items.form, file=None, reading=plan.data, scores=(total,), items=items
    )
    for file in (file for file in spec.files if not (folder / file).exists()):
        raise DataError(
            f"{file}: is missing, and pre-equating needs the items of form {form}. Put the file there, or take the "
            "pre-equated form out of the plan until it has come."
        )
    return item_scoring(spec, items, {file: file_bytes(folder, file) for file in spec.files}).parts["total"]
