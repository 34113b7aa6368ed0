"""Rehearsing a planned administration: the plan itself, run on stand-in examinees."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from equichain.equating.chain.conversions import Conversion
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array, ScoreScale
from equichain.errors import EquatingError, PlanError
from equichain.planning.expected_drift import expected_terms
from equichain.planning.replicates import require_simple_samples
from equichain.program import fitting
from equichain.program.needs import waiting
from equichain.program.program import Program
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan

OWN_EXAMINEES = 200  # an administration that has taken place stands in for itself, if it had this many


def rehearse(program: Program, form: str, n: int, reps: int, random: np.random.Generator) -> Iterator[Conversion]:
    """The form's conversion from each of `reps` new groups of `n`, but for those in which a link is undefined.

    Each replicate is a copy of the form in one plan, so the forms before it are computed only once.
    """
    plan, links = program.plan, program.plan.links_of[form]
    waits = waiting(plan, lambda name, _: name in program.samples)
    ready = [name for name in plan.order if name not in waits]
    _check(program, form, ready)
    copies = [f"{form} (rehearsal {number})" for number in range(1, reps + 1)]
    samples = {
        f"{new[0]} for {copy}": _stand_in(program, [link for link in links if link.new == new], copy, n, random)
        for copy in copies
        for new in dict.fromkeys(link.new for link in links)
    }
    for name in {name for link in links for name in link.reference_administrations}:
        samples[name] = _for_copies(program.samples[name], links, copies)
    fits = {link.label: program.fit(link.label) for name in ready for link in plan.links_of[name]}
    terms = [(link, terms_of) for link in links if (terms_of := expected_terms(program, link))]
    rehearsal = Program(
        _with_copies(plan, form, copies, ready),
        ChainMap(samples, dict(program.samples)),
        program.tables,
        fits,
        {name: program.estimate(name) for name in ready},
    )
    for copy in copies:
        try:
            for planned, terms_of in terms:
                link = rehearsal.plan.link[_copy(planned, copy).label]
                fits[link.label] = fitting.fit(rehearsal.plan, link, rehearsal.samples, terms_of=terms_of)
            yield rehearsal.conversion(copy)
        except EquatingError:
            continue
        rehearsal.errors.forget(copy)


def _check(program: Program, form: str, ready: Sequence[str]) -> None:
    plan = program.plan
    if awaited := plan.forms[form].waits_for:
        raise PlanError(f"Form {form} has no link to forecast yet. It is waiting for {awaited}.")
    if not plan.links_of[form]:
        raise PlanError(f"Form {form} has no link of its own, so it has no equating error to forecast.")
    for link in plan.links_of[form]:
        require_simple_samples(program, link, "forecast")
        if link.counterbalanced:
            raise PlanError(f"Link {link.label} is counterbalanced, and a forecast draws only one new group.")
        if "anchor_reliability" in link.definition.options and not link.anchor_reliability:
            raise PlanError(
                f"Link {link.label} takes its anchor's reliability from item scores, and a forecast draws none. "
                "Forecast a copy of the plan in which that link has, for example, anchor_reliability = [0.7, 0.7]."
            )
        if link.model:
            raise PlanError(
                f"Link {link.label} is by {link.method}, and a forecast draws only totals and anchor scores. For a "
                'guide, forecast a copy of the plan in which that link has method = "chained-linear" and no model.'
            )
        missing = [name for name in link.reference_administrations if name not in program.samples]
        if missing or plan.reference_form(link) not in ready:
            raise PlanError(
                f"Link {link.label}: its reference, form {plan.reference_form(link)}, is still waiting for data. "
                "A forecast draws on the reference group, so forecast the earlier form, or link to one that has data."
            )
        if link.single_group and link.new[0] not in program.samples:
            raise PlanError(f"Link {link.label} is single-group, so no group can stand in for it. Add pilot data.")


def _with_copies(plan: Plan, form: str, copies: Sequence[str], ready: Sequence[str]) -> Plan:
    """The forms that can be converted, and the copies, all of one date so that none is a prior of another."""
    own = plan.links_of[form]
    date, kept = max(map(plan.date, own)), [link for name in ready for link in plan.links_of[name]]
    absent = {name for link in plan.links if link not in kept for name in (link.label, *link.new)}
    absent -= {name for link in kept for name in link.new}

    def copied(link: Link, copy: str) -> Link:
        priors = link.priors and tuple(name for name in link.priors if name not in absent)
        return _copy(link, copy).model_copy(update={"priors": priors})

    administrations = {name: each for name, each in plan.administrations.items() if each.form in ready} | {
        f"{link.new[0]} for {copy}": plan.administrations[link.new[0]].model_copy(update={"form": copy, "date": date})
        for link in own
        for copy in copies
    }
    changes: dict[str, Any] = {
        "forms": {name: plan.forms[name] for name in ready} | dict.fromkeys(copies, plan.forms[form]),
        "administrations": administrations,
        "links": (*kept, *(copied(link, copy) for copy in copies for link in own)),
    }
    return Plan.model_construct(**{name: getattr(plan, name) for name in Plan.model_fields} | changes)


def _copy(link: Link, copy: str) -> Link:
    """The link, for a copy of its new form."""
    return link.model_copy(update={"new": (f"{link.new[0]} for {copy}",), "name": f"{link.label} for {copy}"})


def _for_copies(sample: Sample, links: Sequence[Link], copies: Sequence[str]) -> Sample:
    """A reference sample in which a link's own columns, for its `exclude` and `unscored`, serve its copies too."""
    columns = {name: name for name in sample.scales}
    for link in (link for link in links if sample.name in link.administrations):
        for copy in copies:
            columns |= dict(zip(_copy(link, copy).columns(), link.columns(), strict=True))
    scales = {name: sample.scales[column] for name, column in columns.items()}
    return replace(sample, scales=scales, patterns={name: sample.patterns[column] for name, column in columns.items()})


def _stand_in(program: Program, links: Sequence[Link], copy: str, n: int, random: np.random.Generator) -> Sample:
    """Examinees like the reference group's, on a form like the reference form, unless it has many of its own.

    They are drawn from those whom the link leaves in. With several links, each anchor score comes from its own
    reference group, at the same percentile rank.
    """
    plan, own = program.plan, _largest(program, links[0].new)
    ranks, scale = random.random(n), plan.forms[plan.new_form(links[0])].scale
    scales, scores = dict[str, ScoreScale](), dict[str, Array]()
    drawn: dict[tuple[str, str | None], Mapping[str, Array]] = {}
    for link in links:
        pooled = _largest(program, link.reference_administrations)
        source = own if own and (own.n >= OWN_EXAMINEES or not pooled) else pooled
        assert source
        left_in = source.where(source.patterns[link.kept] == 1) if link.kept else source
        rows, whole = (
            drawn.setdefault((source.name, link.kept), _at_ranks(left_in, ranks, random)),
            source.scales["total"],
        )
        for name, column in zip(_copy(link, copy).columns(), link.columns(), strict=True):
            was = now = source.scales[column]
            if column in ("total", link.own("total")):
                now = replace(scale, min=scale.min + was.min - whole.min, max=scale.max + was.max - whole.max)
            scales.setdefault(name, now)
            scores.setdefault(name, now.min + (rows[column] - was.min) * now.span / was.span)
    return Sample.tally(f"{links[0].new[0]} for {copy}", scales, scores)


def _largest(program: Program, names: Sequence[str]) -> Sample | None:
    return max((program.samples[name] for name in names if name in program.samples), key=lambda s: s.n, default=None)


def _at_ranks(sample: Sample, ranks: Array, random: np.random.Generator) -> dict[str, Array]:
    """The scores of the examinees at these percentile ranks of the total, with ties in random order."""
    order = np.argsort(sample.patterns["total"] + random.random(len(sample.counts)))
    rows = order[sample.counts[order].cumsum().searchsorted(ranks * sample.n, side="right")]
    return {column: sample.scores(column)[rows] for column in sample.scales}
