"""Shrinking a run of consecutive linear links together, and what the result's error depends on.

Neighbouring links share a sample, so their errors partly cancel along a chain, and wholly if one anchor runs
through it. Shrinking each link by itself would undo that. Here they are shrunk under their joint covariance.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from equichain.equating.curves import Curve, knots
from equichain.equating.estimates import Function, Jacobians, Shrinkage, combine
from equichain.equating.scales import Array, ScoreScale
from equichain.equating.shrinkage.arcs import UNMEASURED_BEND, toward_arc
from equichain.equating.shrinkage.lines import LearnedShape, learn_shape, shrink_lines, steadied
from equichain.equating.shrinkage.pointwise import SHARED_TERM, listed, prior_term
from equichain.equating.shrinkage.posterior import Posterior
from equichain.equating.shrinkage.priors import Prior
from equichain.equating.shrinkage.shape import BetaPopulation, prior_shapes
from equichain.equating.uncertainty.chain_errors import ChainErrors, Kind
from equichain.equating.uncertainty.influences import LinkFit

MAX_RUN = 30  # links shrunk together; a longer run chains through the table before them
FORM_SHARE = 0.9  # of θ's variance, if forms are built to one specification and links are their differences
_SHAPES = "the run's shapes"


@dataclass(frozen=True, eq=False)
class RunLink:
    """One of the links that are shrunk together. Links of one `design` have the same error variance per examinee."""

    fit: LinkFit
    new_form: str
    reference_form: str
    design: Hashable


@dataclass(frozen=True, eq=False)
class ShrunkRun:
    """Each link as shrunk, the record of the newest, and what the error of each shift, slope and bend depends on."""

    links: dict[str, Function]
    record: Shrinkage
    shape_errors: Jacobians

    def resolved(self, route: Function) -> Function:
        """A function built from `links`, with its dependence on them replaced by what they depend on."""
        own = combine([(route.jacobians.links[_SHAPES], self.shape_errors)])
        priors = dict(own.priors)
        priors |= {name: priors.get(name, 0) + block for name, block in route.jacobians.priors.items()}
        return Function(route.curve, Jacobians(route.jacobians.tables, own.links, priors))


def shrink_run(
    kind: str, run: Sequence[RunLink], priors: Sequence[Prior], errors: ChainErrors, arcs: bool = False
) -> ShrunkRun:
    """Shrink the links together, of which the last is the newest. `priors` lists the others too.

    With `arcs`, each is then averaged with its circle-arc. That is done to all or none, so that errors still cancel.
    """
    fits, toward_identity = [link.fit for link in run], kind == "bayes-synthetic"
    examinees = _examinees(fits)
    scales = [fit.reference.scale for fit in fits]
    ends = np.array([(fit.curve.values - scale.min) / scale.span for fit, scale in zip(fits, scales, strict=True)])
    observed, derivatives = examinees.of_line(ends)
    derivatives /= np.array([scale.span for scale in scales])[:, None, None]

    def factors(of: Kind) -> tuple[Array, Array]:
        sources, knotted = errors.link_factors([fit.name for fit in fits], of)
        return sources, (derivatives @ knotted).swapaxes(0, 1)

    y, v = prior_shapes(priors, examinees)
    names = {fit.name for fit in fits}
    outside = np.array([prior.name not in names for prior in priors], dtype=bool)
    learned = learn_shape(examinees, y[outside], v[outside], toward_identity)
    covariances = _covariances(run, *factors("delta"), errors)
    shift, slope = shrink_lines(learned, observed.T, covariances, _correlations(run))
    shapes = learned.shapes(shift.mean, slope.mean)
    links = _functions(fits, learned, shapes, arcs)

    history = learned if outside.all() else learn_shape(examinees, y, v, toward_identity)
    expected, spread = history.shift.predict(np.zeros(1))
    target = history.shapes(expected, history.slope.predict(expected)[0])
    record = Shrinkage(
        kind=kind,
        curve=links[fits[-1].name].curve,
        own_weight=float(shift.gain[-1, -1]) if covariances[0, -1, -1] > 0 else 1.0,
        target=_functions(fits[-1:], history, target, arcs)[fits[-1].name].curve,
        priors=listed(list(compress(priors, np.isfinite(y[:, 0]).tolist())), fits[-1]),
        conflict=float((observed[-1, 0] - expected[0]) / np.sqrt(spread[0] + covariances[0, -1, -1])),
    )
    # The jackknife of a very small sample runs high, so its part is held to the variance that the model used.
    _, reported = factors("reported")
    held = np.sqrt(np.minimum(1, np.trace(covariances, 0, 1, 2) / np.maximum((reported**2).sum(axis=(1, 2)), 1e-30)))
    moves = _errors(fits, learned, (shift, slope), shapes[:, 2], held[:, None] * derivatives, (held * reported.T).T)
    return ShrunkRun(links, record, moves)


def _examinees(fits: Sequence[LinkFit]) -> BetaPopulation:
    """One centre serves the whole run, since only errors at the same score cancel."""
    means = [(fit.new.mean - fit.new.scale.min) / fit.new.scale.span for fit in fits]
    sides = [side for fit in fits for side in (fit.new, fit.reference)]
    variance = np.average([(side.sd / side.scale.span) ** 2 for side in sides], weights=[side.n - 1 for side in sides])
    return BetaPopulation.of(np.array([np.average(means, weights=[fit.new.n for fit in fits])]), np.sqrt([variance]))


def _covariances(run: Sequence[RunLink], sources: Array, factors: Array, errors: ChainErrors) -> Array:
    """The links' covariances of shift and of log slope, with each group's variance drawn toward the pooled one."""
    new = errors.sources.owners[sources] == [[errors.owner(link.fit.influences[0].sample)] for link in run]
    variances = np.stack([(factors**2 * side).sum(axis=-1) for side in (new, ~new)], axis=-1)
    sides = [(link.fit.new, link.fit.reference) for link in run]
    sizes = np.array([[side.units or side.n for side in pair] for pair in sides])
    simple = np.array([[side.units is None for side in pair] for pair in sides])
    used = np.array([(True, len({each.sample for each in link.fit.influences}) > 1) for link in run])
    numbers: dict[Hashable, int] = {}
    designs = np.array([[numbers.setdefault(link.design, len(numbers))] for link in run])
    pools = [(designs == number) & used & simple for number in numbers.values()]
    # The variance per unit of a weighted or clustered group is its own, so it is pooled with no other group's.
    pools += [(np.arange(used.size) == k).reshape(used.shape) for k in np.flatnonzero(used & ~simple)]
    ratios = np.ones_like(variances)
    for groups in filter(np.any, pools):
        ratios[:, groups] = steadied(variances[:, groups], sizes[groups]) / np.maximum(variances[:, groups], 1e-20)
    scaled = factors * np.sqrt(np.where(new, ratios[..., :1], ratios[..., 1:]))
    covariances: Array = scaled @ scaled.mT
    # A group that happens to show no error at all still has the pooled variance.
    lacking = (ratios * np.maximum(variances, 1e-20)).sum(axis=-1) - np.diagonal(covariances, 0, -2, -1)
    return np.asarray(covariances + np.maximum(lacking, 0)[..., None] * np.eye(len(run)))


def _correlations(run: Sequence[RunLink]) -> Array | None:
    """Either each form is built on the last, or all to one specification, so that a hard form's links offset."""
    if len(run) == 1:
        return None
    new, reference = np.array([(link.new_form, link.reference_form) for link in run]).T[..., None]
    forms = np.union1d(new, reference)
    signs = (new == forms).astype(float) - (reference == forms)
    return np.array([np.eye(len(run)), (1 - FORM_SHARE) * np.eye(len(run)) + FORM_SHARE * signs @ signs.T / 2])


def _functions(fits: Sequence[LinkFit], learned: LearnedShape, shapes: Array, arcs: bool) -> dict[str, Function]:
    """The links whose shifts, log slopes and bends are the rows of `shapes`, with derivatives by all of it, by column.

    An arc is assumed and not measured. So a link keeps all of its line's error, and what the arc adds counts in full
    as further error, in the same source as a borrowed bend. The link's own bend, which nothing measures, adds more.
    """
    examinees, functions = learned.examinees, {}
    sharing_knots: dict[tuple[ScoreScale, bool], list[int]] = defaultdict(list)
    for i, fit in enumerate(fits):
        sharing_knots[fit.new.scale, not (arcs or shapes[i, 2])].append(i)
    for (new, straight), rows in sharing_knots.items():
        u, own = (knots(new, straight) - new.min) / new.span, shapes[rows]
        added = toward_arc(learned, own, u) if arcs else np.zeros((len(rows), 1))
        values, quadratic = examinees.equating(own, u) + added, examinees.quadratic(u)
        by_own = np.stack(np.broadcast_arrays(1.0, np.exp(own[:, 1:2]) * (u - examinees.centre), quadratic), axis=-1)
        lowest, spans = np.array([(fits[i].reference.scale.min, fits[i].reference.scale.span) for i in rows]).T[
            ..., None
        ]
        by_all = np.zeros((len(rows), len(u), *shapes.T.shape))
        by_all[np.arange(len(rows)), ..., rows] = spans[..., None] * by_own
        tables = zip(rows, lowest + spans * values, by_all.reshape(len(rows), len(u), -1), strict=True)
        for k, (i, table, derivatives) in enumerate(tables):
            name, reference, terms = fits[i].name, fits[i].reference.scale, {}
            if arcs:
                terms[SHARED_TERM] = np.outer(added[k], [0, 0, reference.span])
                bend = UNMEASURED_BEND * examinees.sd * quadratic
                terms[f"{prior_term(name)}, for its bend"] = reference.span * bend[:, None]
            functions[name] = Function(Curve(new, table), Jacobians(links={_SHAPES: derivatives}, priors=terms))
    return functions


def _errors(
    fits: Sequence[LinkFit],
    learned: LearnedShape,
    results: Sequence[Posterior],
    bends: Array,
    derivatives: Array,
    factors: Array,
) -> Jacobians:
    """How the shapes move with each link's knots, and the prior terms that make up the posterior covariance.

    The bend is borrowed and not measured, so the whole of it counts as error.
    """
    n, one = len(fits), np.eye(len(fits))
    tilt = learned.slope.beta * (one - results[1].gain) * (np.diagonal(results[1].covariance) > 0)[:, None]
    carried = np.array([np.vstack([one, tilt, learned.bend * one]), np.vstack([0 * one, one, 0 * one])])
    gains = carried @ [result.gain for result in results]
    own = carried @ [_unexplained(result, factor) for result, factor in zip(results, factors, strict=True)]
    common = [matrix @ result.common for matrix, result in zip(carried, results, strict=True)]
    return Jacobians(
        links={fit.name: block for fit, block in zip(fits, gains.T @ derivatives, strict=True)},
        priors={prior_term(fit.name): own[..., j].T for j, fit in enumerate(fits)}
        | {SHARED_TERM: np.column_stack([*common, np.concatenate([np.zeros(2 * n), bends])])},
    )


def _unexplained(result: Posterior, factor: Array) -> Array:
    """The symmetric root of the posterior covariance that neither the samples nor μ explain."""
    sampled = result.gain @ factor
    rest = result.covariance - sampled @ sampled.T - np.outer(result.common, result.common)
    variances, directions = np.linalg.eigh((rest + rest.T) / 2)
    root: Array = directions * np.sqrt(np.maximum(variances, 0)) @ directions.T
    return root
