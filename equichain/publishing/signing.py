"""Signing a conversion off."""

from collections.abc import Iterator
from dataclasses import replace

from equichain.errors import HeldError, PlanError
from equichain.publishing.program_state import ProgramState
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Publication


def publish(
    state: ProgramState,
    form: str,
    by: str,
    reason: str | None = None,
    *,
    supersede: bool = False,
    override: bool = False,
) -> list[Publication]:
    """Publish a form's draft and the drafts that it rests on, all or none. A decision made meanwhile stops it."""
    by, reason = signature("--by", by), None if reason is None else signature("--reason", reason)
    if (supersede or override) and not reason:
        raise PlanError(f"--{'supersede' if supersede else 'override'} needs a --reason, which goes in the log.")
    state.plan.require_form(form)
    forms = forms_to_publish(state, form, supersede, override)
    if publications := _freeze(state, forms, by, reason):
        return publications
    history = History(state.store)
    newer = [name for name in forms[::-1] if history.publications.get(name) != state.history.publications.get(name)]
    if newer and all(name in newer and history.publications[name].record == state.refs[name] for name in forms):
        raise HeldError(f"{_signed(history, form)} That came first and is this very draft, so it was not signed again.")
    first = _signed(history, newer[0]) if newer else "Someone else recorded a decision."
    raise HeldError(f"{first} That came first, so nothing was published here. See `equichain status`, and try again.")


def signature(option: str, text: str) -> str:
    """A name or a reason as the log will keep it."""
    text = " ".join(text.split())
    if not text or not text.isprintable() or len(text) > 2_000:
        raise PlanError(f"{option} must be 1 to 2,000 printable characters. It goes in the log for good.")
    return text


def forms_to_publish(state: ProgramState, form: str, supersede: bool, override: bool) -> list[str]:
    """The forms that publishing this one would freeze. Every refusal that the state calls for is raised here."""
    if missing := state.waiting.get(form):
        raise PlanError(f"Form {form} is waiting for {', '.join(missing)}, so it has no draft to publish.")
    chain = state.plan.chain(form)
    forms = [name for name in chain if name not in state.still_valid]
    if not forms and state.unchecked.isdisjoint(chain):
        raise PlanError(f"{_signed(state.history, form)} Its past is unchanged, so there is nothing new to publish.")
    if not supersede and (changed := [name for name in forms if name in state.changed]):
        raise HeldError(
            f"{_signed(state.history, changed[0])} The plan and files now say otherwise: "
            f"{' '.join(state.changed[changed[0]].reasons)} See `equichain diff`. Then replace it with "
            "--supersede and --reason, or use `equichain keep`."
        )
    undecided = {step.subject for step in state.steps if step.stage == "cuts"}
    doubtful = [] if state.recorded else forms or [form]
    if stale := [name for name in doubtful if not state.has_current_draft(name) or name in undecided]:
        raise HeldError(
            f"Form {stale[0]} has no draft for the plan and files as they are now. "
            "Use `equichain run`, and review the result before you publish it."
        )
    if not override and (holds := [f"  {name}: {hold}" for name in forms for hold in holding_findings(state, name)]):
        advice = "Remove the cause, or publish with --override and --reason."
        raise HeldError("\n".join([f"Form {form} cannot be published while these findings hold:", *holds, advice]))
    return forms


def holding_findings(state: ProgramState, form: str) -> list[str]:
    """What only an override gets past, in publishing a form's draft."""
    return [*state.drafts[form].holds, *_moved_cuts(state, form)]


def _moved_cuts(state: ProgramState, form: str) -> Iterator[str]:
    """A cut that is stated as a raw score on this form moves on every other form too, when this table is superseded."""
    if form not in state.history.publications or not (scale := state.plan.scale_of(form)):
        return
    for name, cut in [(each, one) for each in scale.cuts for one in scale.history(each) if one.raw is not None]:
        if state.plan.form_of_cut(cut, scale) != form:
            continue
        tables = [each.conversion.columns for each in (state.history.published(form), state.draft(form)) if each]
        if all("reported" in table for table in tables):
            was, now = (table["reported"][abs(table["raw"] - cut.raw).argmin()] for table in tables)
            if was != now:
                yield (
                    f"Cut {name} is a raw {cut.raw:g} on this form, so it would move from {was:g} to {now:g} on every "
                    f"form. To keep the standard, state it as score = {was:g}."
                )


def _freeze(state: ProgramState, forms: list[str], by: str, reason: str | None) -> list[Publication] | None:
    """None means that another decision came first. A run that came first changes nothing here."""
    store, history, at = state.store, state.history, log.now()
    (*_, setup), before = map(store.put, state.setup), history.register
    publications = [
        Publication(
            form=form,
            version=len(before.versions.get(form, ())) + 1,
            record=state.refs[form],
            setup=setup,
            cuts=state.cuts.get(form),
            by=by,
            at=at,
            reason=reason,
            overridden=holding_findings(state, form),
        )
        for form in forms
    ]
    versions = {each.form: [*before.versions.get(each.form, ()), store.put(each)] for each in publications}
    kept = {form: entries for form, entries in before.kept.items() if form not in forms}
    register = replace(before, versions=before.versions | versions, kept=kept)
    details = {
        "versions": {each.form: each.version for each in publications},
        "overridden": {each.form: each.overridden for each in publications if each.overridden},
    }
    recorded = log.decide(store, history.entry, register, "publish", details, by, reason, at)
    return publications if recorded else None


def _signed(history: History, form: str) -> str:
    signed = history.publications[form]
    return f"Form {form} was published as version {signed.version} by {signed.by} at {signed.at}."
