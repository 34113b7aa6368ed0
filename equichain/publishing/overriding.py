"""Overriding the hold on an administration."""

from dataclasses import replace

from equichain.errors import HeldError, PlanError, suggest
from equichain.pipeline.views import view
from equichain.publishing.program_state import ProgramState
from equichain.publishing.signing import signature
from equichain.storage import log


def override(state: ProgramState, name: str, by: str, reason: str) -> list[str]:
    """Let a held administration be scored and pooled, as long as its totals stay the same. Returns what held it."""
    by, reason = signature("--by", by), signature("--reason", reason)
    reasons = holds_to_override(state, name)
    register, totals = state.history.register, str(view(state.status.now.data[name], ["total"]))
    register = replace(register, accepted=register.accepted | {name: totals})
    details = {"administration": name, "overridden": reasons}
    if not log.decide(state.store, state.history.entry, register, "override", details, by, reason):
        raise HeldError("Someone else recorded a decision first. See `equichain status`, and try again.")
    return reasons


def holds_to_override(state: ProgramState, name: str) -> list[str]:
    """What holds an administration. Every refusal that the state calls for is raised here."""
    held = state.held_administrations
    if name not in state.plan.administrations:
        raise PlanError(f"The plan has no administration '{name}'. {suggest(name, state.plan.administrations)}")
    if name in held.refused:
        raise PlanError(f"The file of {name} cannot be read, so it has no scores. `equichain run` gives the fix.")
    if name in held.unchecked:
        raise HeldError(f"{name} has not been checked as it is now. Use `equichain run`, and review what it finds.")
    if name not in held.reasons:
        raise PlanError(f"{name} is not held, so there is nothing to override.")
    return held.reasons[name]
