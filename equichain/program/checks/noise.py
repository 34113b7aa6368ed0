"""Allowing for sampling noise."""

from statistics import NormalDist

from equichain.program.checks.findings import Level

NOISE = " With this few examinees that can be sampling noise."


def critical(confidence: float, tests: float = 1) -> float:
    """The normal deviate that any of several one-sided tests passes by chance with probability 1 − confidence."""
    return NormalDist().inv_cdf(1 - (1 - confidence) / tests)


def graded(held: bool, real: bool) -> Level:
    """The level of a value past its limit. One that sampling noise can explain is only a note."""
    return "hold" if held else "warning" if real else "note"
