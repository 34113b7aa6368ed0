"""Whether a program needs a person, and which drafts may be published without one. This loads nothing of Prefect."""

import datetime
from dataclasses import dataclass

from equichain.publishing.program_state import ProgramState
from equichain.publishing.release_record import needing_a_person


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
    not_released: dict[str, str]
    """Each administration whose scores were due and not written, or are outdated, and why."""
    not_published: dict[str, str]
    """Each draft that `publish = "clean"` leaves to a person, and why."""

    @classmethod
    def of(cls, state: ProgramState) -> "Attention":
        plan = state.plan
        overdue = {
            name: f"The file of {name} ({each.file or 'not yet named'}), given on {each.date}, is overdue."
            for name, days in state.overdue(datetime.date.today()).items()
            if days > plan.operations.overdue_days and (each := plan.administrations[name])
        }
        return cls(
            {form: state.of(form) for form in plan.order},
            state.holds,
            overdue,
            state.held_administrations.reasons,
            state.unplaced,
            {name: release.why for name, release in needing_a_person(state).items()},
            not_published(state),
        )

    @property
    def all_clear(self) -> bool:
        """Whether it needs nobody's attention."""
        return not (self.held or self.overdue)

    @property
    def held_forms(self) -> dict[str, str]:
        return {form: f"Form {form} is held. {' '.join(reasons)}" for form, reasons in self.holds.items()}

    @property
    def held_files(self) -> dict[str, str]:
        return {name: f"{name} is held. {' '.join(reasons)}" for name, reasons in self.held_administrations.items()}

    @property
    def held_scores(self) -> dict[str, str]:
        return {name: f"The scores of {name} need a person. {why}" for name, why in self.not_released.items()}

    @property
    def held(self) -> list[str]:
        """A sentence or more for each thing that waits for a person's decision."""
        held = [*self.held_forms.values(), *self.held_files.values(), *self.held_scores.values()]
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
        parts += list(self.held_scores.values())[-3:]
        parts += self.held[-1:] if self.unplaced else []
        parts += [f"Publishing of {form} was withheld. {why}" for form, why in list(self.not_published.items())[:3]]
        return " ".join([*parts, *list(self.overdue.values())[:3]])


def clean_drafts(state: ProgramState) -> list[str]:
    """The drafts that the plan asks to have published: those with no warning or hold, and none in their chain."""
    return [form for form, obstacle in _obstacles(state).items() if not obstacle]


def not_published(state: ProgramState) -> dict[str, str]:
    """Each draft that is not held, but that `publish = "clean"` leaves to a person, and why."""
    return {form: obstacle for form, obstacle in _obstacles(state).items() if obstacle}


def _obstacles(state: ProgramState) -> dict[str, str]:
    """For each draft, what keeps it from being published automatically, if anything does."""
    if state.plan.operations.publish == "never":
        return {}
    sound = {form for form in state.history.publications if state.of(form) == "published"}
    # A published form that was renamed comes back as a draft, whose table only a person may put in its place.
    signed = {
        name for form in state.removed for name in state.history.published(form).inputs.plan.administrations_of[form]
    }
    obstacles = {}
    for form in (form for form in state.drafts if state.of(form) == "draft"):
        if warnings := state.warnings(form):
            more = f" It has {len(warnings) - 1} more." * (len(warnings) > 1)
            obstacles[form] = f"It has a warning: {warnings[0].message}{more}"
        elif unsigned := [name for name in state.drafts[form].references if name not in sound]:
            obstacles[form] = f"It rests on form {unsigned[0]}, which needs a person first."
        elif not signed.isdisjoint(state.plan.administrations_of[form]):
            obstacles[form] = "Its administrations were published under another form's name."
        else:
            obstacles[form] = ""
            sound.add(form)
    return obstacles
