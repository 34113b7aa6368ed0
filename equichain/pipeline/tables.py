"""The `tables` stage: reading a plan's given conversions, bank, scale file and collateral equatings."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from equichain.arrivals.plan_loading import load_plan
from equichain.errors import DataError, PlanError
from equichain.pipeline.digests import file_digests, refuse_if_changed
from equichain.pipeline.project import Project
from equichain.pipeline.steps import DATA, OPTION, Step
from equichain.readers.source_files import bank_files, file_bytes, source_spec
from equichain.schemas.cuts import check_scale
from equichain.schemas.plan import Plan
from equichain.storage.codec import value_digest
from equichain.storage.references import sha256
from equichain.storage.stored_steps import StoredTables

if TYPE_CHECKING:
    from equichain.equating.shrinkage.priors import Prior
    from equichain.program.plan_tables import Tables

_BANK_DECIMALS = 6
"""A publication knows the bank's parameters to this many places, since saving a file again may drop later ones."""


@dataclass(frozen=True, eq=False)
class TablesStep(Step[StoredTables]):
    stored_as = StoredTables
    project: Project

    @cached_property
    def sources(self) -> dict[str, str | None]:
        return file_digests(self.project.folder, table_files(self.project))

    def ingredients(self) -> dict[str, Any]:
        plan = self.project.plan
        given = {
            name: [each.conversion, each.min, each.max, each.step]
            for name, each in plan.forms.items()
            if each.conversion
        }
        collateral = [source.model_dump() for source in plan.collateral]
        scoring = {"min", "max", "step", "items", "item_max", "unscored"}
        banked = {
            name: [plan.base_of(name), plan.forms[name].model_dump(mode="json", include=scoring)]
            for name in plan.banked_forms
        }
        bank = [plan.bank.model_dump(), banked] if plan.bank and banked else []
        return {DATA: self.sources, OPTION: [given, plan.scale and plan.scale.file, collateral, *bank]}

    def run(self) -> StoredTables:
        from equichain.program.table_loading import load_tables

        tables = load_tables(self.project.plan, self.project.folder)
        refuse_if_changed(self.sources, file_digests(self.project.folder, self.sources))
        given = {form: sha256(table.astype("<f8").tobytes()) for form, table in tables.conversions.items()}
        return self.save(
            self.results(tables=tables),
            sources=self.sources,
            given=given | _bank_digests(self.project.plan, tables, None),
            banked=_bank_digests(self.project.plan, tables, _BANK_DECIMALS),
            scale=tables.scale_points,
            absent=tables.absent,
            collateral={prior.name: _prior_facts(prior) for prior in tables.collateral},
        )


def check_tables(project: Project, tables: StoredTables | None) -> None:
    """Refuse a scale or cut that does not fit the base form, and a collateral equating with a link's name.

    These turn on parts of the plan that are not in the step's key, so they are checked even when it is reused.
    """
    plan, points = project.plan, None
    read = tables if tables and not tables.pending else None
    if read and (clash := plan.link.keys() & read.collateral.keys()):
        raise PlanError(f"collateral: a link is also called '{min(clash)}'. Rename one of them.")
    with suppress(DataError):  # A fault in the scale's file is for the step to report.
        if plan.scale and (file := plan.scale.file) and not read:
            from equichain.readers.small_tables import read_scale_points

            points = read_scale_points(file, file_bytes(project.folder, file))
        check_scale(plan, read.scale if read else points)


def _bank_digests(plan: Plan, tables: "Tables", decimals: int | None) -> dict[str, str]:
    """For each pre-equated form, a digest of all that its table is computed from, exact or rounded."""

    def parameters(form: str) -> list[Any]:
        assert tables.bank
        items, scale = tables.bank.items.only(tables.form_items[form]), plan.forms[form].scale
        numbers = np.concatenate([items.slopes, items.difficulties, items.guessing, [scale.min, scale.step]])
        weights = [] if items.scoring_weights is None else [items.weights]
        return [items.names, items.maxima, numbers if decimals is None else np.round(numbers, decimals), *weights]

    pre_equated = (name for name, form in plan.forms.items() if form.pre_equated)
    return {form: value_digest([parameters(form), parameters(plan.base_of(form))]) for form in pre_equated}


def _prior_facts(prior: "Prior") -> dict[str, str]:
    """Another program's links are computed, so only their first seven figures say whether the past has changed."""
    ends = [prior.new.min, prior.new.max, prior.reference.min, prior.reference.max]
    numbers = np.nan_to_num(np.concatenate([ends, prior.raw, prior.equated, prior.se]), nan=-1.0)
    rounded = (np.round(numbers, 9) + 0.0).astype("<f4")
    return {"date": prior.date.isoformat(), "digest": value_digest(prior), "rounded": sha256(rounded.tobytes())}


def table_files(project: Project) -> list[str]:
    """Every file that the step reads, relative to the plan."""
    plan = project.plan
    names = [form.conversion for form in plan.forms.values()] + [plan.scale.file if plan.scale else None]
    for source in plan.collateral:
        names += [source.file, source.plan, *(_other_program(project.folder, source.plan) if source.plan else ())]
    return list(dict.fromkeys(filter(None, [*names, *bank_files(plan)])))


def _other_program(folder: Path, name: str) -> list[str]:
    if not (folder / name).is_file():
        return []
    plan = load_plan(folder / name)
    files = (file for administration in plan.administrations for file in source_spec(plan, administration).files)
    return [(Path(name).parent / file).as_posix() for file in files]
