"""Every check on one form."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from equichain.equating.scales import Array
from equichain.program.calibrations import irt_estimator
from equichain.program.checks import assumptions, link_checks, totals
from equichain.program.checks.anchor_assembly import assembly_findings
from equichain.program.checks.anchors import AnchorStatistics, anchor_findings, anchor_statistics
from equichain.program.checks.details import AdministrationDetails
from equichain.program.checks.displaced_items import displacement_findings, displacements
from equichain.program.checks.findings import Finding, gravest_first
from equichain.program.checks.item_drift import DeltaPlot, delta_plot, drift_findings
from equichain.program.checks.item_fit import ItemFit, item_fit, misfit_findings, weight_findings, written_names
from equichain.program.checks.reported_scores import scale_findings
from equichain.program.checks.scope import checked_administrations, history, introduced_administrations
from equichain.program.checks.shrunk_reference import shrunk_reference_findings
from equichain.program.checks.subgroups import SubgroupDifference, subgroup_differences, subgroup_findings
from equichain.program.checks.trend import trend_findings
from equichain.program.checks.wrong_keys import item_findings
from equichain.program.fitting import link_groups
from equichain.program.program import Program
from equichain.schemas.calibrations import calibration_specs
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan


@dataclass(frozen=True, eq=False)
class LinkChecks:
    """What the report draws for one link."""

    link: str
    anchor: AnchorStatistics | None
    delta_plot: DeltaPlot | None
    subgroups: tuple[SubgroupDifference, ...]
    item_fit: tuple[ItemFit, ...] | None = field(default=None, kw_only=True)
    """The new group's and the reference group's. This and the fields below are None for a classical link."""
    common_items: tuple[str, ...] | None = field(default=None, kw_only=True)
    """As the user names them. The next three are their `Displacements`."""
    displacement: Array | None = field(default=None, kw_only=True)
    displacement_se: Array | None = field(default=None, kw_only=True)
    drifting: Array | None = field(default=None, kw_only=True)
    displacement_limit: float | None = field(default=None, kw_only=True)

    @property
    def drifting_items(self) -> list[str]:
        """Those that an IRT link finds displaced."""
        return [
            name for at, name in enumerate(self.common_items or ()) if self.drifting is not None and self.drifting[at]
        ]


@dataclass(frozen=True, eq=False)
class FormChecks:
    """`findings` come gravest first. `reliability` is alpha for each linked administration with item data."""

    findings: tuple[Finding, ...]
    links: tuple[LinkChecks, ...]
    reliability: Mapping[str, float]


def form_checks(program: Program, form: str, details: Mapping[str, AdministrationDetails]) -> FormChecks:
    """Reads only `checked_administrations` from `details`, and does without earlier ones that are absent."""
    plan, own = program.plan, program.plan.links_of[form]
    findings = [*assumptions.unconfirmed_findings(plan, form), *_repeats(plan, form, details)]
    for name in introduced_administrations(plan, form):
        findings += _administration_findings(plan, name, details)
    checked = [_link_checks(program, link, details) for link in own]
    findings += [finding for _, found in checked for finding in found]
    findings += link_checks.route_findings(program, form)
    findings += trend_findings(program, form)
    if any(link.shrink for link in own):
        findings += link_checks.prior_findings(program.estimate(form), plan.checks)
    findings += scale_findings(program, form)
    alphas = {name: details[name].summary["reliability"] for link in own for name in link.administrations}
    return FormChecks(
        gravest_first(findings),
        tuple(link for link, _ in checked),
        {name: alpha for name, alpha in alphas.items() if alpha is not None},
    )


def _administration_findings(plan: Plan, name: str, details: Mapping[str, AdministrationDetails]) -> Iterator[Finding]:
    form, earlier = plan.administrations[name].form, [other for other in history(plan, name) if other in details]
    alike = [other for other in earlier if plan.administrations[other].form == form] or earlier
    yield from totals.file_findings(name, form, details[name])
    yield from totals.pile_findings(name, details[name], plan.checks)
    yield from totals.history_findings(name, details[name], [details[other] for other in alike], plan.checks)
    yield from item_findings(name, details[name], plan.checks)


def _repeats(plan: Plan, form: str, details: Mapping[str, AdministrationDetails]) -> Iterator[Finding]:
    compared = [name for name in checked_administrations(plan, form) if name in details]
    for name in introduced_administrations(plan, form):
        compared = [other for other in compared if other != name]
        for other in compared:
            if totals.same_data(details[name], details[other], plan.checks):
                yield totals.same_data_finding(name, other)


def _link_checks(
    program: Program, link: Link, details: Mapping[str, AdministrationDetails]
) -> tuple[LinkChecks, list[Finding]]:
    limits, sides = program.plan.checks, [details[name] for name in link.administrations]
    subgroups, findings = subgroup_differences(program, link, [side.summary["subgroups"] for side in sides])
    findings += subgroup_findings(link.label, subgroups, limits)
    # With no priors, "pointwise" leaves the link as it is.
    shrunk = bool(program.priors(link) if link.shrink == "pointwise" else link.shrink)
    findings += link_checks.size_findings(link, program.fit(link.label), limits, shrunk)
    findings += shrunk_reference_findings(program, link)
    findings += assumptions.design_findings(program.plan, link)
    findings += assumptions.collateral_findings(program.plan, link, program.tables)
    for name, side in zip(link.administrations, sides, strict=True):
        findings += totals.exclusion_findings(link.label, name, side.summary["link_excluded"].get(link.kept, {}))
    checks, of_items = _irt_checks(program, link, details)
    findings += of_items
    statistics = plot = None
    if link.anchor:
        statistics = anchor_statistics(link.anchors, *link_groups(link, program.samples))
        findings += anchor_findings(link.label, statistics, limits)
        findings += assembly_findings(link, sides, limits)
        if plot := delta_plot(link.own(link.anchor), sides[: len(link.new)], sides[len(link.new) :], limits):
            findings += drift_findings(link.label, link.anchor, plot, limits, checks.drifting_items)
    return replace(checks, anchor=statistics, delta_plot=plot, subgroups=tuple(subgroups)), findings


def _irt_checks(
    program: Program, link: Link, details: Mapping[str, AdministrationDetails]
) -> tuple[LinkChecks, list[Finding]]:
    """The fit of each group's items and the drift of the common ones. A classical link has neither."""
    limits, fit, checks = program.plan.checks, program.fit(link.label), LinkChecks(link.label, None, None, ())
    if not (fit.irt and (specs := calibration_specs(program.plan, link))):
        return checks, []
    estimator = irt_estimator(program.plan, link, link_groups(link, program.samples), program.calibrations)
    groups = estimator.new, estimator.reference
    names = [written_names(details[side[0]], link.item_scores) for side in (link.new, link.reference)]
    fits = tuple(item_fit(group, own, limits) for group, own in zip(groups, names, strict=True))
    common = tuple(names[0][name] for name in fit.irt.common)
    found = displacements(fit.irt, estimator, limits)
    findings = list(displacement_findings(link, common, found, limits))
    own_links = program.plan.links_of[program.plan.new_form(link)]
    earlier = {spec for other in own_links[: own_links.index(link)] for spec in calibration_specs(program.plan, other)}
    for spec, own in zip(specs, fits, strict=True):
        if spec not in earlier:  # Links that share a calibration need one finding about it.
            findings += misfit_findings(link, own, min(fit.new.n, fit.reference.n), limits)
    findings += [one for group, own in zip(groups, names, strict=True) for one in weight_findings(link, group, own)]
    checks = replace(checks, item_fit=fits, common_items=common, displacement_limit=limits.displacement)
    return replace(checks, displacement=found.values, displacement_se=found.se, drifting=found.flagged), findings
