"""The candidates of a file whose scores or decisions differ between two versions of their form."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import PlanError
from equichain.publishing.compared_versions import newest
from equichain.publishing.pairing import differ
from equichain.publishing.program_state import ProgramState
from equichain.publishing.scores import Scores, converted
from equichain.publishing.scoring import as_applied, read_by, sitting
from equichain.publishing.wrong_form import signs_of_another_form
from equichain.readers.source_files import file_bytes
from equichain.storage.references import sha256


@dataclass(frozen=True)
class Rescoring:
    before: Scores
    after: Scores
    columns: dict[str, Array]
    """A row for each candidate who differs: the id, the row, and each score and decision before and after."""
    decisions_changed: int
    doubts: list[str]
    """Signs that the file is another form's, or that the later key does not fit it."""


def rescore(
    state: ProgramState,
    file: Path,
    start: int | None = None,
    end: int | None = None,
    form: str | None = None,
    administration: str | None = None,
    date: datetime.date | None = None,
) -> Rescoring:
    """From version `start` to `end`, by default the newest conversion and the one before. Holds do not apply."""
    digest = sha256(content := file_bytes(Path(), str(file)))
    form, administration, date = sitting(state, file, digest, form, administration, date)
    later = newest(state, form) if end is None else state.history.published(form, end)
    if later.number and later.number == (start or 1):
        raise PlanError(f"There is nothing to compare version {later.number} of form {form} with. See `equichain log`.")
    earlier = state.history.published(form, later.number - 1 if start is None and later.number else start)
    scores = []
    for version in (earlier, later):
        examinees = read_by(state, version, file, content, administration)
        scores.append(converted(examinees, *as_applied(state, version, digest, date), digest))
    signs = signs_of_another_form(state.project, state.history, later, examinees, digest)
    before, after = scores
    return Rescoring(before, after, *_differences(before, after), [sign.message for sign in signs])


def _differences(before: Scores, after: Scores) -> tuple[dict[str, Array], int]:
    score = "reported" if "reported" in before.distinct.keys() & after.distinct.keys() else "equated"
    cuts = [f"cut {name}" for name in before.cuts | after.cuts]

    def both(name: str) -> list[Array]:
        """A cut that one version lacks gives no decision."""
        return [
            side.distinct.get(name, np.full(len(side.distinct["raw"]), ""))[side.distinct_row]
            for side in (before, after)
        ]

    decided = np.any([np.zeros(len(after.rows), bool), *(np.not_equal(*both(cut)) for cut in cuts)], axis=0)
    chosen = np.flatnonzero(decided | differ(*both("raw")) | differ(*both(score)))
    columns = {name: cells for name, cells in after.columns(chosen).items() if name in ("id", "row")}
    for name in ("raw", score, *cuts):
        was, now = both(name)
        columns |= {f"{name} before": was[chosen], f"{name} after": now[chosen]}
    return columns, int(decided.sum())
