"""A column's cells as numbers, labels or ids, however they were typed."""

import re
from collections.abc import Collection, Iterator
from decimal import Context
from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from equichain.equating.scales import Array
from equichain.schemas.reading import fold
from equichain.schemas.rules import AMBIGUOUS, TEXT

Cells = Any
"""A NumPy array where the source held numbers, and otherwise an Arrow array of text without nulls."""

MISSING = frozenset(["", ".", "-", "na", "n/a", "#n/a", "nan", "null", "#null!", "abs", "absent"])
_NUMBER = re.compile(
    r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-][0-9]{1,3})?"
)  # software signs an exponent; 1e1 is a slip
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,][0-9]{3})+")
_SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}([ '][0-9]{3})+([.,][0-9]+)?")
_LAST_BYTES = np.array([256**8 - 256 ** (8 - count) for count in range(9)], np.uint64)
_FORCED_TEXT = re.compile(r"^'|^=\"(.*)\"$")


def text_of(value: Any) -> str:
    """A cell as a spreadsheet shows it: 7.0 is 7, and nothing is empty."""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value)


def distinct(cells: Cells) -> tuple[list[str], Array]:
    """The distinct cells, and each row's position among them. Only those need to be understood."""
    if isinstance(cells, np.ndarray):
        values, codes = np.unique(cells, return_inverse=True)
        return [text_of(value) for value in values.tolist()], codes
    encoded = _encoded(cells)
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def _encoded(cells: Cells) -> Any:
    return pc.dictionary_encode(cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells)


def _plain(text: str) -> str:
    if "_" in text and _NUMBER.fullmatch(text.replace("_", "").strip()):
        return text.strip()  # folding would take the mark for a space, and make a number of 1_
    text = _FORCED_TEXT.sub(r"\1", fold(text)).replace("−", "-")
    return re.sub("[ ']", "", text) if _SPACED.fullmatch(text) else text


def label(text: str) -> str:
    """A value as it is compared: without case or spacing, and with 1.0 and 01 both 1."""
    text = _plain(text)
    if not _NUMBER.fullmatch(text):
        return text
    exact = Context(prec=len(text))  # a float would merge long numbers
    return format(exact.normalize(exact.plus(exact.create_decimal(text.replace(",", ".")))), "f")


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_plain(text)))


def among(cells: Cells, values: Collection[str]) -> Array:
    """Which cells are one of the values."""
    texts, codes = distinct(cells)
    wanted = set(map(label, values))
    return np.asarray(np.array([label(text) in wanted for text in texts], dtype=bool)[codes])


def integers(cells: Cells) -> Array | None:
    """The cells, if all are plain integers. That is the usual case, and the quickest to read."""
    if isinstance(cells, np.ndarray):
        return cells if cells.dtype.kind in "iu" else None
    # A cast would also take 0x10, and is slow to fail.
    if not (len(cells) == 0 or cells[0].as_py().lstrip("-").isdecimal()) or not _digits(cells):
        return None
    try:
        return np.asarray(cells.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def _digits(cells: Cells) -> bool:
    def only_digits(texts: Cells) -> bool:
        return bool(pc.all(pc.ascii_is_decimal(texts), min_count=0).as_py())

    return only_digits(cells) or only_digits(pc.ascii_ltrim(cells, "-"))


def all_differ(values: Array) -> bool:
    return _ascending(values) or _ascending(np.sort(values))


def numbers(cells: Cells, missing: Collection[str] = (), largest: float = 0, thousands: str | None = None) -> Array:
    """Cells as floats: NaN for a blank or missing code, `TEXT` for text and `AMBIGUOUS` for such as 1,000.

    A number is ambiguous only if reading its mark as grouping thousands would not pass `largest`.
    A column of truth values is text where scores can pass 1.
    """
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "b" and largest > 1:
        return np.full(len(cells), TEXT)
    if (whole := integers(cells)) is not None:
        cells = whole
    if isinstance(cells, np.ndarray):
        values = cells.astype(float, copy=False)
        coded = [float(code) for code in map(label, missing) if _NUMBER.fullmatch(code)]
        return np.where(np.isin(values, coded), np.nan, values) if coded else values
    texts, codes = distinct(cells)
    texts = [_plain(text) for text in texts]
    if thousands:
        grouped = re.compile(rf"[+-]?[1-9][0-9]{{0,2}}({re.escape(thousands)}[0-9]{{3}})+([.,][0-9]+)?")
        texts = [text.replace(thousands, "") if grouped.fullmatch(text) else text for text in texts]
    absent, doubtful = MISSING | set(map(label, missing)), set() if thousands else _doubtful(texts, largest)
    values = np.array([AMBIGUOUS if text in doubtful else _number(text, absent) for text in texts], float)
    return np.asarray(values[codes])


def item_numbers(cells: Cells, missing: Collection[str], largest: float) -> Array:
    """As `numbers`, for item scores. TRUE is 1 and FALSE is 0, where no score passes 1."""
    values = numbers(cells, missing, largest)
    if largest == 1 and not isinstance(cells, np.ndarray) and (values == TEXT).any():
        return np.select([among(cells, ["true"]), among(cells, ["false"])], [1, 0], values)
    return values


def _number(text: str, absent: Collection[str]) -> float:
    if label(text) in absent:
        return np.nan
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else TEXT


def _doubtful(texts: list[str], largest: float) -> set[str]:
    """The cells whose mark could group thousands, unless the column shows that it is a decimal mark."""
    grouped = {text for text in texts if _GROUPED.fullmatch(text)}
    numeric = {text for text in texts if _NUMBER.fullmatch(text)}
    decimal = {mark for mark in ".," for text in numeric - grouped if mark in text}
    if all("." in text for text in numeric):
        decimal.add(".")
    return {text for text in grouped if text[-4] not in decimal and abs(float(re.sub("[.,]", "", text))) <= largest}


def id_texts(cells: Cells) -> Any:
    """Ids as Arrow text, with leading zeros and without surrounding spaces."""
    if isinstance(cells, np.ndarray):
        texts, codes = distinct(cells)
        return pa.array(texts, pa.string()).take(codes)
    # As signed numbers, the bytes of every kind of space are at most 32.
    spaced = any(np.frombuffer(content, np.int8).min() <= 32 for content in text_bytes(cells))
    return pc.utf8_trim_whitespace(cells) if spaced else cells


def text_bytes(texts: Cells) -> list[Any]:
    """The buffers that hold some texts, and perhaps others that they were sliced from."""
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    return [content for chunk in chunks if (content := chunk.buffers()[2])]


def is_empty(cells: Cells) -> Array:
    if isinstance(cells, np.ndarray):
        return np.asarray(cells != cells)
    return np.asarray((np.asarray(pc.binary_length(cells)) == 0) | np.asarray(pc.utf8_is_space(cells)))


def first_occurrence(cells: Cells) -> Array:
    """For each cell, the position of the first one equal to it."""
    own = np.arange(len(cells))
    if len(cells) < 2 or (_ascending(cells) if isinstance(cells, np.ndarray) else all_differ(endings(cells))):
        return own
    if isinstance(cells, np.ndarray):
        _, first, codes = np.unique(cells, return_index=True, return_inverse=True)
        return first[codes]
    codes = _encoded(cells).indices.to_numpy()
    # Codes are given in order of appearance, so each first occurrence raises the running maximum.
    return np.asarray(np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[codes])


def endings(texts: Cells) -> Array:
    """Each text's last eight bytes as one number, whose highest byte is the last. They tell most ids apart."""
    return np.concatenate([np.zeros(0, np.uint64), *starmap(_last_eight, _chunks(texts))])


def highest_last_byte(texts: Cells) -> int:
    """The highest byte in which any of the texts ends, or 0 if all are empty."""
    ends = (content.take(bounds[bounds.searchsorted(1) :] - 1) for content, bounds in _chunks(texts))
    return max((int(each.max(initial=0)) for each in ends), default=0)


def _chunks(texts: Cells) -> Iterator[tuple[Array, Array]]:
    """The bytes of each run of texts, and where in them each text starts and the last one ends."""
    for chunk in filter(len, texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]):
        _, offsets, content = chunk.buffers()
        kind = np.int64 if pa.types.is_large_string(chunk.type) else np.int32
        bounds = np.frombuffer(offsets, kind, chunk.offset + len(chunk) + 1)[chunk.offset :]
        yield (
            np.frombuffer(content or b"", np.uint8)[bounds[0] : bounds[-1]],
            np.subtract(bounds, bounds[0], dtype=np.intp),
        )


def _last_eight(content: Array, bounds: Array) -> Array:
    padded = bytes(8) + content.data
    last: Array = np.ndarray(len(padded) - 7, "S8", padded, strides=1)[bounds[1:]].view("<u8")
    lengths = bounds[1:] - bounds[:-1]
    return last if lengths.min() >= 8 else last & _LAST_BYTES.take(lengths, mode="clip")


def _ascending(values: Array) -> bool:
    return bool((values[1:] > values[:-1]).all())


def take(cells: Cells, positions: Array) -> Cells:
    return cells[positions] if isinstance(cells, np.ndarray) else cells.take(positions)
