"""Matrices with a few entries in each row: `values[k, j]` is in column `places[k, j]` of row k.

No column is used for two different j. Where `places` is None, `values` is the whole matrix.
A diagonal matrix may be given as just its diagonal.
"""

import numpy as np

from equichain.equating.scales import Array


def times(values: Array, places: Array | None, matrix: Array) -> Array:
    """The product with an ordinary matrix."""
    if places is None:
        return np.asarray(values @ matrix)
    return np.asarray(sum(value[:, None] * matrix[place] for value, place in zip(values.T, places.T, strict=True)))


def cross_products(values: Array, places: Array, size: int, start: int) -> Array:
    """The sum of products of each of the `size` columns with each from `start` on, which no row's first entry is in."""
    values, places, width = np.ascontiguousarray(values.T), np.ascontiguousarray(places.T), size - start
    pairs, products = places[:, None] * width + (places[1:] - start), values[:, None] * values[1:]
    return np.bincount(pairs.ravel(), products.ravel(), size * width).reshape(size, width).astype(float, copy=False)


def product(matrix: Array, other: Array) -> Array:
    """`matrix @ other`, where a diagonal matrix may be given as its diagonal. The result may be `other` itself."""
    if other.ndim == 1:
        return matrix * other
    if matrix.ndim == 1:
        return other if len(matrix) > 16 and not np.count_nonzero(matrix - 1) else matrix[:, None] * other
    moved: Array = matrix.dot(other) if len(matrix) == 2 else matrix @ other  # `dot` has less overhead
    return moved


def added(one: Array, other: Array) -> Array:
    """The sum of two matrices, of which either may be given as its diagonal."""
    return np.asarray(one + other if one.ndim == other.ndim else in_full(one) + in_full(other))


def in_full(matrix: Array) -> Array:
    """A matrix that may be given as its diagonal."""
    return np.diag(matrix) if matrix.ndim == 1 else matrix
