"""The multiple of a standard error that gives a 95% interval."""

import numpy as np

from equichain.equating.scales import Array

_Z = 1.959963984540054  # the normal distribution's 97.5th percentile
_SERIES = _Z * np.array(
    [
        1,
        np.polyval([1, 1], _Z**2) / 4,
        np.polyval([5, 16, 3], _Z**2) / 96,
        np.polyval([3, 19, 17, -15], _Z**2) / 384,
        np.polyval([79, 776, 1482, -1920, -945], _Z**2) / 92160,
    ]
)
_ENOUGH = 500  # from so many degrees of freedom, the series is within 1e-13


def t_quantile(freedom: Array) -> Array:
    """The 97.5th percentile of Student's t.

    With many degrees of freedom it is Fisher's series in their reciprocal (Abramowitz and Stegun, 26.7.5).
    """
    if freedom.min() >= _ENOUGH:
        return np.asarray(np.polyval(_SERIES[::-1], 1 / freedom))
    from scipy.special import stdtrit  # slow to import

    return np.asarray(stdtrit(freedom, 0.975))
