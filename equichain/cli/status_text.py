"""A program's status, for people and for programs."""

import datetime
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import click

from equichain.cli.output import as_columns, paragraph, print_json, print_table, text_table
from equichain.cli.summary import print_attention, print_warnings
from equichain.pipeline.steps import UPSTREAM
from equichain.publishing.attention import not_published
from equichain.publishing.program_state import ProgramState
from equichain.report.words import counted, listed, methods
from equichain.storage.outcomes import Outcome
from equichain.storage.stored_steps import STAGES

_COLUMNS = ("form", "state", "version", "links", "signed_by", "signed_at")


def print_status(state: ProgramState, output_format: str, failure: Outcome | None = None) -> None:
    plan, unpublished = state.plan, not_published(state)
    rows = [_row(state, form) for form in dict.fromkeys([*plan.forms, *state.history.publications])]
    if output_format == "json":
        print_json(
            {
                "program": plan.name,
                "up_to_date": state.recorded,
                "last_failure": failure and {"at": _when(failure), "state": failure.state, "message": failure.message},
                "forms": rows,
                "not_published": unpublished,
                "steps": [asdict(step) for step in state.steps],
                "days_overdue": {name: days for name, days in state.overdue(datetime.date.today()).items() if days > 0},
                "held_administrations": state.held_administrations.reasons,
                "unclaimed_files": state.unclaimed,
                "files_missing": state.files_missing,
                "files_set_aside": state.files_set_aside,
            }
        )
    elif output_format == "csv":
        joined = [
            {name: "; ".join(cell) if isinstance(cell, list) else cell for name, cell in row.items()} for row in rows
        ]
        print_table(as_columns(joined, list(rows[0])), "csv")
    else:
        click.echo(plan.title + "\n")
        columns = as_columns(rows, _COLUMNS)
        click.echo(text_table({name.replace("_", " "): cells for name, cells in columns.items() if any(cells)}))
        print_warnings(state, list(plan.forms))
        print_attention(state)
        for form, why in unpublished.items():
            click.echo("\n" + paragraph(f"Publishing of {form} was withheld. {why}", "", "  "))
        if failure:
            click.echo("\n" + paragraph(f"The last run failed, at {_when(failure)}. {failure.message}", "", "  "))
        click.echo("\n" + "\n".join(_to_do(state)))


def _when(outcome: Outcome) -> str:
    return datetime.datetime.fromtimestamp(outcome.at, datetime.UTC).isoformat(timespec="seconds")


def _row(state: ProgramState, form: str) -> dict[str, Any]:
    plan, signed = state.plan, state.history.publications.get(form)
    if form in plan.forms:
        links = methods(state.plan_in_use.links_of[form], " + ") or plan.without_link(form)
    else:
        links = "no longer in the plan"
    return {
        "form": form,
        "state": state.of(form),
        "version": signed and signed.version,
        "links": links,
        "signed_by": signed and signed.by,
        "signed_at": signed and signed.at,
        "waiting_for": state.waiting.get(form, []),
        "holds": state.holds.get(form, []),
        "warnings": state.history.removal(form)
        if form in state.removed
        else [each.message for each in state.warnings(form)],
    }


def _to_do(state: ProgramState) -> list[str]:
    if state.recorded:
        return ["Nothing to do."]
    if not state.steps:
        return ["`equichain run` would reuse every step, and record what has changed."]
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for step in sorted(state.steps, key=lambda step: STAGES.index(step.stage)):
        groups[step.stage, ", ".join(step.reasons)].append(step.subject)
    rows = [{"step": stage, "why": why, "of": listed(subjects, 5)} for (stage, why), subjects in groups.items()]
    lines = [f"`equichain run` would do {counted(len(state.steps), 'step')}:"]
    lines.append(text_table(as_columns(rows, ["step", "why", "of"]), "  "))
    if any(step.reasons == (UPSTREAM,) for step in state.steps):
        lines.append(
            paragraph("A step is reused after all if the step upstream of it gives the same values as before.")
        )
    if unchecked := [form for form in state.still_valid if form in state.unchecked]:
        lines.append(paragraph(f"It would then check whether the past of {listed(unchecked)} has changed."))
    return lines
