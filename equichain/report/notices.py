"""The list at the top of the report, of what needs a decision or a review."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from equichain.publishing.release_record import needing_a_person
from equichain.report.consequences import change_in_words, cuts_in_words
from equichain.report.offers import Offer, override_offer
from equichain.report.plan_check import PlanCheck
from equichain.report.sections import Section
from equichain.report.trends import Trend
from equichain.report.words import counted, day, listed, moment
from equichain.storage.history import History

TOLD_SINGLY = 3
"""Of each kind of held form, so many get a notice of their own. The others share one."""


@dataclass(frozen=True)
class Notice:
    """`kind` is `held`, `draft`, `warning`, `kept` or `waiting`. `forms` are those to link to."""

    kind: str
    text: str
    forms: Sequence[str] = ()
    offer: Offer | None = None


def program_notices(
    history: History, check: PlanCheck, sections: Sequence[Section], trends: Sequence[Trend]
) -> list[Notice]:
    """The gravest first."""
    outside = [
        Notice("warning", f"{trend.what} is outside its control limits in {trend.administrations[-1]}.")
        for trend in trends
        if trend.control.outside[-1]
    ]
    found = [*_unplaced(check), *form_notices(history, check, sections)]
    return [*found, *_failed_run(history, check), *outside, *_waiting(history)]


def held_administrations(history: History, check: PlanCheck) -> Mapping[str, Sequence[str]]:
    return check.state.held_administrations.reasons if check.state else history.snapshot.held


def form_notices(
    history: History, check: PlanCheck, sections: Sequence[Section], only: str | None = None
) -> list[Notice]:
    """About these sections, and the administrations of `only` one form or of all.

    A published form's warnings were seen at signing.
    """
    current = [each for each in sections if not each.replacement]
    found = [*_administrations(history, check, only), *_held(current)]
    unsigned = [each.version for each in sections if not each.version.publication]
    if outdated := [version.form for version in unsigned if version.state == "outdated"]:
        found.append(Notice("warning", f"{counted(len(outdated), 'draft')} must be redone by a new run:", outdated))
    if drafts := [each.form for each in current if each.choices.sign]:
        found.append(Notice("draft", f"{counted(len(drafts), 'conversion')} to review and sign:", drafts))
    warned = {version.form: [each for each in version.findings if each.level == "warning"] for version in unsigned}
    if checks := [each.check for own in warned.values() for each in own]:
        text = f"{counted(len(checks), 'warning')} ({listed(list(dict.fromkeys(checks)), 3)}) to read first:"
        found.append(Notice("warning", text, [form for form, own in warned.items() if own]))
    for each in current:
        for name, step in list(each.against_bank.items())[-1:]:
            if not step.holds and any(finding.level == "warning" for finding in step.findings):
                found.append(Notice("warning", f"The check of {name} against the item bank warns. See", [each.form]))
    if moving := [each.form for each in current if each.change and not each.holds]:
        found.append(Notice("warning", "Superseding the form on which a cut is stated would move raw cuts on:", moving))
    if recut := [each.form for each in current if each.changed_cuts]:
        found.append(Notice("warning", "A cut has changed since signing, and no signature covers it on:", recut))
    found += [Notice("warning", " ".join(each.removal), [each.form]) for each in current if each.removal]
    decisions: dict[tuple[str, str], list[str]] = {}
    for each in current:
        for kept in each.kept:
            decisions.setdefault((kept.by, kept.reason), []).append(each.form)
    return found + [
        Notice("kept", f"{by} kept these as signed (“{why}”):", forms) for (by, why), forms in decisions.items()
    ]


def _administrations(history: History, check: PlanCheck, only: str | None) -> Iterator[Notice]:
    """Those that are held, and those whose scores were due and not released, or are outdated. The latest first."""
    plan = check.state.plan if check.state else history.inputs.plan
    given = set(plan.administrations_of.get(only, ()) if only else plan.administrations)
    for name, reasons in reversed(list(held_administrations(history, check).items())):
        if not only or name in given:
            text = f"{name} gets no scores until a person decides. {' '.join(reasons[:3])}"
            yield Notice("held", text, (), override_offer(check, name))
    by_reason: dict[str, list[str]] = {}
    for name, release in reversed(list(needing_a_person(check.state).items())) if check.state else ():
        if name in given:
            by_reason.setdefault(release.why.replace("`", ""), []).append(name)
    for why, names in by_reason.items():
        yield Notice("held", f"The scores of {listed(names, 3)} need a person. {why}")


def _unplaced(check: PlanCheck) -> Iterator[Notice]:
    """Such a file's name could be anyone's, so it stays out of the page."""
    if check.state and (count := check.state.unplaced):
        text = f"{counted(count, 'file')} arrived, and could not be placed."
        yield Notice("held", text, (), Offer("To see why", check.command("status")))


def _failed_run(history: History, check: PlanCheck) -> Iterator[Notice]:
    """A run can fail after its drafts are stored, as in releasing scores. Any other failure has the page's banner."""
    if check.state and history.entry and history.entry.action == "fail":
        text = f"The last run failed, on {moment(history.entry.at)}. The results here agree with the plan and files."
        yield Notice("warning", text, (), Offer("To see whether its cause remains", check.command("status")))


def _held(sections: Sequence[Section]) -> Iterator[Notice]:
    """The oldest first, since later forms rest on them."""
    signed = [each for each in sections[::-1] if each.holds and each.version.publication]
    for each in signed[:TOLD_SINGLY]:
        effect = (
            f"If it is superseded, {change_in_words(each.change)}." if each.change else "A run will show the effect."
        )
        yield Notice(
            "held", f"Form {each.form} is signed and in force, but its past has changed. {effect} See", [each.form]
        )
    if rest := [each.form for each in signed[TOLD_SINGLY:]]:
        yield Notice("held", "These are signed and in force too, and their past has changed:", rest)
    unsigned = [each for each in sections[::-1] if not each.version.publication and each.version.state != "outdated"]
    found = [each for each in unsigned if each.version.record.holds]
    for each in found[:TOLD_SINGLY]:
        checks = listed(list(dict.fromkeys(one.check for one in each.version.findings if one.level == "hold")), 3)
        text = f"Form {each.form} is an unsigned draft, held by a finding ({checks})."
        yield Notice("held", f"{text} {cuts_in_words(each.version.decisions)} See", [each.form])
    if rest := [each.form for each in found[TOLD_SINGLY:]]:
        yield Notice("held", "These unsigned drafts are held by findings too:", rest)
    if blocked := [each for each in unsigned if (each.holds or each.choices.blocked_by) and each not in found]:
        causes = list(dict.fromkeys(each.choices.blocked_by[0] for each in blocked if each.choices.blocked_by))
        cause = f"held form {listed(causes, 3)}" if causes else "a held form"
        yield Notice(
            "held",
            f"Blocked by {cause}, {counted(len(blocked), 'unsigned draft')} must wait:",
            [each.form for each in blocked],
        )


def _waiting(history: History) -> Iterator[Notice]:
    plan, waiting = history.inputs.plan, history.snapshot.waiting
    awaited = dict.fromkeys(name for names in waiting.values() for name in names)
    if missing := [name for name in awaited if name in plan.administrations]:
        dated = [f"{name} ({day(plan.administrations[name].date)})" for name in missing]
        forms = [form for form, names in waiting.items() if not set(names).isdisjoint(missing)]
        yield Notice("waiting", f"No data yet from {listed(dated, 2)}, for:", forms)
    for reason in (name for name in awaited if name not in plan.administrations):
        yield Notice("waiting", f"Waiting for {reason}:", [form for form in waiting if reason in waiting[form]])


def verdict(check: PlanCheck, notices: Sequence[Notice], alone: bool) -> str:
    """The answer to whether anything needs a decision: in the program or, if `alone`, about one form."""
    kinds = {notice.kind for notice in notices}
    if check.failure or check.behind:
        return "Not known until a run has succeeded." if check.failure else "Not known until the next run."
    if "held" in kinds:
        return "Yes. Something is held for a person."
    if "draft" in kinds:
        return "Yes: sign-off. No check blocks it."
    if "warning" in kinds:
        return "No, but something needs a look."
    return "No. It is signed." if alone else "No. Every conversion is signed."
