"""Why a row of a conversion is doubtful."""

from enum import IntFlag
from functools import cache

import numpy as np

from equichain.equating.scales import Array, ScoreScale


class Flag(IntFlag):
    """These numbers are stored, so they never change."""

    SPARSE = 1
    NO_ERROR = 2
    IDENTITY = 4
    GIVEN = 8
    REPAIRED = 16
    BOUNDARY = 32
    OVERRIDE = 64
    OFF_SCALE = 128
    BANK = 256
    PRIOR = 512


WORDS = {
    Flag.SPARSE: "sparse tail",
    Flag.NO_ERROR: "too few examinees for an error",
    Flag.IDENTITY: "rests on an identity link",
    Flag.GIVEN: "errors conditional on a given table",
    Flag.BANK: "errors conditional on the bank",
    Flag.PRIOR: "rests on the 3PL's priors",
    Flag.REPAIRED: "levelled so as not to decrease",
    Flag.BOUNDARY: "near a rounding boundary",
    Flag.OVERRIDE: "end-point override",
    Flag.OFF_SCALE: "off the reported scale",
}


def no_flags(scale: ScoreScale) -> Array:
    return np.zeros(scale.size, dtype=np.int64)


def flags_at(flags: Array, scale: ScoreScale, x: Array) -> Array:
    """The flags of the table rows from which values at `x` are interpolated."""
    if not np.count_nonzero(flags):
        return np.zeros(np.shape(x), flags.dtype)
    position = np.clip((x - scale.min) / scale.step, 0, scale.size - 1)
    lower, upper = np.floor(position + 1e-9).astype(np.intp), np.ceil(position - 1e-9).astype(np.intp)
    met: Array = flags[lower] | flags[upper]
    return met


@cache
def describe(flags: int) -> str:
    return "; ".join(words for flag, words in WORDS.items() if flags & flag)
