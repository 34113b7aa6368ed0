"""Shrinking linear links' shift and log slope, all the links of a run together.

Neighbouring links share a sample, so their errors partly cancel along a chain, and wholly if one anchor runs
through it. Shrinking each link by itself would undo that. Here they are shrunk under their joint covariance.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from equichain.equating.chain import Function, Jacobians, Shrinkage
from equichain.equating.curves import Curve
from equichain.equating.links import LinkFit
from equichain.equating.priors import Prior
from equichain.equating.samples import Array
from equichain.equating.shrinkage.pointwise import SHARED_TERM, identity, prior_term, rescale
from equichain.equating.shrinkage.posterior import SHIFT_SCALE, SLOPE_SCALE, Posterior, posterior
from equichain.equating.uncertainty import Ledger

MAX_RUN = 30  # links shrunk together; a longer run chains through the table before them


@dataclass(frozen=True, eq=False)
class Line:
    """A link as its shift δ at the new group's mean, in parts of the reference range, and its log slope g."""

    fit: LinkFit

    @property
    def lever(self) -> Array:
        """The ends of the scale, measured from the new group's mean on the reference form's length."""
        lever: Array = identity(self.fit, self.fit.curve.knots) - self.centre
        return lever

    @property
    def centre(self) -> float:
        return float(identity(self.fit, np.array([self.fit.new.mean]))[0])

    @property
    def parameters(self) -> Array:
        span, (low, high) = self.fit.reference.scale.span, self.fit.curve.values
        shift = self.fit.curve.at(np.array([self.fit.new.mean]))[0] - self.centre
        return np.array([shift / span, np.log((high - low) / span)])

    def curve(self, parameters: Array) -> Curve:
        shift = parameters[0] * self.fit.reference.scale.span
        return Curve(self.fit.new.scale, self.centre + shift + np.exp(parameters[1]) * self.lever)

    def derivatives(self, parameters: Array) -> Array:
        """Of the knots, by δ and by g."""
        return np.column_stack([np.full(2, self.fit.reference.scale.span), np.exp(parameters[1]) * self.lever])


@dataclass(frozen=True, eq=False)
class JointShrinkage:
    """Each link of a run as shrunk, and what its error depends on."""

    records: dict[str, Shrinkage]
    jacobians: dict[str, Jacobians]


def shrink_run(kind: str, fits: Sequence[LinkFit], priors: Sequence[Prior], ledger: Ledger) -> JointShrinkage:
    """Shrink `fits` together, of which the last is the newest. `priors` may list the others too."""
    lines, newest = [Line(fit) for fit in fits], fits[-1]
    observed = np.array([line.parameters for line in lines])
    inverses = np.array([np.linalg.inv(line.derivatives(y)) for line, y in zip(lines, observed, strict=True)])
    factors = inverses @ np.array(ledger.factors([Function.of_link(fit.name, fit.curve) for fit in fits], "reported"))
    names = {fit.name for fit in fits}
    prior_y, prior_v = _prior_parameters([prior for prior in priors if prior.name not in names], newest)
    scales = SHIFT_SCALE * newest.reference.sd / newest.reference.scale.span, SLOPE_SCALE
    covariances = [_steadied(factors[:, p], fits, ledger) for p in range(2)]
    shift, slope = (
        _shrink(observed[:, p], covariances[p], prior_y[p], prior_v[p], scales[p], kind == "bayes-synthetic")
        for p in range(2)
    )
    shrunk = np.column_stack([shift.mean, slope.mean])
    gains = np.stack([shift.gain, slope.gain], axis=-1)
    terms = np.stack([_own_terms(*pair) for pair in zip((shift, slope), covariances, strict=True)], axis=-1)
    listed = dict(
        zip(
            (prior.name for prior in priors),
            rescale(priors, newest, newest.new.scale.points)[0].T,
            strict=True,
        )
    )
    records, jacobians = {}, {}
    for i, line in enumerate(lines):
        derivatives = line.derivatives(shrunk[i])
        links = (derivatives * gains[i][:, None, :]) @ inverses
        own = derivatives * terms[i][:, None, :]
        common = derivatives * [shift.common[i], slope.common[i]]
        jacobians[line.fit.name] = Jacobians(
            links={fit.name: matrix for fit, matrix in zip(fits, links, strict=True)},
            priors={prior_term(fit.name): matrix for fit, matrix in zip(fits, own, strict=True)}
            | {SHARED_TERM: common[:, :1], f"slope {SHARED_TERM}": common[:, 1:]},
        )
        target = line.curve(np.array([shift.target, slope.target]))
        records[line.fit.name] = Shrinkage(
            kind, line.curve(shrunk[i]), float(shift.gain[i, i]), target, listed, float(shift.surprise[i])
        )
    return JointShrinkage(records, jacobians)


def _shrink(y: Array, v: Array, prior_y: Array, prior_v: Array, s: float, centred: bool) -> Posterior:
    """A parameter with no sampling error, such as a mean link's slope, is assumed: it stays, and teaches nothing."""
    free = np.diagonal(v) > 1e-20
    result = posterior(y * free, v + np.diag(~free * 1e6), prior_y, prior_v, s, centred)
    both = np.outer(free, free)
    mean = np.where(free, result.mean, y)
    return Posterior(
        mean,
        result.covariance * both,
        result.gain * both,
        result.common * free,
        result.target,
        result.surprise,
    )


def _own_terms(result: Posterior, v: Array) -> Array:
    """The symmetric root of the posterior covariance that neither the samples nor μ explain."""
    rest = result.covariance - result.gain @ v @ result.gain.T - np.outer(result.common, result.common)
    variances, directions = np.linalg.eigh((rest + rest.T) / 2)
    root: Array = directions * np.sqrt(np.maximum(variances, 0)) @ directions.T
    return root


def _steadied(factors: Array, fits: Sequence[LinkFit], ledger: Ledger) -> Array:
    """The links' covariance, with each sample's variance per examinee pooled over the first link to use it.

    Ten examinees estimate their own variance badly, and a link would be trusted most when it got lucky.
    Scaling whole samples keeps what cancels between links.
    """
    owners = ledger.sources.owners[: factors.shape[1]]
    sizes = np.array([size or 0 for size in ledger.sources.sizes], dtype=float)
    ratios = np.full(len(sizes), np.nan)
    for factor, fit in zip(factors, fits, strict=True):
        variances = np.bincount(owners, factor**2, len(sizes))
        used = variances > 1e-20
        if used.any():
            new = np.array([name == fit.influences[0].sample for name in ledger.sources.names])[used]
            n, group = sizes[used], np.where(new, fit.new.n, fit.reference.n)
            each = variances[used] * group * np.maximum(group - 2, 1) / n
            pooled = np.average(each, weights=np.maximum(n - 2, 1))
            ratios[used] = np.where(np.isnan(ratios[used]), pooled / each, ratios[used])
    steadied = factors * np.sqrt(np.nan_to_num(ratios, nan=1))[owners]
    covariance: Array = steadied @ steadied.T
    return covariance


def _prior_parameters(priors: Sequence[Prior], fit: LinkFit) -> tuple[Array, Array]:
    """δ and g of each prior, and their variances, from its values and errors at the mean and one SD each side."""
    scale, span, mean = fit.new.scale, fit.reference.scale.span, fit.new.mean
    reach = max(min(fit.reference.sd * scale.span / span, mean - scale.min, scale.max - mean), 1e-6)
    x = mean + reach * np.array([-1.0, 0.0, 1.0])
    (low, middle, high), (v_low, v_middle, v_high) = rescale(priors, fit, x)
    same = identity(fit, x)
    rise = np.where(high > low, high - low, np.nan)
    v_rise = 2 * (v_low + v_high) - 4 * v_middle
    v_rise = np.where(v_rise > 1e-9 * v_middle, v_rise, 2 * (v_low + v_high))  # errors that tell nothing of the slope
    slope = np.log(rise / (same[2] - same[0]))
    slope = np.where(np.abs(slope) > 1e-9, slope, np.nan)  # a mean link's slope is assumed, not estimated
    return np.array([(middle - same[1]) / span, slope]), np.array([v_middle / span**2, v_rise / rise**2])
