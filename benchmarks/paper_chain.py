"""Table 4 of Zeng, Hanson and Kolen (1994), from populations rebuilt out of their Table 2."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from equichain.equating.curves import Curve
from equichain.equating.methods import ANCHOR_METHODS
from equichain.equating.methods.estimators import Estimator, estimator
from equichain.equating.samples.groups import Group, match_cells
from equichain.equating.samples.patterns import Sample
from equichain.equating.scales import Array
from equichain.equating.uncertainty.chain_errors import ChainErrors, variance
from equichain.equating.uncertainty.link_fitting import fit_link
from equichain.equating.uncertainty.resampling import batches, follow, generator
from equichain.simulation.populations import Population

SCORES = np.arange(70, 121, 10)
# Items, mean, standard deviation, skewness and kurtosis. The paper's U1 and V2 are V12, and its U2 and V3 are V23.
TABLE_2 = {
    "1": {"own": (95, 73.886, 9.830, -0.944, 3.867), "V12": (30, 22.955, 4.155, -0.909, 3.631)},
    "2": {
        "own": (65, 51.209, 5.820, -1.113, 5.297),
        "V23": (30, 23.009, 4.265, -0.859, 3.714),
        "V12": (30, 22.828, 3.789, -0.776, 3.451),
    },
    "3": {"own": (95, 72.339, 10.017, -0.983, 3.906), "V23": (30, 23.406, 3.964, -0.931, 3.528)},
}
PRINTED_SCORES = {
    "levine": (61.25, 73.65, 86.05, 98.44, 110.84, 123.24),
    "tucker": (64.55, 75.87, 87.19, 98.50, 109.82, 121.14),
}
# The true standard error, and the bias of the general delta method and of taking the links as independent.
PRINTED_ERRORS = {
    ("levine", 250): (
        (3.564, 2.532, 1.587, 1.012, 1.390, 2.289),
        (-0.084, -0.054, -0.023, 0.003, -0.013, -0.043),
        (-0.271, -0.192, -0.117, -0.064, -0.088, -0.156),
    ),
    ("levine", 500): (
        (2.514, 1.786, 1.121, 0.718, 0.984, 1.617),
        (-0.046, -0.030, -0.013, -0.001, -0.010, -0.026),
        (-0.179, -0.128, -0.080, -0.048, -0.063, -0.106),
    ),
    ("levine", 1000): (
        (1.760, 1.252, 0.788, 0.506, 0.688, 1.128),
        (-0.014, -0.010, -0.005, 0.001, 0.001, 0.001),
        (-0.107, -0.079, -0.052, -0.032, -0.036, -0.059),
    ),
    ("tucker", 250): (
        (2.332, 1.696, 1.125, 0.777, 0.944, 1.459),
        (-0.055, -0.033, -0.010, 0.005, -0.010, -0.035),
        (0.252, 0.163, 0.072, -0.004, 0.035, 0.127),
    ),
    ("tucker", 500): (
        (1.658, 1.207, 0.800, 0.551, 0.667, 1.032),
        (-0.040, -0.025, -0.010, 0.002, -0.005, -0.021),
        (0.180, 0.115, 0.048, -0.004, 0.028, 0.096),
    ),
    ("tucker", 1000): (
        (1.142, 0.833, 0.556, 0.388, 0.467, 0.715),
        (0.005, 0.004, 0.004, 0.003, 0.002, 0.001),
        (0.162, 0.105, 0.045, -0.002, 0.025, 0.085),
    ),
}
# Each link's new form, reference form and anchor, in the order applied. Only this order gives the printed figures.
TABLE_ORDER = (("2", "3", "V23"), ("1", "2", "V12"))


def table_4(method: str, n: int, reps: int, seed: int = 0) -> pd.DataFrame:
    """The printed figures beside Equichain's."""
    true, delta_bias, independent_bias = np.array(PRINTED_ERRORS[method, n])
    scores, delta, independent = asymptotic(method, n)
    columns = {
        ("score", "printed"): PRINTED_SCORES[method],
        ("score", "here"): scores,
        ("true se", "printed"): true,
        ("true se", "here"): simulated_se(method, n, reps, seed),
        ("se_delta", "printed"): true + delta_bias,
        ("se_delta", "here"): delta,
        ("se_independent", "printed"): true + independent_bias,
        ("se_independent", "here"): independent,
    }
    return pd.DataFrame(columns, index=pd.Index(SCORES, name="raw"))


def asymptotic(method: str, n: int) -> tuple[Array, ...]:
    """The population's scores, and its `se_delta` and `se_independent` for samples of `n`."""
    fits = {str(k): fit_link(str(k), link) for k, link in enumerate(_links(method))}
    first, second = (fit.function for fit in fits.values())
    chain, errors = first.then(second), ChainErrors(populations(), fits.__getitem__, {}.__getitem__)
    variances = (variance(chain.curve, errors.factor(chain, kind)) for kind in ("delta", "independent"))
    return chain.curve.at(SCORES), *(np.sqrt(each[SCORES] * populations()["1"].n / n) for each in variances)


def simulated_se(method: str, n: int, reps: int, seed: int) -> Array:
    """The standard deviation of the chain over samples, of which the second serves both links."""
    links, random, tables = _links(method), generator(seed, "table 4"), []
    for rows in batches(reps, 500):
        drawn = {name: _draw(sample, (rows.stop - rows.start, n), random) for name, sample in populations().items()}
        curves = []
        for link in links:
            views = []
            for summary in (link.new, link.reference):
                (part,) = summary.group.parts
                cells = match_cells(part.sample, part.columns, part.cells)[drawn[part.sample.name]]
                views.append(summary.view(np.array([each[cells].mean(axis=1) for each in summary.features.T]).T, n))
            curves.append(Curve(link.setting.new, link.convert(*views)))
        tables.append(follow(curves).at(SCORES))
    return np.concatenate(tables).std(axis=0)


@cache
def populations() -> dict[str, Sample]:
    """The blocks' true scores rise together, so each level of ability is one quantile of them all."""
    nodes, weights = np.polynomial.legendre.leggauss(128)
    samples = {}
    for form, blocks in TABLE_2.items():
        binomials = {
            name: stats.binom.pmf(
                np.arange(items + 1), items, _true_scores(items, *moments).ppf((nodes[:, None] + 1) / 2)
            )
            for name, (items, *moments) in blocks.items()
        }
        samples[form] = Population(weights / 2, binomials).exact(form, list(blocks)[1:])
    return samples


def _true_scores(items: int, mean: float, sd: float, skewness: float, kurtosis: float):
    """The beta distribution of true scores that gives these observed moments.

    An observed score's r-th factorial moment is the true score's r-th moment times that of the item count.
    Where no beta inside 0 to 1 matches four moments, three are matched with the lower limit at 0.
    """
    central, powers = np.array([1, 0, sd**2, skewness * sd**3, kurtosis * sd**4]), np.arange(1, 5)
    falling = [np.polynomial.Polynomial.fromroots(np.arange(r) - mean) for r in powers]
    m1, m2, m3, m4 = (each.coef @ central[: len(each.coef)] / each(items - mean) for each in falling)
    spread = m2 - m1**2
    skew, excess = (
        (m3 - 3 * m1 * m2 + 2 * m1**3) / spread**1.5,
        (m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4) / spread**2 - 3,
    )
    size = 3 * (excess - skew**2 + 2) / (1.5 * skew**2 - excess)
    if size > 0:
        root = np.sqrt((size + 2) ** 2 * skew**2 + 16 * (size + 1))
        a, span = size / 2 * (1 - (size + 2) * skew / root), np.sqrt(spread) * root / 2
        low = m1 - span * a / size
        if low >= 0 and low + span <= 1:
            return stats.beta(a, size - a, low, span)
    # With the lower limit at 0, successive moments have ratios span × (a + k) / (size + k).
    ratios, k = np.array([m1, m2 / m1, m3 / m2]), np.arange(3)
    size, product, span = np.linalg.solve(np.column_stack([ratios, -np.ones(3), -k]), -k * ratios)
    return stats.beta(product / span, size - product / span, 0, span)


def _links(method: str) -> list[Estimator]:
    return [
        estimator(
            ANCHOR_METHODS[method], *(Group.of([populations()[form]], anchor=anchor) for form in forms), internal=True
        )
        for *forms, anchor in TABLE_ORDER
    ]


def _draw(sample: Sample, shape: tuple[int, int], random: np.random.Generator) -> Array:
    return sample.counts.cumsum().searchsorted(random.random(shape) * sample.n, side="right")
