"""Counting and replacing codes of one byte. NumPy would first widen each to eight, which takes most of the time."""

import numpy as np

from equichain.equating.scales import Array

_FEW_CODES = 12
_FEW_COMPARISONS = 6


def tally(codes: Array, size: int) -> list[int]:
    """How often each code below `size` occurs."""
    if codes.itemsize > 1 or size > _FEW_CODES:
        return list(np.bincount(codes, minlength=size).tolist())
    return [int(np.count_nonzero(codes == code)) for code in range(size)]


def looked_up(table: Array, codes: Array) -> Array:
    """`table[codes]`."""
    if table.itemsize > 1 or codes.dtype != np.uint8:
        return np.asarray(table[codes])
    if len(nonzero := np.flatnonzero(table)) <= _FEW_COMPARISONS:  # The processor compares many codes at once.
        found = np.zeros(len(codes), table.dtype)
        for code in nonzero.tolist():
            found += (codes == code).view(table.dtype) * table[code]
        return found
    return np.frombuffer(bytearray(codes.data).translate(table.tobytes().ljust(256)), table.dtype)
