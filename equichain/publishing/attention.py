"""Whether a program needs a person, and which drafts may be published without one. This loads nothing of Prefect."""

import datetime
from dataclasses import dataclass

from equichain.publishing.program_state import ProgramState


@dataclass(frozen=True)
class Attention:
    """What a run tells an operator, through Prefect's state, events and artifacts: holds and overdue files."""

    states: dict[str, str]
    """Each form's state."""
    holds: dict[str, list[str]]
    overdue: dict[str, str]
    """Each administration whose file is past the plan's `overdue_days`, and a sentence about it."""
    held_administrations: dict[str, list[str]]
    unplaced: int
    """How many files `[arrivals]` could not place. Their names could be anyone's, so they stay off the server."""

    @classmethod
    def of(cls, state: ProgramState) -> "Attention":
        plan = state.plan
        overdue = {
            name: f"The file of {name} ({each.file or 'not yet named'}), given on {each.date}, is overdue."
            for name, days in state.overdue(datetime.date.today()).items()
            if days > plan.operations.overdue_days and (each := plan.administrations[name])
        }
        unplaced = len(state.unclaimed.keys() & plan.arrived.unplaced.keys()) if plan.arrived.unplaced else 0
        return cls(
            {form: state.of(form) for form in plan.order},
            state.holds,
            overdue,
            state.held_administrations.reasons,
            unplaced,
        )

    @property
    def all_clear(self) -> bool:
        """Whether it needs nobody's attention."""
        return not (self.held or self.overdue)

    @property
    def held(self) -> list[str]:
        """A sentence or more for each thing that waits for a person's decision."""
        held = [f"Form {form} is held. {' '.join(reasons)}" for form, reasons in self.holds.items()]
        held += [f"{name} is held. {' '.join(reasons)}" for name, reasons in self.held_administrations.items()]
        unplaced = f"{self.unplaced} of the files that arrived could not be placed. `equichain status` says why."
        return held + [unplaced] * bool(self.unplaced)

    @property
    def name(self) -> str:
        """The name of the flow run's final state in Prefect."""
        waiting = "waiting" in self.states.values()
        return "Held" if self.held else "Overdue" if self.overdue else "Waiting" if waiting else "Completed"

    @property
    def message(self) -> str:
        parts = []
        for kind in ("held", "waiting", "draft", "published"):
            if forms := [form for form, state in self.states.items() if state == kind]:
                earlier = f" and {len(forms) - 5} earlier" if len(forms) > 5 else ""
                verb = "is" if len(forms) == 1 else "are"
                parts.append(f"{', '.join(forms[-5:])}{earlier} {verb} {'in ' * (kind == 'draft')}{kind}.")
        parts += [f"{name} is held." for name in list(self.held_administrations)[-5:]]
        parts += self.held[-1:] if self.unplaced else []
        return " ".join([*parts, *list(self.overdue.values())[:3]])


def clean_drafts(state: ProgramState) -> list[str]:
    """The drafts that the plan asks to have published: those with no warning or hold, and none in their chain."""
    if state.plan.operations.publish == "never":
        return []
    sound = {form for form in state.history.publications if state.of(form) == "published"}
    # A published form that was renamed comes back as a draft, whose table only a person may put in its place.
    signed = {
        name for form in state.removed for name in state.history.published(form).inputs.plan.administrations_of[form]
    }
    clean = []
    for form, record in state.drafts.items():
        renamed = not signed.isdisjoint(state.plan.administrations_of[form])
        drafted = state.of(form) == "draft" and sound.issuperset(record.references)
        if drafted and not renamed and not state.warnings(form):
            sound.add(form)
            clean.append(form)
    return clean
