"""The conversion table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from equichain.equating.chain.reporting import Decision, Reporting
from equichain.equating.estimates import Estimate
from equichain.equating.flags import Flag, describe
from equichain.equating.scales import Array
from equichain.equating.uncertainty.chain_errors import ChainErrors, VarianceComponents, variance
from equichain.errors import EquatingError

CAVEAT = (
    "These are sampling errors only. They leave out bias from the method, from anchor items that drift and "
    "from groups that differ, which can be many times larger."
)


@dataclass(frozen=True)
class Share:
    """A sample's or a prior term's share of a conversion's variance, averaged over the form's examinees."""

    source: str
    n: int | None
    share: float


@dataclass(frozen=True, eq=False)
class Conversion:
    """A form's table, column by column in the order shown to users. `flag` is text, and the rest are numbers."""

    form: str
    columns: Mapping[str, Array]
    shares: tuple[Share, ...]


def convert(
    estimate: Estimate,
    errors: ChainErrors,
    frequencies: Array,
    reporting: Reporting | None = None,
    ends: tuple[float | None, float | None] = (None, None),
) -> Conversion:
    """The estimate with its errors and, given a scale, its reported scores, of which `ends` override the ends."""
    curve, flags, form = estimate.curve, estimate.flags, estimate.form
    components = errors.components(estimate.function, errors.table(form, "reported"))
    equated, se, margin = np.maximum.accumulate(curve.table), np.sqrt(components.variance), components.margin
    known = np.where(flags & Flag.NO_ERROR, np.nan, 1.0)
    # An assumption or a given table has no sampling error, which is not the same as being exact.
    reportable = np.where((flags & (Flag.IDENTITY | Flag.GIVEN) > 0) & (se == 0), np.nan, known)
    columns = {
        "raw": curve.scale.points,
        "equated": equated,
        "se": se * reportable,
        "lower": (equated - margin) * reportable,
        "upper": (equated + margin) * reportable,
        "se_delta": np.sqrt(variance(curve, errors.table(form, "delta"))) * known,
        "se_independent": np.sqrt(variance(curve, errors.table(form, "independent"))) * known,
    }
    if reporting:
        scaled, slope = reporting.scale(equated)
        reported, overridden = _override(form, reporting.report(scaled), *ends)
        columns |= {"scaled": scaled, "scaled_se": slope * columns["se"], "reported": reported}
        flags = flags | overridden * int(Flag.OVERRIDE)
        flags = flags | (reporting.off_scale(reported) & ~overridden) * int(Flag.OFF_SCALE)
        flags = flags | (reporting.near_boundary(scaled) & (se > 0) & ~overridden) * int(Flag.BOUNDARY)
    columns["flag"] = np.array([describe(flag) for flag in flags.tolist()], dtype=object)
    return Conversion(form, columns, _shares(components, frequencies))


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


def _shares(components: VarianceComponents, frequencies: Array) -> tuple[Share, ...]:
    variances = frequencies @ components.variances
    shares = (variances / max(variances.sum(), 1e-300)).tolist()
    order = np.argsort(-variances, kind="stable").tolist()
    sizes = [size.examinees if size else None for size in components.sizes]
    return tuple(Share(components.names[i], sizes[i], shares[i]) for i in order if shares[i] > 1e-12)
