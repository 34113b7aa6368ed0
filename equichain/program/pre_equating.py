"""The bank's items for each pre-equated form and for its base form."""

from pathlib import Path

from equichain.equating.irt.bank import Bank
from equichain.errors import DataError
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
    banked_steps = dict(zip(bank.items.names, bank.items.maxima.tolist(), strict=True))
    faults = [
        Fault(
            "",
            f"item '{item.name}' has {banked_steps[key]} step{'s' * (banked_steps[key] > 1)} in the bank, but needs "
            f"{steps} on form {form}, where it scores {item.min:g} to {item.max:g} in steps of "
            f"{plan.forms[form].step:g}. Give it a difficulty for each step, as b1, b2…, or correct its max.",
        )
        for form, items in scored.items()
        for key, item in items.items()
        if (steps := round((item.max - item.min) / plan.forms[form].step)) != banked_steps[key]
    ]
    refuse(plan.bank.file, faults)
    return bank, {form: tuple(sorted(items)) for form, items in scored.items()}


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
