"""Reading a program from the files that its plan names."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from equichain.arrivals.plan_loading import load_plan
from equichain.equating.samples.patterns import Sample
from equichain.equating.shrinkage.priors import Prior
from equichain.errors import DataError, PlanError, suggest
from equichain.program.checks.findings import Finding
from equichain.program.checks.screenings import Screenings
from equichain.program.plan_tables import Tables
from equichain.program.pooling import pooled_plan
from equichain.program.program import Program
from equichain.readers.administration import read_sample
from equichain.readers.small_tables import read_collateral, read_conversion, read_scale_points
from equichain.readers.source_files import file_bytes, source_files, source_spec
from equichain.schemas.cuts import check_scale
from equichain.schemas.links import Collateral
from equichain.schemas.plan import Plan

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


def load_samples(plan: Plan, folder: Path, data: Mapping[str, "DataFrame"] | None = None) -> LoadedProgram:
    """Read each administration that `data` gives or that has a file."""
    data = data or {}
    for name in data:
        if name not in plan.administrations:
            raise PlanError(f"data: there is no administration '{name}'. {suggest(str(name), plan.administrations)}")
    samples, details, refused = {}, {}, {}
    for name, administration in plan.administrations.items():
        if name in data or (administration.file and (folder / administration.file).exists()):
            spec = source_spec(plan, name)
            try:
                sources = source_files(spec, folder, {spec.file or "": b""} if name in data else {})
                samples[name], details[name] = read_sample(spec, sources, data.get(name))
            except (DataError, PlanError) as error:
                if name not in plan.arrived.administrations:
                    raise
                refused[name] = [Finding("refused", "hold", name, str(error), None, "a file that can be read")]
    screenings = Screenings(plan, details, refused)
    pooled = pooled_plan(
        plan,
        lambda name, _: name in samples and name not in screenings.held,
        lambda name, link: int(samples[name].left_in(link.kept).sum()),
    )
    return LoadedProgram(pooled, samples, screenings)


def load_tables(plan: Plan, folder: Path) -> Tables:
    """The given conversions, the reported scale and the collateral equatings."""
    conversions = {
        name: read_conversion(form.conversion, file_bytes(folder, form.conversion), form.scale)
        for name, form in plan.forms.items()
        if form.conversion
    }
    file = plan.scale.file if plan.scale else None
    points = read_scale_points(file, file_bytes(folder, file)) if file else None
    check_scale(plan, points)
    sources = [_collateral(source, folder) for source in plan.collateral]
    collateral = tuple(prior for priors, _ in sources for prior in priors)
    names = set(plan.link)
    for prior in collateral:
        if prior.name in names:
            raise PlanError(f"collateral: two equatings are called '{prior.name}'. Rename one, or list it once.")
        names.add(prior.name)
    return Tables(
        conversions, points, collateral, {name: date for _, absent in sources for name, date in absent.items()}
    )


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
