"""Rehearsing a planned administration: the plan itself, run on stand-in examinees."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from equichain.equating.conversions import Conversion
from equichain.equating.samples import Array, Sample
from equichain.errors import EquatingError, PlanError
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
    ready = [name for name in plan.order if name not in waiting(plan, program.samples)]
    _check(program, form, ready)
    copies = [f"{form} (rehearsal {number})" for number in range(1, reps + 1)]
    samples = {
        f"{new} for {copy}": _stand_in(program, [link for link in links if link.new == new], copy, n, random)
        for copy in copies
        for new in dict.fromkeys(link.new for link in links)
    }
    rehearsal = Program(
        _with_copies(plan, form, copies, ready),
        ChainMap(samples, dict(program.samples)),
        program.tables,
        {link.label: program.fit(link.label) for name in ready for link in plan.links_of[name]},
        {name: program.estimate(name) for name in ready},
    )
    for copy in copies:
        try:
            yield rehearsal.conversion(copy)
        except EquatingError:
            continue
        rehearsal.ledger.forget(copy)


def _check(program: Program, form: str, ready: Sequence[str]) -> None:
    plan = program.plan
    if not plan.links_of[form]:
        raise PlanError(f"Form {form} has no link of its own, so it has no equating error to forecast.")
    for link in plan.links_of[form]:
        missing = [name for name in link.administrations[1:] if name not in program.samples]
        if missing or plan.reference_form(link) not in ready:
            raise PlanError(
                f"Link {link.label}: its reference, form {plan.reference_form(link)}, is still waiting for data. "
                "A forecast draws on the reference group, so forecast the earlier form, or link to one that has data."
            )
        if link.single_group and link.new not in program.samples:
            raise PlanError(f"Link {link.label} is single-group, so no group can stand in for it. Add pilot data.")


def _with_copies(plan: Plan, form: str, copies: Sequence[str], ready: Sequence[str]) -> Plan:
    """The forms that can be converted, and the copies, all of one date so that none is a prior of another."""
    own = plan.links_of[form]
    date, kept = max(map(plan.date, own)), [link for name in ready for link in plan.links_of[name]]
    absent = {name for link in plan.links if link not in kept for name in (link.label, link.new)}
    absent -= {link.new for link in kept}

    def copied(link: Link, copy: str) -> Link:
        priors = link.priors and tuple(name for name in link.priors if name not in absent)
        return link.model_copy(
            update={"new": f"{link.new} for {copy}", "name": f"{link.label} for {copy}", "priors": priors}
        )

    administrations = {name: each for name, each in plan.administrations.items() if each.form in ready} | {
        f"{link.new} for {copy}": plan.administrations[link.new].model_copy(update={"form": copy, "date": date})
        for link in own
        for copy in copies
    }
    changes: dict[str, Any] = {
        "forms": {name: plan.forms[name] for name in ready} | dict.fromkeys(copies, plan.forms[form]),
        "administrations": administrations,
        "links": (*kept, *(_plain(copied(link, copy)) for copy in copies for link in own)),
    }
    return Plan.model_construct(**{name: getattr(plan, name) for name in Plan.model_fields} | changes)


def _plain(link: Link) -> Link:
    """A stand-in has none of the columns that dropping items or examinees needs."""
    return link.model_copy(update={"exclude": (), "unscored": ()})


def _stand_in(program: Program, links: Sequence[Link], copy: str, n: int, random: np.random.Generator) -> Sample:
    """Examinees like the reference group's, on a form like the reference form, unless it has many of its own.

    With several links, each anchor score comes from its own reference group, at the same percentile rank.
    """
    plan, own = program.plan, program.samples.get(links[0].new)
    ranks, scale = random.random(n), plan.forms[plan.new_form(links[0])].scale
    scales, scores = {"total": scale}, dict[str, Array]()
    drawn: dict[str, Mapping[str, Array]] = {}
    for link in links:
        pooled = max((program.samples[name] for name in link.administrations[1:]), key=lambda s: s.n, default=None)
        source = own if own and (own.n >= OWN_EXAMINEES or not pooled) else pooled
        assert source
        rows = drawn.setdefault(source.name, _at_ranks(source, ranks, random))
        scores.setdefault(
            "total", scale.min + (rows["total"] - source.scales["total"].min) * scale.span / source.scales["total"].span
        )
        for column in _plain(link).columns()[1:]:
            scales[column], scores[column] = source.scales[column], rows[column]
    return Sample.tally(f"{links[0].new} for {copy}", scales, scores)


def _at_ranks(sample: Sample, ranks: Array, random: np.random.Generator) -> dict[str, Array]:
    """The scores of the examinees at these percentile ranks of the total, with ties in random order."""
    order = np.argsort(sample.patterns["total"] + random.random(len(sample.counts)))
    rows = order[sample.counts[order].cumsum().searchsorted(ranks * sample.n, side="right")]
    return {column: sample.scores(column)[rows] for column in sample.scales}
