"""Changes and decisions, for people."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import Any

from equichain.cli.output import as_columns, paragraph, text_table
from equichain.program.method_cuts import MethodCut, passing
from equichain.publishing.changes import Changes, CutChange, Move
from equichain.report.words import counted, listed, percent, raw_cut_move
from equichain.shell import command_line
from equichain.storage.records import Entry

MOVES_SHOWN = 12


def change_lines(changes: Changes, every_move: bool) -> Iterator[str]:
    yield f"Form {changes.form}: from {changes.before} to {changes.after}"
    lines = [*map(_outcome, changes.outcomes), *(changes.inputs or ["Its inputs are the same."])]
    items = {"Rekeyed": changes.items.rekeyed, "Dropped": changes.items.dropped, "Now scored": changes.items.added}
    lines += [f"{change}: {', '.join(names)}." for change, names in items.items() if names]
    for file in changes.files:
        lines.append(
            f"{file.administration}: {file.examinees_before:,} examinees before, {file.examinees_after:,} after."
        )
        for name, digest in file.files_after.items():
            if (was := file.files_before.get(name, "no such file")) != digest:
                lines.append(f"{name}: SHA-256 {was[:12]} before, {digest[:12]} after.")
    kind = "reported" if not changes.moves or changes.moves[0].reported_after is not None else "equated"
    examinees = counted(sum(move.examinees for move in changes.moves), "examinee")
    moved = f"The {kind} score moves at {counted(len(changes.moves), 'raw score')}, earned by {examinees}."
    moved = moved if changes.moves else "No reported score moves."
    lines.append(f"Equated scores move by at most {changes.largest_move:.3f}. {moved}")
    lines += [
        f"{each.administration}: of {counted(each.examinees, 'examinee')}, {each.raw_changed:,} get another raw score "
        f"and {each.score_changed:,} another {kind} score."
        for each in changes.rescored
        if each.raw_changed or each.score_changed
    ]
    yield from (paragraph(line, "  ", "    ") for line in lines)
    yield from _moves(changes, every_move)


def method_cut_lines(cuts: Sequence[MethodCut], chosen: str) -> Iterator[str]:
    """For each cut, a table of the raw cut and who passes by the `chosen` method and by each other."""
    for one in dict.fromkeys(each.chosen for each in cuts):
        yield f"{one.administration}, cut '{one.cut}' at {one.score:g}, for {counted(one.n, 'examinee')}:"
        own = MethodCut(f"{chosen}, as chosen", one, one.raw_cut, passing(one))
        rows = [own, *(each for each in cuts if each.chosen == one)]
        columns: dict[str, list[Any]] = {
            "method": [each.method for each in rows],
            "raw cut": [each.raw_cut for each in rows],
            "pass rate": [percent(each.pass_rate) for each in rows],
            "pass": [each.passing for each in rows],
            "more than chosen": [each.more_pass for each in rows],
        }
        yield text_table(columns, "  ") + "\n"


def move_columns(forms: list[Changes]) -> dict[str, list[Any]]:
    rows = ({"form": changes.form} | asdict(move) for changes in forms for move in changes.moves)
    return as_columns(rows, ["form", *(field.name for field in fields(Move))])


def entry_summary(entry: Entry) -> str:
    """A log entry's details, in a few words."""
    details = entry.details
    match entry.action:
        case "run":
            parts = [f"{word} {listed(details[word], 6)}" for word in ("drafted", "held", "waiting") if details[word]]
            parts += [f"held {listed(names, 6)}"] if (names := details.get("held administrations")) else []
            return "; ".join(parts) or "no conversion changed"
        case "fail":
            return " ".join(details["message"].split())
        case "recover":
            return "a run ended well again, and no conversion changed"
        case "publish":
            versions = listed([f"{form} version {number}" for form, number in details["versions"].items()])
            return versions + (
                f"; overrode holds on {listed(list(details['overridden']))}" if details["overridden"] else ""
            )
        case "keep":
            changes = dict.fromkeys(change for changes in details["changes"].values() for change in changes)
            return f"{listed(list(details['changes']))}, setting this aside: {' '.join(changes)}"
        case "override":
            return f"the hold on {details['administration']}: {' '.join(details['overridden'])}"
        case "withdraw":
            return f"the decision to keep {listed(details['forms'])}"
        case "withhold":
            return f"the scores of {details['administration']}. {details['why']}"
        case "score":
            used = f"{details['form']} version {details['version']}"
            used += f", released for {details['administration']}" if details.get("released") else ""
            return f"{counted(details['examinees'], 'examinee')} by {used}; file SHA-256 {details['sha256'][:12]}"
    return ""


def _outcome(each: CutChange) -> str:
    move = raw_cut_move(each.raw_cut_before, each.raw_cut_after)
    how = "Examinee by examinee" if each.paired else "By the table alone"
    before = "" if each.passed_before is None else f", against {each.passed_before:,} before"
    return (
        f"{each.administration}, cut '{each.cut}': the raw cut {move}. "
        f"{how}, {each.now_pass:,} who failed would pass and {each.now_fail:,} who passed would fail. "
        f"In all {each.pass_after:,} of {each.examinees:,} pass{before}."
    )


def _moves(changes: Changes, every_move: bool) -> Iterator[str]:
    commonest = sorted(changes.moves, key=lambda move: -move.examinees)[: None if every_move else MOVES_SHOWN]
    if shown := sorted(commonest, key=lambda move: move.raw):
        columns = as_columns(map(asdict, shown), [field.name for field in fields(Move)])
        known = {name.replace("_", " "): cells for name, cells in columns.items() if cells[0] is not None}
        yield text_table(known, "    ")
    if len(shown) < len(changes.moves):
        command = command_line(["equichain", "diff", changes.form])
        yield f"    These are the commonest scores. `{command}` lists all {len(changes.moves)}."
