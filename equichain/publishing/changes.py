"""What differs between two conversions of a form: inputs, reported scores and pass decisions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from equichain.equating.chain.conversions import decide
from equichain.equating.scales import Array
from equichain.pipeline.steps import CODE, LIBRARY
from equichain.publishing.basis import describe, differences
from equichain.storage.records import FormRecord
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
    """One cut in one administration. `now_pass` and `now_fail` apply both tables to the later data, at the
    raw scores that both have.

    `passed_before` is by the earlier table and data. Ids are not stored, so whose raw score changed is not known.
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


def changes(before: Version, after: Version) -> Changes:
    old, new = before.conversion.columns, after.conversion.columns
    raw, old_rows, new_rows = np.intersect1d(old["raw"], new["raw"], return_indices=True)
    old, new = (
        {name: column[rows] for name, column in table.items()} for table, rows in ((old, old_rows), (new, new_rows))
    )
    plan = after.inputs.plan
    data = {name: after.inputs.data[name] for name in plan.administrations_of[after.form] if name in after.inputs.data}
    frequencies = {name: np.array(each.summary["frequencies"])[new_rows] for name, each in data.items()}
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
            each for name, counts in frequencies.items() for each in _cut_changes(before, after, name, old, new, counts)
        ],
    )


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
    for name, now in after.data.items():
        if (was := before.data.get(name)) and before.record.basis[f"data:{name}"] != after.record.basis[f"data:{name}"]:
            yield FileChange(name, was.sources, now.sources, was.summary["examinees"], now.summary["examinees"])


def _moves(old: dict[str, Array], new: dict[str, Array], examinees: Array) -> list[Move]:
    unreported = np.full(len(examinees), None)
    was, now = old.get("reported", unreported), new.get("reported", unreported)
    moved = was != now if "reported" in old | new else np.abs(new["equated"] - old["equated"]) > 1e-9
    columns = (new["raw"], old["equated"], new["equated"], was, now, examinees)
    return [Move(*row) for row in zip(*(column[moved].tolist() for column in columns), strict=True)]


def _cut_changes(
    before: Version, after: Version, name: str, old: dict[str, Array], new: dict[str, Array], counts: Array
) -> Iterator[CutChange]:
    """Both tables meet today's cuts, unless the scale itself has changed: then each meets its own."""
    scale, earlier_scale = after.inputs.plan.scale, before.inputs.plan.scale
    if not (scale and earlier_scale):
        return
    date = after.inputs.plan.administrations[name].date
    same_scale = before.record.basis["scale"] == after.record.basis["scale"]
    earlier_cuts = (scale if same_scale else earlier_scale).cuts_on(date)
    for cut, score in scale.cuts_on(date).items():
        earlier = earlier_cuts.get(cut, score)
        was, now = old["reported"] >= earlier, new["reported"] >= score
        raw_cut_before, passed_before = _at_cut(before, name, cut, earlier)
        raw_cut_after, pass_after = _at_cut(after, name, cut, score)
        yield CutChange(
            administration=name,
            cut=cut,
            raw_cut_before=raw_cut_before,
            raw_cut_after=raw_cut_after,
            examinees=after.inputs.data[name].summary["examinees"],
            now_pass=int(counts @ (now & ~was)),
            now_fail=int(counts @ (was & ~now)),
            passed_before=passed_before,
            pass_after=pass_after or 0,
        )


def _at_cut(version: Version, name: str, cut: str, score: float) -> tuple[float | None, int | None]:
    """A version's raw cut, and how many of an administration pass by it: None if they did not take its form then."""
    assert version.reporting
    conversion, inputs = version.conversion, version.inputs
    taken = name in inputs.data and name in inputs.plan.administrations_of[version.form]
    counts = np.array(inputs.data[name].summary["frequencies"]) if taken else np.ones_like(conversion.columns["raw"])
    decision = decide(conversion, version.reporting, name, counts, cut, score)
    return decision.raw_cut, round(decision.pass_rate * decision.n) if taken else None
