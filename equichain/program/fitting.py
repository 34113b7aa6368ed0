"""A plan's link, applied to its samples."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from equichain.equating.methods import PLAIN_METHODS
from equichain.equating.methods.estimators import Estimator, Smoothing, estimator
from equichain.equating.samples.groups import Group
from equichain.equating.samples.moments import SampleMoments
from equichain.equating.samples.patterns import Sample
from equichain.equating.uncertainty.influences import LinkFit, fit_link
from equichain.errors import EquatingError, PlanError
from equichain.schemas.links import Link, Presmooth
from equichain.schemas.plan import Plan

Stored = Mapping[str, SampleMoments] | None
"""Each administration's moments as a run stored them. Without them, they are taken from the samples."""


def fit(
    plan: Plan, link: Link, samples: Mapping[str, Sample], name: str | None = None, moments: Stored = None
) -> LinkFit:
    """The unshrunk link. It depends on the link's own keys and on `link.columns()` of its samples alone."""
    check_design(link, samples)
    with _naming(link):
        return fit_link(name or link.label, legs(plan, link, samples, moments))


def legs(plan: Plan, link: Link, samples: Mapping[str, Sample], moments: Stored = None) -> list[Estimator]:
    """The estimators that take the new form's scores to the reference form's, in turn.

    A link that leaves items unscored equates shortened totals. Each is tied to its form's real total by a
    single-group linear link, so the conversion still runs between the scores that examinees get.
    """
    new = [samples[link.new]]
    reference = [samples[name] for name in link.administrations[1:]] or new
    new_columns, reference_columns, _ = link.groups()

    def rescoring(side: list[Sample], *totals: str) -> list[Estimator]:
        if side[0].scales[totals[0]] == side[0].scales[totals[1]]:
            return []
        groups = (Group.of(side, total, kept=link.kept) for total in totals)
        return [estimator(PLAIN_METHODS["linear"], *groups, moments=moments)]

    with _naming(link):
        main = estimator(
            link.definition,
            Group.of(new, *new_columns),
            Group.of(reference, *reference_columns),
            internal=bool(link.anchor and plan.anchors[link.anchor].internal),
            weight=link.weight,
            smoothing=_smoothing(link),
            bandwidth=link.bandwidth,
            moments=moments,
        )
        return [*rescoring(new, "total", new_columns.total), main, *rescoring(reference, new_columns.total, "total")]


def check_design(link: Link, samples: Mapping[str, Sample]) -> None:
    """Refuse a link that ignores an anchor without saying so."""
    if link.anchor or link.design:
        return
    if shared := set.intersection(*(set(samples[name].anchors) for name in link.administrations)):
        raise PlanError(
            f"Link {link.label}: its files share anchor '{min(shared)}', which it would ignore. Name the anchor "
            'with a method such as tucker, or say design = "random-groups" if the groups were drawn at random.'
        )


def _smoothing(link: Link) -> Smoothing:
    given = link.presmooth
    return (given.degree, given.cross or 1) if isinstance(given, Presmooth) else given


@contextmanager
def _naming(link: Link) -> Iterator[None]:
    try:
        yield
    except EquatingError as error:
        prefix = f"Link {link.label} ({link.method}): "
        raise EquatingError(prefix + str(error).removeprefix(prefix)) from None
