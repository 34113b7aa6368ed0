"""The linking plan laid out with a row for each form, newest first, and links running down in lanes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class GraphRow:
    """A form's lane, and the lanes that end at it from above, start from it downward, and pass it by."""

    form: str
    lane: int
    arriving: tuple[int, ...]
    leaving: tuple[int, ...]
    passing: tuple[int, ...]


def lay_out(references: Mapping[str, Sequence[str]]) -> list[GraphRow]:
    """`references` lists each form before those that it rests on. Links to one form share a lane where they can."""
    lanes: dict[int, str] = {}
    place, rows = {form: row for row, form in enumerate(references)}, []
    for form, targets in references.items():
        arriving = sorted(lane for lane, target in lanes.items() if target == form)
        own = arriving[0] if arriving else _free(lanes)
        lanes = {lane: target for lane, target in lanes.items() if target != form}
        passing, leaving = sorted(lanes), []
        for target in sorted(targets, key=place.__getitem__):
            fresh = _free(lanes) if own in lanes else own
            lane = min([fresh, *(lane for lane, other in lanes.items() if other == target)])
            lanes[lane] = target
            leaving.append(lane)
        rows.append(GraphRow(form, own, tuple(arriving), tuple(leaving), tuple(passing)))
    return rows


def lane_count(rows: Sequence[GraphRow]) -> int:
    return 1 + max(max((row.lane, *row.leaving)) for row in rows)


def _free(lanes: Mapping[int, str]) -> int:
    return next(lane for lane in range(len(lanes) + 1) if lane not in lanes)
