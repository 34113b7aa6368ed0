"""Fixed-width records, whose fields the plan's `positions` give."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.cells import Cells
from equichain.readers.record_titles import without_titles
from equichain.readers.sheet import Sheet, Wanted, end_positions, locate, names_a_person
from equichain.readers.text_lines import SPACE, Lines, Span
from equichain.schemas.faults import faults_at, refuse

_BLANK, _DIGIT, _LETTER, _OTHER = range(4)
_KINDS = np.array(
    [
        _BLANK if code <= SPACE else _DIGIT if chr(code).isdigit() else _LETTER if chr(code).isalpha() else _OTHER
        for code in range(128)
    ],
    np.uint8,
)
_TAB = "has a tab, which leaves the positions unknown. Put spaces for it or, if tabs separate the columns, give names."
_UNDECODED = 'is in another encoding, so its characters cannot be counted. Name it: encoding = "cp1252".'
_BYTES = 'has accents, and is as long as the other records only if bytes are counted. Say encoding = "latin-1".'
_SHIFTED = (
    "seems shifted: its characters are not where the other records have theirs. Align the record or, if it has a "
    "field there that the others leave blank, add that field to positions."
)
_SHORT = (
    "ends before this field does, unlike the other records, so characters may have been lost. Restore them or, if "
    "the last answers were omitted, fill the record out with spaces."
)
_CUT = (
    "the file ends within this field, so it may have been cut short. Export it again or, if the value is whole, end "
    "the line."
)


def read_fixed_width(source: str, content: bytes, wanted: Wanted, positions: Mapping[str, Span]) -> Sheet:
    """The wanted fields of a text in UTF-8. `positions` count from 1, and include the last character."""
    spans = {name: (first - 1, last) for name, (first, last) in sorted(positions.items(), key=lambda each: each[1])}
    header = list(spans)
    used = {header[at]: spans[header[at]] for at in locate(source, header, wanted).values()}
    lines, faults = without_titles(Lines.of(source, content), used or spans)
    if not len(lines):
        raise DataError(f"{source}: has no records. Check the export.")
    if used:
        _refuse_uncountable(source, lines, max(stop for _, stop in used.values()))
    sheet = lines.sheet(source, wanted, header, list(spans.values()))
    for name, span in used.items():
        _refuse_misplaced(source, lines, name, span, spans)
        for marked, problem in _out_of_line(lines, name, span, spans):
            faults += faults_at(lines.rows[marked], name, problem)
    refuse(source, faults)
    ends = [*sheet.ends, *_unlisted_ends(lines, spans)]
    return replace(sheet, ends=ends, advice="Every field in use must be in positions.")


def _unlisted_ends(lines: Lines, spans: Mapping[str, Span]) -> list[tuple[str, Cells]]:
    """What the first and last records have between the fields, where a label such as KEY may stand."""
    outer = lines[end_positions(len(lines))]
    edges = [0, *(edge for span in spans.values() for edge in span), int(outer.filled.max())]
    gaps = [(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < stop]
    return [("", pc.ascii_trim_whitespace(outer.cells(*gap))) for gap in gaps]


def _refuse_uncountable(source: str, lines: Lines, stop: int) -> None:
    """Refuse records in which a character's position is not known."""
    for mark, problem in (("\t", _TAB), ("\ufffd", _UNDECODED)):
        if (mark.isascii() or len(lines.codes) < len(lines.content)) and mark.encode() in lines.content:
            marked = pc.match_substring(pc.utf8_slice_codeunits(lines.texts, 0, stop), mark)
            refuse(source, faults_at(lines.rows[np.asarray(marked)], "", problem))
    if len(lines.codes) < len(lines.content):
        sizes = np.asarray(pc.binary_length(lines.texts))
        accented = ~np.asarray(pc.string_is_ascii(pc.utf8_slice_codeunits(lines.texts, 0, stop)))
        usual = sizes[~accented].max() if not accented.all() else np.median(sizes)
        if accented.any() and sizes.max() == usual and (sizes[accented] == usual).mean() >= 0.5:
            refuse(source, faults_at(lines.rows[accented] if np.ptp(lines.lengths) else np.arange(0), "", _BYTES))


def _taken(place: int, spans: Mapping[str, Span]) -> bool:
    return place < 0 or any(start <= place < stop for start, stop in spans.values())


def _refuse_misplaced(source: str, lines: Lines, name: str, span: Span, spans: Mapping[str, Span]) -> None:
    """Refuse positions that fit none of the records."""
    start, stop = span
    given = f"{source}: positions puts '{name}' at characters {start + 1} to {stop}"
    if (longest := lines.lengths.max()) <= start and (name.casefold() == "responses" or len(lines) >= 10):
        raise DataError(f"{given}, but no record is longer than {longest}. Correct the positions.")
    some = lines[:: len(lines) // 1000 + 1]
    separated = all(re.search("[;|]|,(?![0-9 ])|^,", text[start:stop]) for text in some.plain())
    if separated and not names_a_person(name):
        raise DataError(f"{given}, where each record has a separator. Correct the positions, or give names.")
    first, last, before, after = (_KINDS[some.column(place)] for place in (start, stop - 1, start - 1, stop))
    # A number often starts with a space, but few examinees omit the same answer.
    enough, share = (3, 0.25) if name.casefold() == "responses" else (10, 0.5)
    for edge, beyond, place, far in ((first, before, start - 1, last), (last, after, stop, first)):
        cut = (edge == beyond) & (edge != _BLANK)
        if len(some) >= enough and not _taken(place, spans) and not far.any() and cut.mean() > share:
            raise DataError(
                f"{given}, but its values seem to take in character {place + 1}. Correct the positions or, if "
                "another field is there, add it to positions."
            )


def _out_of_line(lines: Lines, name: str, span: Span, spans: Mapping[str, Span]) -> Iterator[tuple[Array, str]]:
    """The records whose field does not start or end where it does in most.

    A short record alone proves nothing, since editors remove the trailing spaces of omitted answers.
    """
    start, stop = span
    first, last, before, after = (_KINDS[lines.column(place)] for place in (start, stop - 1, start - 1, stop))
    some = lines[:: len(lines) // 1000 + 1]
    shortfall = int(np.quantile(some.filled, 0.75, method="higher")) - lines.filled
    shifted = np.zeros(len(lines), bool)
    if not _taken(stop, spans) and (after == _BLANK).mean() >= 0.5:
        shifted |= after != _BLANK
    if not _taken(start - 1, spans) and (before == _BLANK).mean() >= 0.5:
        # A long name may reach the field from the left. A field that starts early has spaces just before it.
        for back in range(1, 9):
            at = np.flatnonzero((before != _BLANK) & (shortfall >= back))
            shifted[at] |= lines[at].column(start - 1 - back) == SPACE
    inner = _KINDS[some.grid(min(start + 3, stop - 1), stop)]
    for left, right in ((_DIGIT, _LETTER), (_LETTER, _DIGIT)):
        if ((before == left) & ((first == right) | (first == _BLANK))).mean() >= 0.75 and (first == right).any():
            shifted |= (before == right) & (first == right) & (shortfall > 0)
            if name.casefold() == "responses" and not (inner == left).any():
                shifted |= (before == left) & (first == left)
        if ((after == right) & ((last == left) | (last == _BLANK))).mean() >= 0.75 and (last == left).any():
            shifted |= ((last == right) & (shortfall > 0)) | ((after == left) & (shortfall < 0))
    # Where the records go on past this field and nearly all end together, one that is longer has gained characters.
    length = int(np.median(some.lengths))
    if stop < length and (some.lengths == length).mean() >= 0.9 and (after != _BLANK).mean() >= 0.5:
        shifted |= (lines.filled > length) & (not _taken(length, spans))
    yield shifted, _SHIFTED
    within = (lines.lengths < stop) & (lines.filled > start)
    ends_within = len(lines) > 1 and within[-1] and lines.starts[-1] + lines.lengths[-1] == len(lines.codes)
    if ends_within and within.sum() == 1 and name.casefold() != "responses" and not names_a_person(name):
        yield within, _CUT
    if name.casefold() == "responses" and (short := within & ~shifted).any():
        padded = ((lines.lengths >= stop) & (lines.filled < stop)).sum() > short.sum()
        if padded or (short.mean() <= 0.02 and not (lines[~short].grid(start, stop) == SPACE).any()):
            yield short, _SHORT
