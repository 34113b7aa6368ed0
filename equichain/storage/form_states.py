"""The one rule for a form's state, and for why a form is held. It serves the store and the present plan alike."""

from collections.abc import Collection, Mapping, Sequence

from equichain.storage.records import FormRecord

REMOVED = "removed"
"""The state of a published form that is no longer in the plan, so that nothing checks whether its past changes."""


def form_state(
    form: str, planned: Collection[str], held: Collection[str], published: Collection[str], waiting: Collection[str]
) -> str:
    """`removed`, `held`, `published`, `waiting` or `draft`: the first that applies."""
    if form in published and form not in planned:
        return REMOVED
    return "held" if form in held else "published" if form in published else "waiting" if form in waiting else "draft"


def held_forms(changed: Mapping[str, Sequence[str]], drafts: Mapping[str, FormRecord]) -> dict[str, list[str]]:
    """Each form that is held for a person, with the reasons. There are three kinds:

    - a published form that is `changed`: its data or settings, or a form that it rests on, are not as they were signed.
      `PublicationStatus` decides that, and gives the reasons;
    - a draft that rests on such a form;
    - a draft with a finding at level "hold".

    `drafts` lists each form after those that it rests on.
    """
    held = {form: list(reasons) for form, reasons in changed.items()}
    cause = {form: form for form in changed}
    for form, record in drafts.items():
        if form not in changed and (behind := [cause[name] for name in record.references if name in cause]):
            held[form], cause[form] = [rests_on_change(behind[0])], behind[0]
        if record.holds:
            held[form] = held.get(form, []) + record.holds
    return held


def rests_on_change(reference: str) -> str:
    return f"It rests on form {reference}, whose past has changed."
