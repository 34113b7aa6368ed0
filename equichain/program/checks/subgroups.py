"""Whether a link comes out the same in each declared subgroup."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from equichain.equating.flags import Flag
from equichain.equating.irt import calibration_limits
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.equating.uncertainty.chain_errors import ChainErrors
from equichain.equating.uncertainty.influences import LinkFit
from equichain.errors import EquatingError
from equichain.program import fitting
from equichain.program.checks.findings import Finding
from equichain.program.checks.noise import NOISE, critical, graded
from equichain.program.program import Program
from equichain.schemas.limits import Limits
from equichain.schemas.links import Link
from equichain.schemas.source_spec import subgroup_column

FEWEST_EXAMINEES = 20


@dataclass(frozen=True, eq=False)
class SubgroupDifference:
    """A subgroup's unshrunk link minus everyone's, in raw points of the reference form.

    A part's difference from its whole has the part's variance less the whole's; `se` is that approximation.
    `rmsd` is the root mean square difference over the new group, and `noise` is what `se` alone would give.
    """

    column: str
    label: str
    new_n: int
    reference_n: int
    raw: Array
    difference: Array
    se: Array
    rmsd: float
    noise: float


def subgroup_differences(
    program: Program, link: Link, declared: Sequence[Mapping[str, list[str]]]
) -> tuple[list[SubgroupDifference], list[Finding]]:
    """The differences, and a note for each subgroup that cannot be equated. `declared` is by administration."""
    differences, notes = [], []
    for column, labels in sorted(declared[0].items()):
        if any(other.get(column) != labels for other in declared):
            continue
        for code, label in enumerate(labels, 1):
            whole = {name: program.samples[name] for name in link.administrations}
            samples = {name: one.where(one.patterns[subgroup_column(column)] == code) for name, one in whole.items()}
            if fit := _fit(program, link, samples):
                differences.append(_difference(program, link, column, label, fit, samples))
            else:
                notes.append(_not_equated(link, f"{column} = {label}"))
    return differences, notes


def subgroup_findings(link: str, differences: Sequence[SubgroupDifference], limits: Limits) -> Iterator[Finding]:
    limit = f"at most {limits.subgroup_difference:g}"
    for one in differences:
        past = one.rmsd > limits.subgroup_difference
        real = one.rmsd > critical(limits.confidence, 2 * len(differences)) * one.noise
        advice = "" if not past else " The forms may not measure the same thing in it." if real else NOISE
        message = (
            f"Equated in subgroup {one.column} = {one.label} alone, scores move by {one.rmsd:.2f} raw points "
            f"(limit: {limit}).{advice}"
        )
        yield Finding("subgroup difference", graded(False, past and real), link, message, one.rmsd, limit)


def _not_equated(link: Link, subgroup: str) -> Finding:
    if "anchor_reliability" in link.definition.options and not link.anchor_reliability:
        message = (
            f"Subgroup {subgroup} is not equated, since the anchor's alpha is known only for whole groups. "
            "To check subgroups, give the link an anchor_reliability."
        )
        return Finding("subgroup difference", "note", link.label, message, None, "")
    limit, reason = f"at least {FEWEST_EXAMINEES} in each administration", "is too small or too uniform to equate"
    if link.model:
        limit += f", and {calibration_limits.FEWEST_EXAMINEES[link.model]} in each group"
        reason = f"is too small for the {link.model} model, or its responses cannot be calibrated"
    message = f"Subgroup {subgroup} {reason} (limit: {limit})."
    return Finding("subgroup difference", "note", link.label, message, None, limit)


def _fit(program: Program, link: Link, samples: Mapping[str, Sample]) -> LinkFit | None:
    sizes = [sample.left_in(link.kept).sum() for sample in samples.values()]
    try:
        return fitting.fit(program.plan, link, samples) if min(sizes) >= FEWEST_EXAMINEES else None
    except EquatingError:
        return None


def _difference(
    program: Program, link: Link, column: str, label: str, fit: LinkFit, samples: Mapping[str, Sample]
) -> SubgroupDifference:
    whole, own = program.fit(link.label), ChainErrors(samples, lambda _: fit, program.estimate)
    excess = own.variance(fit.function, "reported") - program.errors.variance(whole.function, "reported")
    known = (fit.flags | whole.flags) & Flag.NO_ERROR == 0
    gap, se = fit.curve.table - whole.curve.table, np.sqrt(np.maximum(excess, 0))
    weights = whole.new.frequencies * known if whole.new.frequencies[known].any() else whole.new.frequencies
    rmsd, noise = (float(np.sqrt(np.average(values**2, weights=weights))) for values in (gap, se))
    raw, sizes = fit.curve.scale.points, (fit.new.n, fit.reference.n)
    return SubgroupDifference(column, label, *sizes, raw, gap, np.where(known, se, np.nan), rmsd, noise)
