"""Reading the tables that need no administration: given conversions, the reported scale and the bank."""

from collections.abc import Iterable
from pathlib import Path

from equichain.equating.irt.bank import Bank
from equichain.errors import PlanError
from equichain.program.checks.details import AdministrationDetails
from equichain.program.plan_tables import Tables
from equichain.program.pre_equating import load_bank
from equichain.readers.bank import read_sound_items
from equichain.readers.small_tables import read_conversion, read_scale_points
from equichain.readers.source_files import file_bytes
from equichain.schemas.cuts import check_scale
from equichain.schemas.plan import Plan


def own_tables(plan: Plan, folder: Path) -> Tables:
    """All the plan's small tables but the collateral equatings, which may be another program's links."""
    conversions = {
        name: read_conversion(form.conversion, file_bytes(folder, form.conversion), form.scale)
        for name, form in plan.forms.items()
        if form.conversion
    }
    file = plan.scale.file if plan.scale else None
    points = read_scale_points(file, file_bytes(folder, file)) if file else None
    check_scale(plan, points)
    bank, form_items = load_bank(plan, folder)
    return Tables(conversions, points, bank=bank, form_items=form_items)


def whole_bank(plan: Plan, folder: Path, data: Iterable[AdministrationDetails]) -> Bank:
    """Every sound item of the bank. Only the rows of the items that are scored in `data` must be sound."""
    if not plan.bank:
        raise PlanError('The plan has no bank on whose scale to put pretest items. Add [bank], with file = "bank.csv".')
    used = [item for read in data for item in read.summary.get("items", ())]
    return read_sound_items(plan.bank.file, file_bytes(folder, plan.bank.file), plan.bank.D, used)
