"""A plan's link, applied to its samples."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce

from equichain.equating.irt.estimators import IrtEstimator
from equichain.equating.irt.methods import IrtMethod
from equichain.equating.methods import PLAIN_METHODS, Method
from equichain.equating.methods.estimators import Estimator, estimator
from equichain.equating.methods.summarizing import Smoothing
from equichain.equating.samples.groups import Group
from equichain.equating.samples.loglinear import Loglinear
from equichain.equating.samples.moments import SampleMoments
from equichain.equating.samples.patterns import Sample
from equichain.equating.uncertainty.anchor_terms import anchor_terms
from equichain.equating.uncertainty.influences import LinkFit, followed_by
from equichain.equating.uncertainty.irt_influences import fit_irt_link
from equichain.equating.uncertainty.link_fitting import TermsOf, fit_link
from equichain.equating.uncertainty.postsmoothing import postsmoothed
from equichain.errors import EquatingError, PlanError
from equichain.program.calibrations import Calibrations, irt_estimator
from equichain.schemas.links import Link, Presmooth
from equichain.schemas.plan import Plan

GivenMoments = Mapping[str, SampleMoments] | None
"""Each administration's moments as a run stored them. Without them, they are taken from the samples."""


def fit(
    plan: Plan,
    link: Link,
    samples: Mapping[str, Sample],
    name: str | None = None,
    moments: GivenMoments = None,
    stratified: bool = True,
    terms_of: TermsOf = anchor_terms,
    calibrations: Calibrations | None = None,
) -> LinkFit:
    """The unshrunk link. It depends on the link's own keys and on `link.columns()` of its samples alone."""
    return with_influences(link, checked_legs(plan, link, samples, moments, calibrations), name, stratified, terms_of)


def checked_legs(
    plan: Plan,
    link: Link,
    samples: Mapping[str, Sample],
    moments: GivenMoments = None,
    calibrations: Calibrations | None = None,
) -> list[Estimator | IrtEstimator]:
    """The link's `legs`, each with its curve found. A link that is undefined is refused."""
    check_design(link, samples)
    with _naming(link):
        found = legs(plan, link, samples, moments, calibrations)
        for leg in found:
            _ = leg.curve
    return found


def with_influences(
    link: Link,
    estimators: Sequence[Estimator | IrtEstimator],
    name: str | None = None,
    stratified: bool = True,
    terms_of: TermsOf = anchor_terms,
) -> LinkFit:
    """The link that has these legs, with how each sampling unit moves it."""
    label = name or link.label
    with _naming(link):
        fits = [
            fit_link(label, leg, stratified, terms_of) if isinstance(leg, Estimator) else fit_irt_link(label, leg)
            for leg in estimators
        ]
    return reduce(followed_by, fits)


@contextmanager
def _naming(link: Link) -> Iterator[None]:
    """Say which link an error is about."""
    try:
        yield
    except EquatingError as error:
        raise EquatingError(f"Link {link.label} ({link.method}): {error}") from None


def legs(
    plan: Plan,
    link: Link,
    samples: Mapping[str, Sample],
    moments: GivenMoments = None,
    calibrations: Calibrations | None = None,
) -> list[Estimator | IrtEstimator]:
    """The estimators that take the new form's scores to the reference form's, in turn.

    A link that leaves items unscored equates shortened totals. Each is tied to its form's real total by a
    single-group linear link, so the conversion still runs between the scores that examinees get.
    """
    new, reference = link_groups(link, samples)

    def rescoring(group: Group, *totals: str) -> list[Estimator]:
        side = [part.sample for part in group.parts]
        if side[0].scales[totals[0]] == side[0].scales[totals[1]]:
            return []
        groups = (Group.of(side, total, kept=link.kept) for total in totals)
        return [estimator(PLAIN_METHODS["linear"], *groups, moments=moments)]

    main: Estimator | IrtEstimator
    if isinstance(link.definition, IrtMethod):
        main = irt_estimator(plan, link, (new, reference), calibrations or Calibrations(samples))
    else:
        main = _classical(plan, link, link.definition, (new, reference), moments)
    return [*rescoring(new, "total", new.columns.total), main, *rescoring(reference, new.columns.total, "total")]


def link_groups(link: Link, samples: Mapping[str, Sample]) -> tuple[Group, Group]:
    """The link's new group and its reference group, which in a single-group design are the same examinees."""
    new, reference = ([samples[name] for name in side] for side in (link.new, link.reference_administrations))
    columns, further = link.groups(), [link.own(anchor) for anchor in link.further_anchors]
    return Group.of(new, *columns[0], further), Group.of(reference or new, *columns[1], further)


def check_design(link: Link, samples: Mapping[str, Sample]) -> None:
    """Refuse a link that ignores an anchor without saying so."""
    if link.anchor or link.design:
        return
    if shared := set.intersection(*(set(samples[name].anchors) for name in link.administrations)):
        raise PlanError(
            f"Link {link.label}: its files share anchor '{min(shared)}', which it would ignore. Name the anchor "
            'with a method such as tucker, or say design = "random-groups" if the groups were drawn at random.'
        )


def _classical(plan: Plan, link: Link, method: Method, groups: tuple[Group, Group], moments: GivenMoments) -> Estimator:
    if link.single_group and isinstance(link.presmooth, Presmooth) and link.presmooth.cross:
        samples, totals = [part.sample for part in groups[0].parts], [group.columns.total for group in groups]
        groups = Group.of(samples, totals[0], totals[1], link.kept), Group.of(samples, totals[1], totals[0], link.kept)
    smoothing, reference_smoothing = _smoothing(link)
    unsmoothed = estimator(
        method,
        *groups,
        internal=bool(link.anchor and plan.anchors[link.anchor].internal),
        weight=link.weight,
        smoothing=smoothing,
        reference_smoothing=reference_smoothing,
        bandwidth=link.bandwidth,
        kernel=link.kernel,
        reliabilities=link.anchor_reliability or (),
        moments=moments,
    )
    return postsmoothed(unsmoothed, link.postsmooth) if link.postsmooth else unsmoothed


def _smoothing(link: Link) -> tuple[Smoothing, Smoothing]:
    """The new group's model and the reference group's. Where all took both forms, each is the other's second score."""
    if not isinstance(given := link.presmooth, Presmooth):
        return given, given
    degrees = given.degree, given.reference_degree or given.degree
    seconds = degrees[::-1] if link.both_forms else (given.anchor_degree or given.degree,) * 2
    new, reference = (
        Loglinear(own, given.cross or 1, second, given.impossible == "empty")
        for own, second in zip(degrees, seconds, strict=True)
    )
    return new, reference
