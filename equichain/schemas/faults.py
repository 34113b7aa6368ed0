"""Faults in a file's rows, and the one error that reports them all."""

from collections.abc import Sequence
from dataclasses import dataclass

from equichain.equating.scales import Array
from equichain.errors import DataError

ROWS_SHOWN = 20
FAULTS_SHOWN = 60


@dataclass(frozen=True)
class Fault:
    """Rows that break one rule in one column. It holds no id and no text from those rows."""

    column: str
    problem: str
    rows: Sequence[int] = ()
    """The first few of them. A fault of the whole file has none."""
    count: int = 1

    def __str__(self) -> str:
        more = f" and {self.count - len(self.rows):,} more" if self.count > len(self.rows) else ""
        rows = f"row{'s' * (self.count > 1)} {', '.join(map(str, self.rows))}{more}" if self.rows else ""
        where = ", ".join(filter(None, [rows, self.column and f"column '{self.column}'"]))
        return f"{where}: {self.problem}" if where else self.problem


def faults_at(rows: Array, column: str, problem: str) -> list[Fault]:
    """A fault in the given spreadsheet rows, if there are any."""
    return [Fault(column, problem, rows[:ROWS_SHOWN].tolist(), len(rows))] if len(rows) else []


def refuse(source: str, faults: Sequence[Fault]) -> None:
    """Raise one error for all of a file's faults, if it has any."""
    if len(faults) == 1:
        raise DataError(f"{source}: {faults[0]}")
    if faults:
        ordered = sorted(faults, key=lambda fault: list(fault.rows[:1]))
        lines = [f"  {fault}" for fault in ordered[:FAULTS_SHOWN]]
        if len(faults) > FAULTS_SHOWN:
            lines.append(f"  … and {len(faults) - FAULTS_SHOWN} more rules or columns.")
        raise DataError("\n".join([f"{source}: {sum(fault.count for fault in faults):,} faults.", *lines]))
