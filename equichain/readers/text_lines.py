"""A text's lines, from which the same characters of every line are taken at once."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from equichain.equating.scales import Array
from equichain.errors import DataError
from equichain.readers.cells import Cells
from equichain.readers.sheet import Sheet, Wanted, check_size, end_positions, locate

SPACE = ord(" ")
MAX_CHARACTERS = 2_000_000_000
Span = tuple[int, int]
"""A part of each line, as a Python slice gives it."""
_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class Lines:
    """Some lines of a text. Each reads as if it went on in spaces."""

    content: bytes
    """The whole text, in UTF-8."""
    codes: Array
    """One byte for each of its characters, with "?" for any that is not ASCII."""
    starts: Array
    lengths: Array
    """Without the line's end."""
    rows: Array
    """Each line's number, from 1."""

    @classmethod
    def of(cls, source: str, content: bytes) -> Self:
        plain = content if content.isascii() else content.decode().encode("ascii", "replace")
        codes, ends = np.frombuffer(plain, np.uint8), _line_ends(source, plain)
        starts = np.concatenate([[0], ends[:-1] + 1])
        lengths = ends - starts
        if b"\r" in plain:
            lengths -= (returns := (lengths > 0) & (codes.take(ends - 1, mode="clip") == ord("\r")))
            if plain.count(b"\r") > returns.sum():
                return cls.of(source, re.sub(rb"\r\r?\n|\r", b"\n", content))
        return cls(content, codes, starts, lengths, np.arange(1, len(ends) + 1))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Array | slice) -> Self:
        return replace(self, starts=self.starts[which], lengths=self.lengths[which], rows=self.rows[which])

    @cached_property
    def filled(self) -> Array:
        """Each line's length without its trailing spaces."""
        filled = self.lengths.copy()
        at = np.flatnonzero((filled > 0) & (self.codes.take(self.starts + filled - 1, mode="clip") <= SPACE))
        while len(at):
            back = np.arange(max(1, min(_BLOCK // len(at), filled[at].max())))
            marked = self.codes.take((self.starts[at] + filled[at] - 1)[:, None] - back, mode="clip") > SPACE
            found = marked.any(axis=1)
            filled[at] = np.maximum(filled[at] - np.where(found, marked.argmax(axis=1), len(back)), 0)
            at = at[~found & (filled[at] > 0)]
        return filled

    def column(self, place: int) -> Array:
        """The code of one character of each line."""
        within = (self.lengths > place) & (place >= 0)
        return np.where(within, self.codes.take(self.starts + place, mode="clip"), np.uint8(SPACE))

    def grid(self, start: int, stop: int) -> Array:
        """The characters' codes, with a row for each line."""
        width, last = stop - start, len(self.codes) - (stop - start)
        if last < 0:
            grid = np.empty((len(self), width), np.uint8)
        else:
            grid = sliding_window_view(self.codes, width)[np.minimum(self.starts + start, last)]
        short, places = np.flatnonzero(self.lengths < stop), np.arange(start, stop)
        for at in np.array_split(short, len(short) * width // _BLOCK + 1):
            late = at[self.starts[at] + start > last]
            grid[late] = self.codes.take(self.starts[late, None] + places, mode="clip")
            grid[at] = np.where(places < self.lengths[at, None], grid[at], np.uint8(SPACE))
        return grid

    def cells(self, start: int, stop: int) -> Cells:
        """The same characters as text."""
        grid, width = self.grid(start, stop), stop - start
        if len(self.codes) < len(self.content) and (grid == ord("?")).any():
            return pc.utf8_rpad(pc.utf8_slice_codeunits(self.texts, start, stop), width)
        offsets = np.arange(len(self) + 1, dtype=np.int32) * width
        return pa.StringArray.from_buffers(len(self), pa.py_buffer(offsets), pa.py_buffer(grid))

    @cached_property
    def texts(self) -> Cells:
        """The lines as text."""
        ends = np.concatenate([[0], np.minimum(_line_ends("", self.content) + 1, len(self.content))])
        every = pa.StringArray.from_buffers(
            len(ends) - 1, pa.py_buffer(ends.astype(np.int32)), pa.py_buffer(self.content)
        )
        return pc.utf8_rtrim(every.take(self.rows - 1), "\r\n")

    def plain(self) -> list[str]:
        """A few lines as text, with "?" for any character that is not ASCII."""
        spans = zip(self.starts.tolist(), self.filled.tolist(), strict=True)
        return [self.codes[start : start + length].tobytes().decode() for start, length in spans]

    def sheet(self, source: str, wanted: Wanted, header: list[str], spans: list[Span]) -> Sheet:
        """The wanted columns of the table whose columns take these parts of each line."""
        found = locate(source, header, wanted)
        check_size(source, len(self), len(found))
        if len(self) * sum(spans[at][1] - spans[at][0] for at in set(found.values())) > MAX_CHARACTERS:
            raise DataError(
                f"{source}: the columns in use are past the limit of {MAX_CHARACTERS:,} characters. Check their "
                "positions, or split the administration."
            )
        # In a string of answers, a space is an omitted answer.
        strings = {at for name, at in found.items() if name.casefold() == "responses"}

        def column(lines: Lines, at: int) -> Cells:
            cells = lines.cells(*spans[at])
            return cells if at in strings else pc.ascii_trim_whitespace(cells)

        outer = self[end_positions(len(self))]
        ends = [(name, column(outer, at)) for at, name in enumerate(header)]
        cells = {name: column(self, at) for name, at in found.items()}
        return Sheet(source, wanted, header, cells, self.rows, ends=ends, end_rows=outer.rows)


def _line_ends(source: str, text: bytes) -> Array:
    codes = np.frombuffer(text, np.uint8)
    ends, count = [], 0
    for start in range(0, len(codes), _BLOCK):
        ends.append(np.flatnonzero(codes[start : start + _BLOCK] == ord("\n")) + start)
        check_size(source, count := count + len(ends[-1]), 1)
    return np.concatenate([*ends, np.array([] if text.endswith(b"\n") else [len(text)], int)])
