"""The list at the top of the report, of what needs a decision or a review."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from equichain.report.sections import Section
from equichain.report.trends import Trend
from equichain.report.words import counted, day, listed
from equichain.storage.history import History


@dataclass(frozen=True)
class Notice:
    """`kind` is `held`, `draft`, `warning` or `waiting`. `forms` are those to link to."""

    kind: str
    text: str
    forms: Sequence[str] = ()


def notices(history: History, sections: Sequence[Section], trends: Sequence[Trend], checked: bool) -> list[Notice]:
    """The gravest first. Warnings about a published form were seen when it was signed."""
    found = [*_held(history)]
    unsigned = [section.version for section in sections if not section.version.publication]
    if outdated := [version.form for version in unsigned if version.state == "outdated"]:
        found.append(Notice("warning", f"{counted(len(outdated), 'draft')} must be redone by a new run:", outdated))
    if checked and (drafts := [version.form for version in unsigned if version.state == "draft"]):
        found.append(Notice("draft", f"{counted(len(drafts), 'conversion')} to review and sign:", drafts))
    warned = {version.form: [each for each in version.findings if each.level == "warning"] for version in unsigned}
    if checks := [each.check for own in warned.values() for each in own]:
        text = f"{counted(len(checks), 'warning')} ({listed(list(dict.fromkeys(checks)), 3)}) to read first:"
        found.append(Notice("warning", text, [form for form, own in warned.items() if own]))
    found += [Notice("warning", " ".join(each.removal), [each.version.form]) for each in sections if each.removal]
    for trend in trends:
        if trend.control.outside[-1]:
            found.append(
                Notice("warning", f"{trend.what} is outside its control limits in {trend.administrations[-1]}.")
            )
    return [*found, *_waiting(history)]


def _held(history: History) -> Iterator[Notice]:
    for name, reasons in reversed(history.snapshot.held.items()):
        yield Notice("held", f"{name} gets no scores until a person decides. {' '.join(reasons[:3])}")
    held = list(reversed(history.holds))
    if changed := [form for form in held if form in history.publications]:
        text = "Data or settings changed after signing. Supersede or keep these tables, which stay in force meanwhile:"
        yield Notice("held", text, changed)
    if drafts := [form for form in held if form not in changed]:
        yield Notice("held", f"{counted(len(drafts), 'draft')} cannot be signed until a person decides:", drafts)


def _waiting(history: History) -> Iterator[Notice]:
    plan, waiting = history.inputs.plan, history.snapshot.waiting
    awaited = dict.fromkeys(name for names in waiting.values() for name in names)
    if missing := [name for name in awaited if name in plan.administrations]:
        dated = [f"{name} ({day(plan.administrations[name].date)})" for name in missing]
        forms = [form for form, names in waiting.items() if not set(names).isdisjoint(missing)]
        yield Notice("waiting", f"No data yet from {listed(dated, 2)}, for:", forms)
    for reason in (name for name in awaited if name not in plan.administrations):
        yield Notice("waiting", f"Waiting for {reason}:", [form for form in waiting if reason in waiting[form]])
