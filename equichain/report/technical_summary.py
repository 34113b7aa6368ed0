"""What the report says of an administration's reliability and items. It is given no key and no option."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from equichain.equating.chain.reporting import Decision
from equichain.program.technical_tables import Table, TechnicalTables
from equichain.storage.stored_steps import StoredAdministration

WEAK = 0.1
"""An item whose correlation with the rest of the form is below this is named."""


@dataclass(frozen=True)
class TechnicalSummary:
    reliability: list[dict[str, Any]]
    """The rows of the reliability table."""
    weak: dict[str, tuple[int, list[str]]]
    """For scored items and for unscored ones: how many there are, and the weak ones."""
    dif: dict[tuple[str, str, str], dict[str, list[str]]]
    """For each subgroup, focal label and reference label: the items in each class."""
    limit: float = WEAK


def technical_summary(data: StoredAdministration, decisions: Sequence[Decision]) -> TechnicalSummary:
    tables = TechnicalTables(data.name, data.examinees, data.summary)
    items, scored = tables.examinees.items, tables.examinees.scored
    kinds = {
        "scored": [item for item in items if item in scored],
        "unscored": [item for item in items if item not in scored],
    }
    weak = {
        kind: (len(own), [item for item in own if tables.item_rest_correlation(item) < WEAK])
        for kind, own in kinds.items()
        if own
    }
    dif: dict[tuple[str, str, str], dict[str, list[str]]] = {}
    for row in _rows(tables.dif()) if items and data.summary["subgroups"] else ():
        classes = dif.setdefault((row["subgroup"], row["focal"], row["reference"]), {"A": [], "B": [], "C": [], "": []})
        classes[row["class"]].append(row["item"])
    return TechnicalSummary(_rows(tables.reliability(decisions)), weak, dif)


def _rows(table: Table) -> list[dict[str, Any]]:
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
