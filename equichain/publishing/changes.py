"""What differs between two conversions of a form: inputs, reported scores and pass decisions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from equichain.equating.scales import Array
from equichain.pipeline.steps import CODE, LIBRARY
from equichain.publishing.basis import describe, differences
from equichain.publishing.item_changes import ItemChanges, item_changes
from equichain.publishing.pairing import Pairs, differ, paired
from equichain.publishing.scoring import cuts_of
from equichain.schemas.examinee_data import scored_frequencies
from equichain.schemas.source_spec import item_file
from equichain.storage.records import FormRecord
from equichain.storage.stored_steps import StoredAdministration
from equichain.storage.versions import Version


@dataclass(frozen=True)
class FileChange:
    administration: str
    files_before: dict[str, str]
    files_after: dict[str, str]
    examinees_before: int
    examinees_after: int


@dataclass(frozen=True)
class Move:
    """A raw score whose reported score moves or, without a reported scale, whose equated score does."""

    raw: float
    equated_before: float
    equated_after: float
    reported_before: float | None
    reported_after: float | None
    examinees: int


@dataclass(frozen=True)
class CutChange:
    """One cut in one administration, for everyone who gets a score.

    If `paired`, `now_pass` and `now_fail` follow each examinee from the earlier key and table to the later. Otherwise
    they apply both tables to the later totals, at the raw scores that both have.
    """

    administration: str
    cut: str
    raw_cut_before: float | None
    raw_cut_after: float | None
    examinees: int
    now_pass: int
    now_fail: int
    passed_before: int | None
    pass_after: int
    paired: bool


@dataclass(frozen=True)
class Rescored:
    """How many of an administration's examinees get another raw score, and another reported (or else equated) one."""

    administration: str
    examinees: int
    raw_changed: int
    score_changed: int


@dataclass(frozen=True)
class Changes:
    form: str
    before: str
    after: str
    inputs: list[str]
    files: list[FileChange]
    largest_move: float
    """The largest change in an equated score, in size."""
    moves: list[Move]
    outcomes: list[CutChange]
    items: ItemChanges
    rescored: list[Rescored]
    """The administrations whose examinees can be paired, since both versions read the same file."""


def changes(before: Version, after: Version, earlier: Mapping[str, StoredAdministration]) -> Changes:
    """`earlier` has the form's administrations as they were read while `before` was in use."""
    old, new = before.conversion.columns, after.conversion.columns
    raw, old_rows, new_rows = np.intersect1d(old["raw"], new["raw"], return_indices=True)
    old, new = (
        {name: column[rows] for name, column in table.items()} for table, rows in ((old, old_rows), (new, new_rows))
    )
    plan = after.inputs.plan
    data = {name: after.inputs.data[name] for name in plan.administrations_of[after.form] if name in after.inputs.data}
    frequencies = {name: _scored(each)[new_rows] for name, each in data.items()}
    files = {name: plan.administrations[name].file or "" for name in data if name in earlier}
    pairs = {name: found for name, file in files.items() if (found := paired(earlier[name], data[name], file))}
    examinees = np.sum([np.zeros(len(raw), dtype=int), *frequencies.values()], axis=0)
    return Changes(
        form=after.form,
        before=_name(before),
        after=_name(after),
        inputs=list(_inputs(before.record, after.record)) or _software(before, after),
        files=list(_file_changes(before, after)),
        largest_move=float(np.abs(new["equated"] - old["equated"]).max(initial=0)),
        moves=_moves(old, new, examinees),
        outcomes=[
            each
            for name, counts in frequencies.items()
            for each in _cut_changes(before, after, name, earlier.get(name), pairs.get(name), Pairs(raw, raw, counts))
        ],
        items=item_changes(before, after),
        rescored=[_rescored(before, after, name, each) for name, each in pairs.items()],
    )


def _scored(data: StoredAdministration) -> Array:
    return scored_frequencies(data.summary)


def _looked_up(version: Version, column: str, totals: Array) -> Array:
    """A column of the table at each total, and NaN where there is none."""
    table = version.conversion.columns
    values: Array = np.append(table[column], np.nan)[np.searchsorted(table["raw"], totals - 1e-7)]
    return values


def _rescored(before: Version, after: Version, name: str, pairs: Pairs) -> Rescored:
    column = "reported" if all("reported" in each.conversion.columns for each in (before, after)) else "equated"
    scores = _looked_up(before, column, pairs.before), _looked_up(after, column, pairs.after)
    raw, score = (int(pairs.counts @ differ(*each)) for each in ((pairs.before, pairs.after), scores))
    return Rescored(name, int(pairs.counts.sum()), raw, score)


def _name(version: Version) -> str:
    if version.number:
        return f"version {version.number}"
    return "the earlier draft" if version.state == "outdated" else "the draft"


def _inputs(before: FormRecord, after: FormRecord) -> Iterator[str]:
    for name, now in differences(after.basis, before.basis).items():
        yield describe(name, before.basis.get(name), now)
    for form, trace in after.rests_on.items():
        if before.rests_on.get(form, trace) != trace:
            yield f"Form {form}, on which it rests, changed."


def _software(before: Version, after: Version) -> list[str]:
    was, now = (version.chain.record.ingredients for version in (before, after))
    other = any(was[part] != now[part] for part in (CODE, LIBRARY))
    return ["Its inputs are the same. It was computed by other software."] if other else []


def _file_changes(before: Version, after: Version) -> Iterator[FileChange]:
    """A later form's item list is read to find its anchor, and is no change to this form."""
    plan = after.inputs.plan
    lists = {item_file(form.items) for form in plan.forms.values()} - {item_file(plan.forms[after.form].items)}
    for name, now in after.data.items():
        if (was := before.data.get(name)) and before.record.basis[f"data:{name}"] != after.record.basis[f"data:{name}"]:
            files = {file: digest for file, digest in now.sources.items() if file in was.sources or file not in lists}
            yield FileChange(name, was.sources, files, was.summary["examinees"], now.summary["examinees"])


def _moves(old: dict[str, Array], new: dict[str, Array], examinees: Array) -> list[Move]:
    unreported = np.full(len(examinees), None)
    was, now = old.get("reported", unreported), new.get("reported", unreported)
    moved = was != now if "reported" in old | new else np.abs(new["equated"] - old["equated"]) > 1e-9
    columns = (new["raw"], old["equated"], new["equated"], was, now, examinees)
    return [Move(*row) for row in zip(*(column[moved].tolist() for column in columns), strict=True)]


def _cut_changes(
    before: Version,
    after: Version,
    name: str,
    earlier: StoredAdministration | None,
    pairs: Pairs | None,
    unpaired: Pairs,
) -> Iterator[CutChange]:
    """Both tables meet the later version's cuts, unless the scale itself has changed: then each meets its own.

    A raw cut is what it reported under each version.
    """
    if not (before.reporting and after.reporting):
        return
    date, totals = after.inputs.plan.administrations[name].date, pairs or unpaired
    cuts, same_scale = cuts_of(after, date), before.record.basis["scale"] == after.record.basis["scale"]
    earlier_cuts = cuts_of(after, date, tables=before) if same_scale else cuts_of(before, date)
    was, now = _looked_up(before, "reported", totals.before), _looked_up(after, "reported", totals.after)
    later = after.inputs.data[name]
    if earlier and "scored_frequencies" not in earlier.summary and _scored(later).sum() != later.summary["examinees"]:
        earlier = None  # Store format 1 counted only the equating sample, which is not comparable with everyone.
    for cut, score in cuts.items():
        needed = earlier_cuts.get(cut, score)
        raw_cut_before, passed_before = at_cut(before, earlier, needed)
        raw_cut_after, pass_after = at_cut(after, later, score)
        yield CutChange(
            administration=name,
            cut=cut,
            raw_cut_before=raw_cut_before,
            raw_cut_after=raw_cut_after,
            examinees=int(_scored(later).sum()),
            now_pass=int(totals.counts @ ((now >= score) & ~(was >= needed))),
            now_fail=int(totals.counts @ ((was >= needed) & ~(now >= score))),
            passed_before=passed_before,
            pass_after=pass_after or 0,
            paired=pairs is not None,
        )


def at_cut(version: Version, data: StoredAdministration | None, score: float) -> tuple[float | None, int | None]:
    """A version's raw cut, and how many of an administration pass by it."""
    table = version.conversion.columns
    passing = table["reported"] >= score
    return float(table["raw"][passing][0]) if passing.any() else None, int(_scored(data) @ passing) if data else None
