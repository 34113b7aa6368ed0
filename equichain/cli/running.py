"""Running a program from the terminal."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import click

from equichain.cli.output import note
from equichain.cli.report_refresh import refresh_report
from equichain.cli.summary import print_attention, print_summary
from equichain.errors import DataError, HeldError, PlanError
from equichain.flows.last_run import LastRun
from equichain.flows.order import current_state
from equichain.pipeline.ingest import IngestStep
from equichain.pipeline.project import open_project
from equichain.publishing.program_state import ProgramState


def run_and_summarize(plan_path: Path, store_url: str | None = None) -> int:
    """Run the flow if there is anything to do, print the summary, and return the exit status."""
    state = current_state(open_project(plan_path, store_url))
    if state.recorded and not LastRun(plan_path, store_url, state.project).failure:
        click.echo(f"Nothing to do: {state.plan.name} is up to date.")
        print_attention(state)
    else:
        state = _run_flow(state, plan_path, store_url)
        print_summary(state)
    _print_refusals(state)
    refresh_report(state.project, just_run=True)
    return HeldError.exit_status if state.holds or state.held_administrations.reasons else 0


def _print_refusals(state: ProgramState) -> None:
    """A refused file's faults are not stored, so they are found again."""
    for name in state.held_administrations.refused:
        step = IngestStep(state.store, name, state.project)
        try:
            step.validate(step.read())
        except (DataError, PlanError) as error:
            note(f"\nRefused: {name}. {error}")


def _run_flow(state: ProgramState, plan_path: Path, store_url: str | None) -> ProgramState:
    from equichain.service.server import prefect_server

    # The terminal gets progress and errors from here. Prefect's own account goes to its server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    note(f"Equating {state.plan.name} with Prefect…")
    with prefect_server() as server:
        with _loading():
            from equichain.flows.equate import equate, flow_result

            import_module("equichain.report.drawing")  # These load while the server starts.
            if any(step.stage == "ingest" for step in state.steps):
                import_module("great_expectations")
        server.wait()
        if server.embedded:  # Each task's state says that it finished, so it needs no log record too.
            logging.getLogger("prefect.task_runs").setLevel(logging.WARNING)
        if server.ui_url:
            note(f"Watch it at {server.ui_url}")
        with _Progress():
            result = flow_result(equate(str(plan_path.absolute()), store_url, return_state=True))
    if isinstance(result, Exception):
        raise result
    return result


@contextmanager
def _loading() -> Iterator[None]:
    """Imports make millions of objects and no garbage, so the collector is spared them, now and at exit.

    A run keeps most of what it makes too, so the collector then comes less often.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


class _Progress(logging.Handler):
    """Shows each task as it starts: one line that is rewritten in a terminal, or else a line for each file and form."""

    def __enter__(self) -> None:
        self.count, self.live, self.logger = 0, sys.stderr.isatty(), logging.getLogger("equichain.progress")
        self.logger.addHandler(self)
        self.logger.setLevel(logging.INFO)

    def emit(self, record: logging.LogRecord) -> None:
        self.count += 1
        task, _, subject = record.getMessage().partition(" ")
        if self.live:
            click.echo(f"\r\x1b[K  task {self.count}: {task} {subject}"[:78], err=True, nl=False)
        elif task in ("ingest", "chain"):
            note(f"  {'Reading' if task == 'ingest' else 'Equating form'} {subject}")

    def __exit__(self, *_: object) -> None:
        self.logger.removeHandler(self)
        if self.live:
            click.echo("\r\x1b[K", err=True, nl=False)
