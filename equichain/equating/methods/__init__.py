"""Every equating method, by the name that a plan gives it."""

from functools import partial

from equichain.equating.methods import curved, linear
from equichain.equating.methods.definition import Method

__all__ = ["ANCHOR_METHODS", "METHOD_NAMES", "PLAIN_METHODS", "Method"]

_WEIGHT, _SMOOTH, _KERNEL = ("weight",), ("presmooth",), ("presmooth", "bandwidth")
_LEVINE = (
    "Levine needs the anchor to covary positively with the total in both groups, and positive synthetic "
    "variances, which a small sample can miss. Use chained-linear or tucker."
)
_ARC = "The arc through the scale's ends and the groups' means turns down. Use a mean or linear method."
_STRATA = "The groups share too few anchor scores. Presmooth them, or use chained-linear."

PLAIN_METHODS = {
    "identity": Method(linear.identity, "nothing"),
    "mean": Method(linear.mean),
    "linear": Method(linear.linear),
    "circle-arc": Method(linear.circle_arc, straight=False, advice=_ARC),
    "equipercentile": Method(partial(curved.direct, curved.uniform), "margins", False, _SMOOTH),
    "kernel": Method(partial(curved.direct, curved.gaussian), "margins", False, _KERNEL),
}

ANCHOR_METHODS = {
    "tucker": Method(partial(linear.synthetic_linear, linear.tucker), options=_WEIGHT),
    "levine": Method(partial(linear.synthetic_linear, linear.levine), options=_WEIGHT, advice=_LEVINE),
    "levine-true-score": Method(partial(linear.through_anchor, linear.levine), advice=_LEVINE),
    "chained-linear": Method(partial(linear.through_anchor, linear.chained)),
    "braun-holland": Method(curved.braun_holland, "joint", True, _WEIGHT + _SMOOTH, _STRATA),
    "tucker-mean": Method(partial(linear.synthetic_mean, linear.tucker), options=_WEIGHT),
    "levine-mean": Method(partial(linear.synthetic_mean, linear.levine), options=_WEIGHT, advice=_LEVINE),
    "chained-mean": Method(partial(linear.through_anchor_mean, linear.unit)),
    "chained-linear-mean": Method(partial(linear.through_anchor_mean, linear.chained)),
    "nominal-weights": Method(partial(linear.synthetic_mean, linear.nominal), options=_WEIGHT),
    "circle-arc": Method(linear.chained_circle_arc, straight=False, advice=_ARC),
    "frequency-estimation": Method(
        partial(curved.poststratified, curved.uniform), "joint", False, _WEIGHT + _SMOOTH, _STRATA
    ),
    "chained-equipercentile": Method(partial(curved.chained, curved.uniform), "margins", False, _SMOOTH),
    "kernel": Method(partial(curved.poststratified, curved.gaussian), "joint", False, _WEIGHT + _KERNEL, _STRATA),
    "chained-kernel": Method(partial(curved.chained, curved.gaussian), "margins", False, _KERNEL),
}

METHOD_NAMES = tuple(PLAIN_METHODS | ANCHOR_METHODS)
