"""Ending a run as the flow does, without Prefect."""

from equichain.flows.last_run import LastRun
from equichain.flows.order import current_state
from equichain.pipeline.project import open_project
from equichain.publishing.attention import Attention


def record_outcome(plan):
    """Record how the program stands, and return the events that would be sent."""
    state = current_state(project := open_project(plan))
    (last := LastRun(plan, None, project)).begin()
    last.end(Attention.of(state), state.history)
    notices = last.outcome.unsent
    last.mark_sent()
    return notices
