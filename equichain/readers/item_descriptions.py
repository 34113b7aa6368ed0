"""Each item's key and the statistics of its options, which must be taken while a file's answers are at hand."""

from collections import Counter

import numpy as np

from equichain.equating.psychometrics.item_analysis import option_statistics
from equichain.equating.scales import Array
from equichain.readers.item_scores import ItemScores
from equichain.schemas.analysed_examinees import OTHER, AnalysedExaminees, ItemDescription

MOST_OPTIONS = 26
"""So many different answers, the commonest in the form, are told apart. Typed answers can have thousands."""


def describe_items(item_scores: ItemScores, examinees: AnalysedExaminees) -> list[ItemDescription]:
    """The items that the file has, in the form's order."""
    popularity = Counter[str]()
    for labels, codes in item_scores.responses.values():
        for label, times in zip(labels, np.bincount(examinees.among(codes), minlength=len(labels)), strict=True):
            popularity[label.upper()] += int(times) * any(map(str.isalnum, label))
    common = sorted(+popularity, key=lambda label: (-popularity[label], label))[:MOST_OPTIONS]
    described = []
    for key, item in (item_scores.scoring.form | item_scores.scoring.used).items():
        listed = item.name, item.min, item.max, "|".join(item.key).upper()
        if key in item_scores.responses:
            described.append(
                ItemDescription(*listed, *_options(item.name, *item_scores.responses[key], common, examinees))
            )
        elif key in item_scores.steps:
            described.append(ItemDescription(*listed))
    return described


def _options(
    item: str, labels: list[str], codes: Array, common: list[str], examinees: AnalysedExaminees
) -> tuple[dict[str, tuple[float, float]], tuple[int, float]]:
    """An `ItemDescription`'s `options` and `answered`."""
    names = ["", OTHER, *common]
    place = {name: number for number, name in enumerate(names)}
    chosen = np.array([place.get(label.upper(), 1) for label in labels])[examinees.among(codes)]
    given, weights = examinees.given(item, blank := chosen == 0), examinees.weights
    answered = int(examinees.counts @ ~blank), float(weights @ blank / weights.sum())
    if blank.all():
        return {}, answered
    shares, correlations = option_statistics(chosen[given], len(names), examinees.rest(item)[given], weights[given])
    found = zip(names, shares.tolist(), correlations.tolist(), strict=True)
    return {name: (share, correlation) for name, share, correlation in found if name and share}, answered
