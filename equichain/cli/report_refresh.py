"""Keeping the report beside the plan up to date, from the terminal."""

from contextlib import suppress

import click

from equichain.cli.output import note
from equichain.errors import EquichainError
from equichain.flows.order import current_state
from equichain.pipeline.project import Project
from equichain.report.report_file import NAME, refresh


def refresh_report(project: Project, just_run: bool = False) -> None:
    """Renew report.html. A failure is only a note, since the command's own work is done."""
    state = None
    with suppress(EquichainError):
        state = None if just_run else current_state(project)
    if problem := refresh(project.folder, project.store, state):
        note(problem)
    else:
        click.echo(f"\nReport: {project.folder / NAME}")
