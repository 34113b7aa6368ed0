"""The tables of a technical report for one administration, whether it was read from its file or from the store."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from equichain.equating.chain.reporting import Decision
from equichain.equating.psychometrics.dif import Dif, compare_groups, matched_groups
from equichain.equating.psychometrics.item_analysis import alpha, correlation, variance
from equichain.errors import DataError, PlanError
from equichain.schemas.analysed_examinees import OTHER, AnalysedExaminees, ItemDescription
from equichain.schemas.examinee_data import AdministrationSummary, ExamineeData
from equichain.schemas.source_spec import subgroup_column

Table = dict[str, list[Any]]
"""Columns by name. A number that is undefined is NaN."""
_ITEM_COLUMNS = ("item", "scored", "key", "max", "n", "mean", "correlation", "omitted")
_GROUP_COLUMNS = ("subgroup", "reference", "focal", "item", "scored", "reference_n", "focal_n")
_CUT_COLUMNS = ("score", "raw_cut", "csem", "consistency", "accuracy")


class TechnicalTables:
    """Only `items` reads `descriptions`, which have the keys. Nothing else here shows a key or an option."""

    def __init__(
        self,
        name: str,
        examinees: ExamineeData,
        summary: AdministrationSummary,
        descriptions: Sequence[ItemDescription] = (),
    ) -> None:
        self.name, self.summary, self.descriptions = name, summary, descriptions
        self.examinees = AnalysedExaminees(examinees, summary.get("parts", {}))

    def items(self) -> Table:
        """A row for each item, with a share and a correlation for each option."""
        self._require_item_scores("item analysis")
        options = {option for item in self.descriptions for option in item.options}
        rows = [self._item_row(item) for item in self.descriptions]
        table = _table(rows, _ITEM_COLUMNS)
        for option in sorted(options, key=lambda option: (option == OTHER, len(option), option)):
            found = [
                item.options.get(option, (0.0 if item.options else math.nan, math.nan)) for item in self.descriptions
            ]
            table[f"share_{option}"], table[f"correlation_{option}"] = map(list, zip(*found, strict=True))
        return table

    def item_rest_correlation(self, item: str) -> float:
        examinees = self.examinees
        given = examinees.given(item, examinees.blank(item))
        weights = examinees.weights[given]
        return (
            correlation(examinees.steps(item)[given], examinees.rest(item)[given], weights)
            if len(weights)
            else math.nan
        )

    def dif(self) -> Table:
        """A row for each item and each label of a subgroup but the first, which is the reference group."""
        self._require_item_scores("differential item functioning")
        if not self.summary["subgroups"]:
            raise PlanError(
                f"{self.name}: has no subgroups to compare. Declare them under [data] with the reference group first, "
                'as in subgroups = { gender = ["M", "F"] }.'
            )
        rows = [row for name, labels in self.summary["subgroups"].items() for row in self._dif_rows(name, labels)]
        return _table(rows, [*_GROUP_COLUMNS, *(field.name for field in fields(Dif)), "class"])

    @cached_property
    def alpha(self) -> float | None:
        """None without item scores, unless store format 1 recorded it."""
        examinees = self.examinees
        if not examinees.items:
            return self.summary.get("reliability")
        scored = (item for item in examinees.items if item in examinees.scored)
        variances = [variance(examinees.steps(item), examinees.weights) for item in scored]
        return alpha(variances, variance(examinees.totals, examinees.weights))

    def reliability(self, decisions: Iterable[Decision], given: float | None = None) -> Table:
        """A row for each of the form's `decisions` at this administration, or one row if it has none."""
        from equichain.equating.psychometrics.classification import BinomialModel  # loads SciPy

        examinees, scale, reliability = self.examinees, self.examinees.scale, self._reliability(given)
        n, totals, weights = int(examinees.counts.sum()), examinees.totals, examinees.weights
        sd = scale.step * math.sqrt(variance(totals, weights) * n / (n - 1)) if n > 1 else math.nan
        model = BinomialModel.of(np.bincount(totals, weights, scale.size), reliability)
        whole = {
            "administration": self.name,
            "n": n,
            "mean": scale.min + scale.step * float(np.average(totals, weights=weights)),
            "sd": sd,
            "alpha": math.nan if self.alpha is None else self.alpha,
            "reliability": reliability,
            "sem": sd * math.sqrt(max(1 - reliability, 0)),
            "cut": "",
        }
        rows: list[dict[str, Any]] = []
        for decision in (each for each in decisions if each.administration == self.name):
            rows.append(row := whole | {"cut": decision.cut, "score": decision.score, "model": ""})
            if decision.raw_cut is not None:
                row["raw_cut"], place = decision.raw_cut, round((decision.raw_cut - scale.min) / scale.step)
                if model and 0 <= place < scale.size:
                    row["consistency"], row["accuracy"] = model.consistency_and_accuracy(place)
                    row["csem"], row["model"] = scale.step * model.csem(place), model.true_scores.name
        return _table(rows or [whole | {"model": ""}], [*whole, *_CUT_COLUMNS, "model"])

    def _reliability(self, given: float | None) -> float:
        if given is not None:
            if not (isinstance(given, Real) and 0 < given < 1):
                raise PlanError(f"reliability: found {given!r:.40}. Give a number above 0 and below 1, such as 0.9.")
            return float(given)
        if self.alpha is None:
            raise DataError(
                f"{self.name}: has totals only, and alpha needs item scores. Give an estimate from elsewhere: "
                "--reliability 0.9 on the command line, or reliability=0.9 in Python."
            )
        return self.alpha

    def _require_item_scores(self, purpose: str) -> None:
        if not self.examinees.items:
            raise DataError(
                f"{self.name}: has totals only, and {purpose} needs item scores. Give a file of answers or item "
                "scores, and the form's items."
            )

    def _item_row(self, item: ItemDescription) -> dict[str, Any]:
        examinees, name = self.examinees, item.name
        row: dict[str, Any] = {"item": name, "scored": name in examinees.scored, "key": item.key, "max": item.max}
        if name not in examinees.items:  # A pretest item has answers but no scores if its key is lacking or unfit.
            return row | dict(zip(("n", "omitted"), item.answered or (0, 1.0), strict=True))
        given = examinees.given(name, blank := examinees.blank(name))
        row |= {"n": int(examinees.counts[given].sum()), "omitted": float(np.average(blank, weights=examinees.weights))}
        if row["n"]:
            steps = np.average(examinees.steps(name)[given], weights=examinees.weights[given])
            row |= {
                "mean": item.min + examinees.scale.step * float(steps),
                "correlation": self.item_rest_correlation(name),
            }
        return row

    def _dif_rows(self, subgroup: str, labels: Sequence[str]) -> list[dict[str, Any]]:
        examinees, rows = self.examinees, {label: list[dict[str, Any]]() for label in labels[1:]}
        group = examinees.column(subgroup_column(subgroup)).astype(np.intp)  # 0 is for those with none of the labels.
        for item in examinees.items:
            given = examinees.given(item, examinees.blank(item))
            steps, step = examinees.steps(item)[given], examinees.scale.step
            # The matching score must include the studied item, or a weaker group seems to be disfavoured.
            matching, top = examinees.rest(item)[given] + steps, int(steps.max(initial=0))
            tallied = group[given], len(labels) + 1, examinees.counts[given], examinees.weights[given]
            _, reference, *focals = matched_groups(step * steps, matching, *tallied)
            right = step * top if ((steps == 0) | (steps == top)).all() else None
            for label, focal in zip(labels[1:], focals, strict=True):
                sizes = int(reference.examinees.sum()), int(focal.examinees.sum())
                row = dict(
                    zip(
                        _GROUP_COLUMNS,
                        (subgroup, labels[0], label, item, item in examinees.scored, *sizes),
                        strict=True,
                    )
                )
                found = compare_groups(reference, focal, right)
                rows[label].append(row | asdict(found) | {"class": found.ets_class})
        return [row for own in rows.values() for row in own]


def _table(rows: Sequence[Mapping[str, Any]], columns: Iterable[str]) -> Table:
    return {column: [row.get(column, math.nan) for row in rows] for column in columns}
