"""A group's response patterns: the examinees who are calibrated together, from one sample or several pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from equichain.equating.samples.groups import GroupPart
from equichain.equating.samples.patterns import Sample, cell_positions
from equichain.equating.samples.responses import Responses
from equichain.equating.scales import Array


@dataclass(frozen=True, eq=False)
class ResponseGroup:
    """`weights` are those of the rows of `responses`, scaled in each sample to add up to its examinees."""

    name: str
    responses: Responses
    counts: Array
    weights: Array
    parts: tuple[GroupPart, ...]
    kept: str | None

    @classmethod
    def of(cls, samples: Sequence[Sample], columns: Sequence[str], kept: str | None = None) -> Self:
        """Those whose column `kept` is 1, seen through some columns of response patterns that share no item."""
        parts, counts, weights = GroupPart.of_each(samples, (*columns, *filter(None, [kept])), kept)
        tables = [samples[0].responses[column] for column in columns]
        responses = Responses(
            tuple(name for table in tables for name in table.names),
            np.concatenate([table.maxima for table in tables]),
            np.concatenate([_item_scores(part, columns) for part in parts]),
        )
        return cls(" + ".join(sample.name for sample in samples), responses, counts, weights, parts, kept)


def _item_scores(part: GroupPart, columns: Sequence[str]) -> Array:
    sample = part.sample
    patterns = cell_positions(part.cells, [sample.scales[column].size for column in part.columns])
    return np.hstack([sample.responses[name].scores[rows] for name, rows in zip(columns, patterns, strict=False)])
