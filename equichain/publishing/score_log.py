"""The log's record of a scoring, from which its output can be made again with only the examinees' file."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError
from equichain.pipeline.digests import digest_of, installed
from equichain.publishing.scores import Scores, converted
from equichain.readers.examinees import FileToScore, RawScores, read_totals
from equichain.readers.item_lists import key_table
from equichain.schemas.source_spec import FormItems, SourceSpec
from equichain.shell import quoted
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.parquet import get_table, put_table
from equichain.storage.records import Entry, StepRecord
from equichain.storage.references import Ref, sha256
from equichain.storage.store import Store

_DATA, _KEY = "the file that was scored", "the key that it was scored by"
"""These stand for the files' names. A candidate's own file may be named for them."""


class Output:
    """An output's bytes in one format, and the SHA-256 of those that have been taken."""

    def __init__(self, output_format: str, chunks: Iterable[bytes]) -> None:
        self.format, self._chunks, self._hash = output_format, iter(chunks), hashlib.sha256()

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._chunks:
            self._hash.update(chunk)
            yield chunk

    def digest(self) -> str:
        """Of the whole output, which this uses up."""
        for _ in self:
            pass
        return self._hash.hexdigest()


def record_scoring(store: Store, scores: Scores, output: Output, reason: str | None = None) -> None:
    """Log that scores were written."""
    details = scoring_details(store, scores, output)
    while not log.append(store, log.latest(store), "score", details, reason=reason):
        pass


def scoring_details(store: Store, scores: Scores, output: Output) -> dict[str, Any]:
    """What the log says of a scoring. This stores how the file was read."""
    assert scores.examinees
    details: dict[str, Any] = {"form": scores.form, "version": scores.version, "examinees": scores.scored}
    details |= {"cuts": scores.cuts, "sha256": scores.file_digest, "state": scores.distinct["state"][0]}
    details |= {"administration": scores.administration, "date": scores.date and str(scores.date)}
    details |= {"output": {"format": output.format, "sha256": output.digest()}}
    details |= {"reading": _store_reading(store, scores.examinees, scores.file_digest)}
    return details | ({"overridden": scores.overridden} if scores.overridden else {})


def scorings_of(history: History, file_digest: str) -> Iterator[Entry]:
    """The entry of each time that a file was scored, the latest first."""
    entries = (entry for _, entry in log.entries(history.store, history.entry))
    return (entry for entry in entries if entry.action == "score" and entry.details["sha256"] == file_digest)


def regenerable(history: History, file: Path, content: bytes, number: int | None = None) -> list[Entry]:
    """The scorings of a file whose outputs the log has digests of, oldest first, or the one with this `number`."""
    entries = [entry for entry in scorings_of(history, sha256(content)) if number in (None, entry.number)][::-1]
    if not entries:
        raise DataError(
            f"{file}: the log has no scoring of a file with these bytes{f' in entry {number}' if number else ''}. "
            "Give the very file that was scored: one that was saved again has another SHA-256. See `equichain log`."
        )
    if not (recorded := [entry for entry in entries if "output" in entry.details]):
        said = entries[-1].details
        raise PlanError(
            f"{file}: was scored by Equichain 0.1.0, which logged no digest of the output. Use `equichain score` with "
            f"--form {quoted(said['form'])} --version {said['version']}."
        )
    return recorded


def regenerated(history: History, entry: Entry, file: Path, content: bytes) -> Scores:
    """The scores of a log entry, worked out again from the file's answers or totals and the store."""
    said, store = entry.details, history.store
    step = store.get(said["reading"], StepRecord)
    key = {_KEY: store.read(step.outputs["key"])} if "key" in step.outputs else {}
    spec = SourceSpec.model_validate(step.facts["spec"] | {"file": str(file)})
    ids, rows, totals = read_totals(spec, {str(file): content, **key})
    reason, unscored = np.zeros(len(rows), int), np.zeros(len(rows), bool)
    if "excluded" in step.outputs:
        excluded = get_table(store, step.outputs["excluded"])
        reason, unscored = excluded["reason"].astype(int), excluded["unscored"] > 0
    examinees = RawScores(ids, rows, np.where(unscored, np.nan, totals), step.facts["reasons"], reason)
    version = replace(history.published(said["form"], said["version"]), state=said["state"])
    return converted(examinees, version, said["cuts"], said["sha256"])


def _store_reading(store: Store, examinees: FileToScore, file_digest: str) -> Ref:
    """Who was excluded is stored row by row, since lists of ids are not. No package holds that, or the key."""
    spec, items, outputs, given = examinees.spec, examinees.key.values(), dict[str, Ref](), None
    if items:
        outputs["key"] = put_table(store, key_table(items))
        given = FormItems(form=spec.printed, items=_KEY, unscored=tuple(item.name for item in items if not item.scored))
    if (unscored := np.isnan(examinees.totals)).any() or examinees.reason.any():
        marks: dict[str, Array] = {"reason": examinees.reason.astype(np.int32), "unscored": unscored.astype(np.int8)}
        outputs["excluded"] = put_table(store, marks)
    unnamed = spec.model_copy(update={"file": _DATA, "items": given})
    facts = {"spec": unnamed.model_dump(mode="json"), "reasons": examinees.reasons}
    ingredients, software = {"data": file_digest, "option": digest_of(facts)}, {"equichain": installed("equichain")}
    return store.put(StepRecord("score", spec.form, digest_of(ingredients), ingredients, software, {}, outputs, facts))
