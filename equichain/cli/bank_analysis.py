"""What `postequate` and `pretest` work on. They store nothing."""

from equichain.cli.output import note
from equichain.errors import DataError, PlanError, suggest
from equichain.program.checks.details import AdministrationDetails
from equichain.program.own_tables import own_tables
from equichain.program.post_equating import PostEquating, post_equate
from equichain.program.program import Program
from equichain.publishing.program_state import ProgramState
from equichain.publishing.published_tables import published_tables
from equichain.readers.administration import read_sample
from equichain.readers.source_files import source_files, source_spec


def administration_data(state: ProgramState, name: str) -> AdministrationDetails:
    """The stored scores if they are up to date, or else those in the file."""
    plan, stored = state.project.plan, state.status.now.data.get(name)
    if name not in plan.administrations:
        raise PlanError(f"There is no administration '{name}'. {suggest(name, plan.administrations)}")
    if stored and not stored.pending:
        return stored
    if not stored and name not in state.held_administrations.refused:
        file = plan.administrations[name].file
        raise DataError(f"{name}: has no data yet. Add {file or 'its file to the plan'}, and try again.")
    spec = source_spec(plan, name)
    return read_sample(spec, source_files(spec, state.project.folder, {}))[1]


def post_equating(state: ProgramState, name: str) -> PostEquating:
    """The last run's result if it is up to date. Otherwise it is worked out now."""
    if stored := state.post_equating(name):
        return stored
    read, project = administration_data(state, name), state.project
    known = published_tables(state.status.publications, state.status.now, name).load()
    result = post_equate(Program(project.plan, {}, own_tables(project.plan, project.folder)), name, read, known)
    note("No run has checked this administration as it is now, so this comes from the plan and its files.")
    return result
