"""Examinees' scores by one version's table and some cuts."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.readers.examinees import FileToScore, RawScores
from equichain.storage.versions import Version


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of a file's examinees, in its order.

    `distinct` has the output's columns for each pair of raw score and reason for exclusion that occurs.
    `distinct_row` gives each examinee's row in it, so that millions of examinees take little memory.
    """

    form: str
    version: int | None
    ids: Any
    """As Arrow text. None if the file has no id column."""
    rows: Array
    distinct: dict[str, Array]
    distinct_row: Array
    scored: int
    """How many got a score. A no-show has a row, but no score."""
    cuts: dict[str, float]
    file_digest: str
    overridden: list[str]
    """The checks that the file failed, where a person chose to score it all the same."""
    administration: str | None = None
    date: datetime.date | None = None
    """The date whose cuts applied, if one was known."""
    examinees: FileToScore | None = None
    """The file as it was read, from which the log keeps what is needed to read it again."""

    @property
    def names(self) -> list[str]:
        return [*(["id"] if self.ids is not None else []), "row", *self.distinct]

    def columns(self, chosen: Array | None = None) -> dict[str, Array]:
        """A row for each examinee, or for those at the `chosen` places."""
        at = np.arange(len(self.rows)) if chosen is None else chosen
        own = {} if self.ids is None else {"id": np.array(self.ids.take(at).to_pylist(), dtype=object)}
        shared = {name: cells[self.distinct_row[at]] for name, cells in self.distinct.items()}
        return own | {"row": self.rows[at]} | shared

    def of_candidate(self, candidate: str) -> dict[str, Array]:
        """The rows with an id. A repeater may have several."""
        own = np.zeros(0) if self.ids is None else np.asarray(pc.equal(self.ids, candidate.strip()))
        return self.columns(np.flatnonzero(own))


def converted(examinees: RawScores, version: Version, cuts: dict[str, float], file_digest: str) -> Scores:
    distinct, distinct_row = _distinct_rows(examinees, version, cuts)
    scored, ids, rows = int(np.isfinite(examinees.totals).sum()), examinees.ids, examinees.rows
    return Scores(version.form, version.number, ids, rows, distinct, distinct_row, scored, cuts, file_digest, [])


def _distinct_rows(examinees: RawScores, version: Version, cuts: dict[str, float]) -> tuple[dict[str, Array], Array]:
    """The output's columns for each pair of raw score and reason that occurs, and each examinee's pair."""
    table = version.conversion.columns
    no_score = len(table["raw"])  # NaN sorts after every score
    pairs = np.searchsorted(table["raw"], examinees.totals - 1e-7) * len(examinees.reasons) + examinees.reason
    occurs = np.bincount(pairs) > 0
    rows, reasons = np.divmod(np.flatnonzero(occurs), len(examinees.reasons))
    known, rows = rows < no_score, np.minimum(rows, no_score - 1)
    names = [name for name in ("raw", "equated", "scaled", "reported") if name in table]
    columns = {name: np.where(known, table[name][rows], np.nan) for name in names}
    for cut, needed in cuts.items():
        columns[f"cut {cut}"] = np.where(known, np.where(table["reported"][rows] >= needed, "pass", "fail"), "")
    columns["flag"] = np.where(known, table["flag"][rows], "")
    columns["excluded"] = np.array(examinees.reasons, dtype=object)[reasons]
    labels = {"form": version.form, "state": version.state, "version": version.number}
    columns |= {name: np.full(len(rows), label, dtype=object) for name, label in labels.items()}
    return columns, (occurs.cumsum() - 1)[pairs]
