"""Every equating method, by the name that a plan gives it."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from equichain.equating.methods import curved, linear, several_anchors
from equichain.equating.methods.counterbalanced import counterbalanced
from equichain.equating.methods.definition import Method, Stages
from equichain.equating.methods.modified import modified

__all__ = ["ANCHOR_METHODS", "COUNTERBALANCED_METHODS", "PLAIN_METHODS", "SEVERAL_ANCHOR_METHODS", "Method"]

_WEIGHT, _SMOOTH, _KERNEL = ("weight",), ("presmooth",), ("presmooth", "bandwidth", "kernel")
_LEVINE = (
    "Levine needs the anchor to covary positively with the total in both groups, and positive synthetic "
    "variances, which a small sample can miss. Use chained-linear or tucker."
)
_ARC = "The arc through the scale's ends and the groups' means turns down. Use a mean or linear method."
_MODIFIED = ("weight", "presmooth", "anchor_reliability")
_UNRELIABLE = "It needs the anchor's reliability to be above 0 in both. Use frequency-estimation."
_COLLINEAR = "One anchor may follow from the others in a group. Leave it out."
_STRATA = "The groups share too few anchor scores. Presmooth them, or use chained-linear."


def _by_ranks(
    way: Callable[..., Stages],
    continuize: curved.Continuize,
    reads: Literal["margins", "joint"],
    options: tuple[str, ...],
    advice: str = Method.advice,
) -> Method:
    stages = partial(way, continuize)
    bandwidths = partial(curved.bandwidths, way) if "bandwidth" in options else None
    return Method(
        partial(curved.last_quantile, stages), reads, False, (*options, "postsmooth"), advice, stages, bandwidths
    )


PLAIN_METHODS = {
    "identity": Method(linear.identity, "nothing"),
    "mean": Method(linear.mean),
    "linear": Method(linear.linear),
    "circle-arc": Method(linear.circle_arc, straight=False, advice=_ARC, line="linear"),
    "equipercentile": _by_ranks(curved.direct, curved.uniform, "margins", _SMOOTH),
    "kernel": _by_ranks(curved.direct, curved.kernel, "margins", _KERNEL),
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
    "circle-arc": Method(linear.chained_circle_arc, straight=False, advice=_ARC, line="chained-linear"),
    "frequency-estimation": _by_ranks(curved.poststratified, curved.uniform, "joint", _WEIGHT + _SMOOTH, _STRATA),
    "modified-frequency-estimation": _by_ranks(modified, curved.uniform, "joint", _MODIFIED, _UNRELIABLE),
    "chained-equipercentile": _by_ranks(curved.chained, curved.uniform, "margins", _SMOOTH),
    "kernel": _by_ranks(curved.poststratified, curved.kernel, "joint", _WEIGHT + _KERNEL, _STRATA),
    "chained-kernel": _by_ranks(curved.chained, curved.kernel, "margins", _KERNEL),
}

SEVERAL_ANCHOR_METHODS = {
    "tucker": Method(several_anchors.tucker, "covariances", options=_WEIGHT, advice=_COLLINEAR),
    "tucker-mean": Method(several_anchors.tucker_mean, "covariances", options=_WEIGHT, advice=_COLLINEAR),
} | {
    name: method
    for name, method in ANCHOR_METHODS.items()
    if method.reads == "joint" and "anchor_reliability" not in method.options
}

COUNTERBALANCED_METHODS = {name: counterbalanced(method) for name, method in PLAIN_METHODS.items()}
