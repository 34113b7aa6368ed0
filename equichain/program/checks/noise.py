"""Allowing for sampling noise."""

from math import expm1, sqrt
from statistics import NormalDist

from equichain.program.checks.findings import Level

NOISE = " With this few examinees that can be sampling noise."


def critical(confidence: float, tests: float = 1) -> float:
    """The normal deviate that any of several one-sided tests passes by chance with probability 1 − confidence."""
    return NormalDist().inv_cdf(1 - (1 - confidence) / tests)


def student(deviate: float, freedom: float) -> float:
    """Student's t with the same tail as a normal deviate, by an approximation that needs no SciPy."""
    return sqrt(freedom * expm1(deviate**2 * (freedom - 1.5) / (freedom - 1) ** 2))


def graded(held: bool, real: bool) -> Level:
    """The level of a value past its limit. One that sampling noise can explain is only a note."""
    return "hold" if held else "warning" if real else "note"
