"""Reading a program's administrations from the files that its plan names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from equichain.equating.samples.patterns import Sample
from equichain.errors import DataError, PlanError, suggest
from equichain.program.bank_checks import check_against_bank
from equichain.program.checks.findings import Finding
from equichain.program.checks.screenings import Screenings
from equichain.program.own_tables import own_tables
from equichain.program.plan_tables import Tables
from equichain.program.pooling import has_item_scores, pooled_plan
from equichain.program.post_equating import PostEquating
from equichain.program.program import Program
from equichain.readers.administration import read_sample
from equichain.readers.source_files import source_files, source_spec
from equichain.schemas.plan import Plan
from equichain.schemas.source_spec import SourceSpec

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class LoadedProgram:
    """A program as its files give it, with no store. A file that `[arrivals]` found and that is refused is left out."""

    plan: Plan
    """With the pools of `[arrivals]` chosen."""
    samples: dict[str, Sample]
    screenings: Screenings
    """Each administration's examinees, and what the checks find of them."""
    own_tables: Tables | None
    """The tables that were read for the checks against the bank, if the plan has such checks."""
    post_equating: Callable[[str], PostEquating | None]
    """What those checks make of an administration. It is worked out once."""


def load_samples(
    plan: Plan,
    folder: Path,
    data: Mapping[str, "DataFrame"] | None = None,
    specs: Mapping[str, SourceSpec] | None = None,
) -> LoadedProgram:
    """Read each administration that `data` gives or that has a file, by its `source_spec` or that in `specs`."""
    data = data or {}
    for name in data:
        if name not in plan.administrations:
            raise PlanError(f"data: there is no administration '{name}'. {suggest(str(name), plan.administrations)}")
    samples, details, refused = {}, {}, {}
    for name, administration in plan.administrations.items():
        if name in data or (administration.file and (folder / administration.file).exists()):
            spec = specs[name] if specs else source_spec(plan, name)
            try:
                sources = source_files(spec, folder, {spec.file or "": b""} if name in data else {})
                samples[name], details[name] = read_sample(spec, sources, data.get(name))
            except (DataError, PlanError) as error:
                if name not in plan.arrived.administrations:
                    raise
                refused[name] = [Finding("refused", "hold", name, str(error), None, "a file that can be read")]
    banked = Program(plan, {}, own_tables(plan, folder)) if plan.banked_forms else None

    @cache
    def against_bank(name: str) -> tuple[PostEquating | None, list[Finding]]:
        pre_equated = plan.forms[plan.administrations[name].form].pre_equated
        return check_against_bank(banked, name, details[name]) if banked and pre_equated else (None, [])

    home = folder.absolute() if plan.bank else folder
    screenings = Screenings(plan, details, refused, lambda name: against_bank(name)[1], home)
    pooled = pooled_plan(
        plan,
        lambda name, link: (
            name in samples and name not in screenings.held and has_item_scores(samples[name].responses, link)
        ),
        lambda name, link: int(samples[name].left_in(link.kept).sum()),
    )
    return LoadedProgram(
        pooled, samples, screenings, banked.tables if banked else None, lambda name: against_bank(name)[0]
    )
