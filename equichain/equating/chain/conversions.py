"""The conversion table."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from equichain.equating.chain.reporting import Decision, Reporting
from equichain.equating.estimates import Estimate
from equichain.equating.flags import Flag, describe
from equichain.equating.scales import Array
from equichain.equating.uncertainty.chain_errors import ChainErrors, VarianceComponents, variance
from equichain.errors import EquatingError

_ASSUMED = int(Flag.IDENTITY | Flag.GIVEN | Flag.BANK)


@dataclass(frozen=True)
class Share:
    """A sample's, an anchor's or a prior term's share of a conversion's variance, averaged over its examinees."""

    source: str
    n: int | None
    """A sample's examinees."""
    share: float
    items: int | None = field(default=None, kw_only=True)
    """An anchor's common items, with each passage as one."""


class LazyShares(Sequence[Share]):
    """Acts as a tuple of shares, which are made only when they are asked for."""

    @abstractmethod
    def __iter__(self) -> Iterator[Share]: ...

    def __getitem__(self, place: Any) -> Any:
        return (*iter(self),)[place]

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(tuple(self))


@dataclass(frozen=True, eq=False)
class Conversion:
    """A form's table, column by column in the order shown to users. `flag` is text, and the rest are numbers."""

    form: str
    columns: Mapping[str, Array]
    shares: Sequence[Share]
    unmeasured: int
    """How many links of its chain have an anchor whose items' error is not in `se`, for want of item scores."""


def convert(
    estimate: Estimate,
    errors: ChainErrors,
    frequencies: Array,
    reporting: Reporting | None = None,
    ends: tuple[float | None, float | None] = (None, None),
    unmeasured: int = 0,
) -> Conversion:
    """The estimate with its errors and, given a scale, its reported scores, of which `ends` override the ends."""
    curve, flags, form = estimate.curve, estimate.flags, estimate.form
    components = errors.with_anchors(estimate.function, factor := errors.table(form, "reported"))
    equated, se, margin = np.maximum.accumulate(curve.table), np.sqrt(components.total), components.margin
    known = np.where(flags & int(Flag.NO_ERROR), np.nan, 1.0)
    # An assumption, a given table or a bank has no sampling error, which is not the same as being exact.
    reportable = np.where((flags & _ASSUMED > 0) & (se == 0), np.nan, known)
    delta, independent = errors.table(form, "delta"), errors.table(form, "independent")
    se_delta = np.sqrt(components.variance if delta is factor else variance(curve, delta)) * known
    columns = {
        "raw": curve.scale.points,
        "equated": equated,
        "se": se * reportable,
        "lower": (equated - margin) * reportable,
        "upper": (equated + margin) * reportable,
        "se_delta": se_delta,
        "se_independent": se_delta if independent is delta else np.sqrt(variance(curve, independent)) * known,
    }
    if reporting:
        scaled, slope = reporting.scale(equated)
        reported, overridden = _override(form, reporting.report(scaled), *ends)
        columns |= {"scaled": scaled, "scaled_se": slope * columns["se"], "reported": reported}
        flags = flags | overridden * int(Flag.OVERRIDE)
        flags = flags | (reporting.off_scale(reported) & ~overridden) * int(Flag.OFF_SCALE)
        flags = flags | (reporting.near_boundary(scaled) & (se > 0) & ~overridden) * int(Flag.BOUNDARY)
    columns["flag"] = np.array(list(map(describe, flags.tolist())), dtype=object)
    columns["se_anchor"] = reportable * (np.sqrt(components.anchors.variance) if components.anchors else np.nan)
    return Conversion(form, columns, _Shares(components, frequencies), unmeasured)


def decide(
    conversion: Conversion,
    reporting: Reporting,
    administration: str,
    frequencies: Array,
    sample: Array,
    cut: str,
    score: float,
) -> Decision:
    """What a cut decides for all who have each raw score, and for those of them in the equating `sample`."""
    columns, n = conversion.columns, int(frequencies.sum())
    row = int(np.searchsorted(columns["reported"], score))
    low, high = (reporting.report(reporting.scale(columns[end])[0]) for end in ("lower", "upper"))
    fixed = np.array([describe(Flag.OVERRIDE) in flag for flag in columns["flag"]])

    def at_cut(column: str) -> float | None:
        return None if row == len(frequencies) or np.isnan(columns[column][row]) else float(columns[column][row])

    def rate(first_row: int) -> float:
        return float(frequencies[max(first_row, 0) :].sum() / n)

    return Decision(
        administration, conversion.form, cut, score,
        at_cut("raw"), at_cut("equated"), at_cut("se"), at_cut("scaled_se"),
        n, rate(row), rate(row - 1), rate(row + 1),
        int(frequencies[(low < score) & (high >= score) & ~fixed].sum()),
        int(sample.sum()), float(sample[row:].sum() / sample.sum()),
    )  # fmt: skip


def _override(form: str, reported: Array, bottom: float | None, top: float | None) -> tuple[Array, Array]:
    """The reported scores with their ends overridden, and the rows that this changed."""
    final = reported.copy()
    for row, name, score in ((0, "bottom", bottom), (-1, "top", top)):
        if score is not None:
            final[row] = score
            if (np.diff(final) < 0).any():
                raise EquatingError(
                    f"scale.overrides.{name}: {score:g} would make form {form}'s reported scores decrease. "
                    "Set the scale's min and max to the overrides."
                )
    return final, final != reported


class _Shares(LazyShares):
    """The largest first. A measured anchor is listed even if it adds nothing.

    A form has a share for every sample behind it, so they stay as an array until they are asked for.
    """

    def __init__(self, components: VarianceComponents, frequencies: Array) -> None:
        total, part = max(float(frequencies @ components.total), 1e-300), components.anchors
        self._sources = components.names, components.sizes, frequencies @ components.variances / total
        self._anchors = (list(part.anchors.items()), (frequencies @ part.variances / total).tolist()) if part else ()

    @cached_property
    def _listed(self) -> tuple[Share, ...]:
        names, sizes, parts = self._sources
        sources = (source for source in zip(names, sizes, parts.tolist(), strict=True) if source[2] > 1e-12)
        shares = [Share(name, size.examinees if size else None, share) for name, size, share in sources]
        anchors = zip(*self._anchors, strict=True)
        shares += [Share(f"common items of {name}", None, share, items=items) for (name, items), share in anchors]
        return tuple(sorted(shares, key=lambda each: -each.share))

    def __iter__(self) -> Iterator[Share]:
        return iter(self._listed)
