"""The program on which `compare`, `drift` and `bootstrap` work. They store nothing."""

from equichain.cli.options import ProgramPaths
from equichain.cli.output import note, print_table
from equichain.equating.chain.caveats import SAMPLING_ONLY
from equichain.flows.order import current_state
from equichain.program.computed_results import ComputedResults
from equichain.program.needs import require_arrived
from equichain.program.program import Program
from equichain.publishing.program_state import ProgramState
from equichain.storage.csv_text import Columns


def program_for(paths: ProgramPaths, form: str) -> Program:
    return results_for(state_for(paths, form), form).program


def state_for(paths: ProgramPaths, form: str) -> ProgramState:
    """The program's state, if the form is in the plan and its data have arrived."""
    project = paths.open_project()
    project.plan.require_form(form)
    state = current_state(project)
    require_arrived(state.plan, form, state.waiting)
    return state


def results_for(state: ProgramState, form: str) -> ComputedResults:
    """The stored program if it is up to date, so that published tables are used as they are. Otherwise the files."""
    project = state.project
    if not state.steps:
        if form in state.changed:
            note(f"Form {form}'s past has changed. This is about its held draft, not its published table.")
        return ComputedResults(state.stored.program, form, state.stored.data)
    from equichain.program.loading import load_samples
    from equichain.program.table_loading import load_tables

    note("The store is not up to date, so this comes from the plan and its files as they are now.")
    loaded = load_samples(project.plan, project.folder)
    plan = state.plan if project.plan.arrived.examinees and not state.held_administrations.unchecked else loaded.plan
    program = Program(plan, loaded.samples, load_tables(plan, project.folder, loaded.own_tables))
    return ComputedResults(program, form, loaded.screenings.details)


def show(title: str, columns: Columns, output_format: str) -> None:
    """Only the table goes to stdout."""
    note(title)
    print_table(columns, output_format)
    if output_format == "text":
        note(SAMPLING_ONLY)
