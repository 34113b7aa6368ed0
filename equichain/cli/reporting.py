"""Keeping the report beside the plan up to date, from the terminal."""

from contextlib import suppress
from pathlib import Path

import click

from equichain.cli.output import note
from equichain.errors import EquichainError
from equichain.report.files import NAME, refresh
from equichain.steps.project import Project
from equichain.steps.survey import Survey, survey


def refresh_report(project: Project, found: Survey | None = None) -> Path | None:
    """Returns the report's path. A failure is told and is no error, since the command's own work is done."""
    with suppress(EquichainError):
        found = found or survey(project)
    if problem := refresh(project.folder, project.store, found):
        note(problem)
        return None
    return project.folder / NAME


def point_to_report(project: Project, found: Survey | None = None) -> None:
    if path := refresh_report(project, found):
        click.echo(f"\nReport: {path}")
