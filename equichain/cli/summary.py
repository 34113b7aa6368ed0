"""What a run found, in a screenful."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click
import numpy as np

from equichain.cli.output import as_columns, paragraph, text_table
from equichain.pipeline.project import Project
from equichain.publishing.deleted_files import missing_files
from equichain.publishing.program_state import ProgramState
from equichain.publishing.releasing import withheld_lines
from equichain.report.words import counted, listed
from equichain.storage.history import History
from equichain.storage.versions import Version

FORMS_SHOWN = 15
FINDINGS_SHOWN = 8


def print_summary(state: ProgramState) -> None:
    plan, history = state.plan, History(state.store)
    reused = sum(map(len, state.reused.values()))
    click.echo(f"{plan.name}: {counted(len(state.steps), 'step')} done, {reused:,} reused.\n")
    forms = _by_date(state, [form for form in plan.order if form in state.records])
    print_conversions([version for form in forms[-FORMS_SHOWN:] if (version := history.current(form))], state)
    if len(forms) > FORMS_SHOWN:
        click.echo(f"`equichain status` lists the {counted(len(forms) - FORMS_SHOWN, 'earlier form')} too.")
    checked = {step.subject for step in state.steps if step.stage == "checks"}
    banked = {plan.administrations[step.subject].form for step in state.steps if step.stage == "post-equating"}
    print_warnings(state, [form for form in forms if form in checked | banked], FINDINGS_SHOWN)
    notes = [each for form in forms if form in banked for each in state.bank_findings(form) if each.level == "note"]
    for finding in notes[-FINDINGS_SHOWN:]:
        click.echo("\n" + paragraph(f"Note: {finding.message}", "", "  "))
    print_attention(state)


def print_conversions(versions: list[Version], state: ProgramState | None = None) -> None:
    """Each conversion at its cuts or, without any, at its examinees' mean."""
    from equichain.equating.chain.caveats import caveat

    with_cuts = any(version.decisions for version in versions)
    rows = [
        {"form": version.form, "state": _state_label(version, state)} | row
        for version in versions
        for row in (list(_at_cuts(version)) if with_cuts else _at_mean(version)) or [{}]
    ]
    names = ["cut", "raw cut", "se", "pass rate"] if with_cuts else ["mean raw", "equated", "se"]
    names += ["in sample"] * any(row.get("in sample") for row in rows)
    click.echo(text_table(as_columns(rows, ["form", "state", "administration", "n", *names])))
    if any(version.links for version in versions):
        about = caveat(each.conversion for each in versions)
        click.echo("\n" + paragraph(f"se is in the base form's raw points. {about}"))
    if banked := [each.form for each in versions if not each.links and each.inputs.plan.forms[each.form].pre_equated]:
        click.echo("\n" + paragraph(f"Pre-equated from the bank, and so with no se: {listed(banked)}."))


def print_warnings(state: ProgramState, forms: list[str], most: int | None = None) -> None:
    lines = [f"{form}: {finding.message}" for form in forms for finding in state.warnings(form)]
    if lines:
        shown = lines[-most:] if most else lines
        more = f" (the last {most} of {len(lines)}; `equichain status` has them all)" if shown != lines else ""
        click.echo(f"\nWarnings{more}:")
        click.echo("\n".join(paragraph(line, "  ", "    ") for line in shown))


def print_attention(state: ProgramState) -> None:
    """What is waiting, what has gone, and what needs a person."""
    lines: list[str] = []
    waiting: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for form, names in state.waiting.items():
        waiting[tuple(names)].append(form)
    for missing, forms in waiting.items():
        lines.append(f"Waiting: {listed(forms)}, for {listed([awaited(state, name) for name in missing])}.")
    if state.plan.arrived.patterns and not state.plan.administrations:
        lines.append(f"Waiting: for a first file that fits {state.plan.arrived.patterns[0]}.")
    if state.files_missing:
        files = list(
            dict.fromkeys(file for name in state.files_missing for file in missing_files(state.project, name) or [name])
        )
        lines.append(f"Missing: {listed(files)}. The stored data stand in, and published tables are unaffected.")
    if state.files_set_aside:
        kept = listed(state.files_set_aside)
        lines.append(f"Kept: the stored data of {kept} are in use, and the changed files are set aside.")
    unclaimed = list(state.unclaimed.items())
    lines += [f"Unclaimed: {file}: {reason}" for file, reason in unclaimed[:FORMS_SHOWN]]
    if more := unclaimed[FORMS_SHOWN:]:
        lines.append(f"`equichain status --format json` names {counted(len(more), 'more unclaimed file')}.")
    lines += [f"Removed: {' '.join(state.history.removal(form))}" for form in state.removed]
    lines += [f"Held: {form}. {' '.join(reasons)}" for form, reasons in state.holds.items()]
    held = state.held_administrations
    lines += [f"Held: administration {name}. {' '.join(reasons)}" for name, reasons in held.reasons.items()]
    if held.reasons.keys() - {*held.refused}:
        lines.append(
            "A held administration gets no scores and is not pooled, and published tables stay in force. Correct its "
            "file or the key, or use `equichain override ADMINISTRATION` with --by and --reason."
        )
    lines += withheld_lines(state)[-FORMS_SHOWN:]
    if state.changed:
        lines.append(
            "Published tables stay in force. `equichain diff` shows what would move. Then use `equichain publish FORM "
            "--supersede` or `equichain keep`, with --by and --reason, or put back what was changed."
        )
    if any(record.holds for record in state.drafts.values()):
        lines.append("A finding that holds blocks `equichain publish`, unless it is given --override and --reason.")
    if lines:
        click.echo("\n" + "\n".join(paragraph(line, "", "  ") for line in lines))


def awaited(state: ProgramState, name: str) -> str:
    if not (administration := state.plan.administrations.get(name)):
        return name
    days = (datetime.date.today() - administration.date).days
    when = f"{counted(days, 'day')} overdue" if days > 0 else f"due {administration.date}"
    likely = _likely_file(state.project, administration.file) if administration.file and days >= 0 else None
    hint = f"; is it {likely}?" if likely else ""
    return f"{name} ({administration.file or 'no file named'}, {when}{hint})"


def _likely_file(project: Project, file: str) -> str | None:
    """A file beside the awaited one, with nearly its name, that the plan does not use: a typo looks like lateness."""
    used = {project.folder / one.file for one in project.plan.administrations.values() if one.file}
    path = project.folder / file
    spare = {other.name.casefold(): other.name for other in path.parent.glob("*") if other not in used}
    close = get_close_matches(path.name.casefold(), spare, n=1, cutoff=0.7)
    return Path(file).with_name(spare[close[0]]).as_posix() if close else None


def _state_label(version: Version, state: ProgramState | None) -> str:
    held = state and version.number and version.form in state.holds
    return f"held (version {version.number})" if held else version.state


def _by_date(state: ProgramState, forms: list[str]) -> list[str]:
    plan = state.plan
    dates = {each.form: each.date for each in sorted(plan.administrations.values(), key=lambda each: each.date)}
    return sorted(forms, key=lambda form: dates.get(form, datetime.date.min))


def _at_cuts(version: Version) -> Iterator[dict[str, Any]]:
    for decision in version.decisions[-4:]:
        row = {"administration": decision.administration, "n": decision.n, "cut": f"{decision.cut} {decision.score:g}"}
        sample = f"{decision.sample_pass_rate:.1%} of {decision.sample_n:,}" if decision.has_exclusions else None
        yield row | {
            "raw cut": decision.raw_cut,
            "se": decision.se,
            "pass rate": f"{decision.pass_rate:.1%}",
            "in sample": sample,
        }


def _at_mean(version: Version) -> list[dict[str, Any]]:
    if not version.links:
        return []
    new, columns = next(iter(version.links.values())).new, version.conversion.columns
    frequencies = np.sum([version.data[name].summary["frequencies"] for name in new], axis=0)
    mean = np.average(columns["raw"], weights=frequencies)
    row = {"administration": listed(new, 2), "n": int(frequencies.sum()), "mean raw": mean}
    return [row | {name: np.interp(mean, columns["raw"], columns[name]) for name in ("equated", "se")}]
