"""The step that reads a plan's small tables: given conversions, the reported scale and collateral equatings."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from equichain.errors import DataError, PlanError
from equichain.pipeline.digests import UNKNOWN
from equichain.pipeline.ingest import file_digests, refuse_if_changed
from equichain.pipeline.project import Project
from equichain.pipeline.steps import DATA, OPTION, Cache, Done, Step, Work, fact, stored
from equichain.readers.plan_file import load_plan
from equichain.readers.source_files import file_bytes, source_spec
from equichain.schemas.cuts import check_scale
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.storage.codec import put_result, value_digest
from equichain.storage.references import sha256

if TYPE_CHECKING:
    from equichain.equating.shrinkage.priors import Prior


@dataclass(frozen=True)
class TableFacts:
    """What keys need of the tables. `done` is None if the plan names none, or they have yet to be read."""

    plan: Plan
    done: Done | None

    def given(self, form: str) -> Any:
        if not self.plan.forms[form].conversion:
            return None
        return fact(self.done, "given")[form] if self.done else UNKNOWN

    def scale(self) -> Any:
        """The reported scale without its cuts, the same whether its points are in the plan or in a file."""
        if not (scale := self.plan.scale):
            return None
        points = [list(point) for point in scale.points] if scale.points else fact(self.done, "scale")
        others = scale.model_dump(mode="json", exclude_defaults=True, exclude={"points", "file", "cuts"})
        return {"points": points} | others

    def collateral(self, link: Link) -> dict[str, Any]:
        """The `digest` and the `rounded` digest of each collateral equating from which a link learns."""
        if link.shrink in (None, "synthetic") or not self.plan.collateral:
            return {}
        if not self.done:
            return {"collateral": {"digest": UNKNOWN, "rounded": UNKNOWN}}
        date, named = self.plan.date(link).isoformat(), link.priors
        priors = fact(self.done, "collateral").items()
        return {name: each for name, each in priors if each["date"] < date and (named is None or name in named)}


def read_tables(project: Project, cache: Cache) -> TableFacts:
    """The tables, once the reported scale and its cuts are known to fit the base form."""
    facts, scale = _read_tables(project, cache), project.plan.scale
    if scale and scale.file and not facts.done:
        from equichain.readers.small_tables import read_scale_points

        # A fault in the file itself is for the step to report.
        with suppress(DataError):
            check_scale(project.plan, read_scale_points(scale.file, file_bytes(project.folder, scale.file)))
    elif scale:
        check_scale(project.plan, facts.scale()["points"])
    return facts


def _read_tables(project: Project, cache: Cache) -> TableFacts:
    plan = project.plan
    if not (sources := _sources(project)):
        return TableFacts(plan, None)

    def work() -> Work:
        from equichain.program.loading import load_tables

        tables = load_tables(plan, project.folder)
        refuse_if_changed(sources, _sources(project))
        return stored("tables", put_result(project.store, tables)), {
            "sources": sources,
            "given": {form: sha256(table.astype("<f8").tobytes()) for form, table in tables.conversions.items()},
            "scale": tables.scale_points,
            "collateral": {prior.name: _prior_facts(prior) for prior in tables.collateral},
        }

    given = {
        name: [form.conversion, form.min, form.max, form.step] for name, form in plan.forms.items() if form.conversion
    }
    options = [given, plan.scale and plan.scale.file, [source.model_dump() for source in plan.collateral]]
    done = cache.get(Step("tables", "of the plan", {DATA: sources, OPTION: options}, work))
    if done and (clash := plan.link.keys() & fact(done, "collateral").keys()):
        raise PlanError(f"collateral: a link is also called '{min(clash)}'. Rename one of them.")
    return TableFacts(plan, done)


def _prior_facts(prior: "Prior") -> dict[str, str]:
    """Another program's links are computed, so only their first seven figures say whether the past has changed."""
    ends = [prior.new.min, prior.new.max, prior.reference.min, prior.reference.max]
    numbers = np.nan_to_num(np.concatenate([ends, prior.raw, prior.equated, prior.se]), nan=-1.0)
    rounded = (np.round(numbers, 9) + 0.0).astype("<f4")
    return {"date": prior.date.isoformat(), "digest": value_digest(prior), "rounded": sha256(rounded.tobytes())}


def _sources(project: Project) -> dict[str, str | None]:
    return file_digests(project.folder, table_files(project))


def table_files(project: Project) -> list[str]:
    """Every file that the step reads, relative to the plan."""
    plan = project.plan
    names = [form.conversion for form in plan.forms.values()] + [plan.scale.file if plan.scale else None]
    for source in plan.collateral:
        names += [source.file, source.plan, *(_other_program(project.folder, source.plan) if source.plan else ())]
    return list(dict.fromkeys(filter(None, names)))


def _other_program(folder: Path, name: str) -> list[str]:
    if not (folder / name).is_file():
        return []
    plan = load_plan(folder / name)
    files = (file for administration in plan.administrations for file in source_spec(plan, administration).files)
    return [(Path(name).parent / file).as_posix() for file in files]
