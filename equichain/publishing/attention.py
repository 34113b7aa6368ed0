"""Where a program stands, in the terms that an operator needs. Importing this loads nothing of Prefect."""

import datetime
from dataclasses import dataclass

from equichain.publishing.program_state import ProgramState


@dataclass(frozen=True)
class Attention:
    states: dict[str, str]
    """Each form's state."""
    holds: dict[str, list[str]]
    overdue: dict[str, str]
    """Each administration whose file is past the plan's `overdue_days`, and a sentence about it."""

    @classmethod
    def of(cls, found: ProgramState) -> "Attention":
        plan = found.plan
        overdue = {
            name: f"The file of {name} ({each.file or 'not yet named'}), given on {each.date}, is overdue."
            for name, days in found.overdue(datetime.date.today()).items()
            if days > plan.operations.overdue_days and (each := plan.administrations[name])
        }
        return cls({form: found.of(form) for form in plan.order}, found.holds, overdue)

    @property
    def well(self) -> bool:
        """Whether it needs nobody's attention."""
        return not self.holds and not self.overdue

    @property
    def name(self) -> str:
        """The name of the run's final state."""
        waiting = "waiting" in self.states.values()
        return "Held" if self.holds else "Overdue" if self.overdue else "Waiting" if waiting else "Completed"

    @property
    def message(self) -> str:
        parts = []
        for state in ("held", "waiting", "draft", "published"):
            if forms := [form for form, found in self.states.items() if found == state]:
                earlier = f" and {len(forms) - 5} earlier" if len(forms) > 5 else ""
                verb = "is" if len(forms) == 1 else "are"
                parts.append(f"{', '.join(forms[-5:])}{earlier} {verb} {'in ' * (state == 'draft')}{state}.")
        return " ".join([*parts, *list(self.overdue.values())[:3]])


def clean_drafts(found: ProgramState) -> list[str]:
    """The drafts that the plan asks to have published: those with no warning or hold, and none in their chain."""
    if found.plan.operations.publish == "never":
        return []
    sound = {form for form in found.history.publications if found.of(form) == "published"}
    # A published form that was renamed comes back as a draft, whose table only a person may put in its place.
    signed = {
        name for form in found.removed for name in found.history.published(form).inputs.plan.administrations_of[form]
    }
    clean = []
    for form, record in found.drafts.items():
        renamed = not signed.isdisjoint(found.plan.administrations_of[form])
        drafted = found.of(form) == "draft" and sound.issuperset(record.references)
        if drafted and not renamed and not found.warnings(form):
            sound.add(form)
            clean.append(form)
    return clean
