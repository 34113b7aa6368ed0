"""The commands that a report offers for a form. Each is tried against the very checks by which it would refuse."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from equichain.errors import HeldError, PlanError
from equichain.publishing.keeping import forms_to_keep, forms_to_withdraw
from equichain.publishing.overriding import holds_to_override
from equichain.publishing.program_state import ProgramState
from equichain.publishing.signing import forms_to_publish, holding_findings
from equichain.report.plan_check import PlanCheck
from equichain.report.words import listed

T = TypeVar("T")
SIGNED = ("--by", "NAME")
EXPLAINED = (*SIGNED, "--reason", "REASON")


@dataclass(frozen=True)
class Offer:
    purpose: str
    command: str


@dataclass(frozen=True)
class Choices:
    """What a person can do about a form now. `sign` is given only if nothing stands in the way."""

    sign: Offer | None = None
    ways_on: Sequence[Offer] = ()
    blocked_by: Sequence[str] = ()
    """The forms in its chain whose past has changed, or that a finding holds."""
    findings: Sequence[str] = ()
    """What an override would set aside, other than the form's own findings."""
    withdraw: Offer | None = None


def allowed(attempt: Callable[[], T]) -> T | None:
    """The result, or None if it is refused."""
    try:
        return attempt()
    except (HeldError, PlanError):
        return None


def choices(check: PlanCheck, form: str) -> Choices:
    if not (state := check.state) or form not in state.plan.forms:
        return Choices()
    withdraw = None
    if allowed(lambda: forms_to_withdraw(state.history.register.kept, form)):
        withdraw = Offer("To take that back", check.command("keep", form, "--withdraw", *EXPLAINED))
    if form in state.still_valid:
        return Choices(withdraw=withdraw)
    forms, flags = _least_flags(state, form)
    others = [name for name in forms if name != form]
    together = f", with {listed(others[::-1], 4)}" if others else ""
    if forms and not flags:
        return Choices(Offer(f"To sign it{together}", check.command("publish", form, *SIGNED)), withdraw=withdraw)
    ways = list(_ways_on(check, state, form, forms, flags))
    findings = [
        f"Form {name}: {finding}"
        for name in forms
        for finding in holding_findings(state, name)
        if name != form or finding not in state.drafts[form].holds
    ]
    causes = {*state.changed, *(name for name, record in state.drafts.items() if record.holds)} - {form}
    blocked_by = [name for name in state.plan.chain(form) if name in causes]
    return Choices(None, ways, blocked_by, findings, withdraw)


def override_offer(check: PlanCheck, administration: str) -> Offer | None:
    if (state := check.state) and allowed(partial(holds_to_override, state, administration)):
        return Offer("If its data are sound all the same", check.command("override", administration, *EXPLAINED))
    return None


def _least_flags(state: ProgramState, form: str) -> tuple[list[str], list[str]]:
    """The forms that `publish` would freeze, and the flags that it needs. None unless the report shows those drafts."""
    last = state.history.snapshot
    for flags in ([], ["--override"], ["--supersede"], ["--supersede", "--override"]):
        try:
            forms = forms_to_publish(state, form, "--supersede" in flags, "--override" in flags)
        except (HeldError, PlanError):
            continue
        if all(
            (state.refs[name], state.cuts.get(name)) == (last.forms.get(name), last.cuts.get(name)) for name in forms
        ):
            return forms, flags
        break
    return [], []


def _ways_on(check: PlanCheck, state: ProgramState, form: str, forms: list[str], flags: list[str]) -> Iterator[Offer]:
    if check.behind:
        yield Offer("To bring the drafts up to date", check.command("run"))
    if forms:
        replaced = listed([name for name in forms[::-1] if name in state.changed], 4)
        drafts = listed([name for name in forms[::-1] if name not in state.changed], 4)
        acts = [f"supersede {replaced}"] * bool(replaced) + [f"sign {drafts}"] * bool(drafts)
        purpose = f"To {' and '.join(acts)}" + ", overriding the findings that hold" * ("--override" in flags)
        yield Offer(purpose, check.command("publish", form, *flags, *EXPLAINED))
    if kept := allowed(lambda: forms_to_keep(state, form)):
        purpose = f"To keep {listed(kept[::-1], 4)} as signed, and set the changes aside"
        yield Offer(purpose, check.command("keep", form, *EXPLAINED))
