"""Reading the small tables that a plan names."""

from dataclasses import replace
from pathlib import Path

from equichain.arrivals.plan_loading import load_plan
from equichain.equating.shrinkage.priors import Prior
from equichain.errors import PlanError
from equichain.program.loading import load_samples
from equichain.program.own_tables import own_tables
from equichain.program.plan_tables import Tables
from equichain.program.program import Program
from equichain.readers.small_tables import read_collateral
from equichain.readers.source_files import file_bytes
from equichain.schemas.links import Collateral
from equichain.schemas.plan import Plan


def load_tables(plan: Plan, folder: Path, own: Tables | None = None) -> Tables:
    """The given conversions, the bank, the reported scale and the collateral equatings.

    `own` has all but the last, if they have been read already.
    """
    tables = own or own_tables(plan, folder)
    sources = [_collateral(source, folder) for source in plan.collateral]
    collateral = tuple(prior for priors, _ in sources for prior in priors)
    names = set(plan.link)
    for prior in collateral:
        if prior.name in names:
            raise PlanError(f"collateral: two equatings are called '{prior.name}'. Rename one, or list it once.")
        names.add(prior.name)
    absent = {name: date for _, dates in sources for name, date in dates.items()}
    return replace(tables, collateral=collateral, absent=absent)


def _collateral(source: Collateral, folder: Path) -> tuple[list[Prior], dict[str, str]]:
    """A source's equatings, and the dates of those that lack their files."""
    if source.file:
        return read_collateral(source.file, file_bytes(folder, source.file)), {}
    path = folder / str(source.plan)
    loaded = load_samples(load_plan(path), path.parent)
    plan, samples = loaded.plan, loaded.samples
    program = Program(plan, samples)
    links = {f"{plan.name}: {link.label}": link for link in plan.links if link.method != "identity"}
    absent = {name: plan.date(link).isoformat() for name, link in links.items() if {*link.administrations} - {*samples}}
    return [replace(program.as_prior(link), name=name) for name, link in links.items() if name not in absent], absent
