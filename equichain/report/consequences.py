"""What a decision would do to raw cuts and to who passes, and what has changed since a form was signed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from equichain.program.method_cuts import latest_decisions
from equichain.publishing.program_state import ProgramState
from equichain.report.offers import allowed
from equichain.report.words import percent, raw_cut_move, score
from equichain.storage.history import History
from equichain.storage.versions import Version

if TYPE_CHECKING:
    from equichain.equating.chain.reporting import Decision
    from equichain.publishing.changes import Changes, CutChange


@dataclass(frozen=True)
class ChangedCut:
    """A cut as it was signed and as it is now. One side is None if the cut was added or removed."""

    name: str
    signed: "Decision | None"
    now: "Decision | None"


def pending_changes(state: ProgramState | None) -> dict[str, "Changes"]:
    """What `diff` says of each published form that is held, and of each form whose raw cut would move with one."""
    if not (state and state.changed):
        return {}
    from equichain.publishing.compared_versions import cut_moves, latest_change  # These load all of scoring.

    own = [each for form in state.changed for each in allowed(partial(latest_change, state, form)) or ()]
    return {each.form: each for each in [*own, *(allowed(partial(cut_moves, state)) or ())]}


def changed_cuts(history: History, version: Version) -> list[ChangedCut]:
    """The cuts that are not those under a publication's signature, each at the last administration that differs."""
    if not version.publication or version.cuts == version.publication.cuts:
        return []
    signed, now = history.published(version.form).decisions, version.decisions
    if not signed and version.inputs.plan.scale_of(version.form) == history.inputs.plan.scale_of(version.form):
        return []  # It was signed before it was given, with these cuts in the plan.
    last, found = {each.cut: each for each in latest_decisions(signed)}, {}
    given = {each.administration for each in signed}
    then = {(each.administration, each.cut): each for each in signed}
    for each in now:
        was = then.get((each.administration, each.cut)) if each.administration in given else last.get(each.cut)
        if not was or (was.score, was.raw_cut) != (each.score, each.raw_cut):
            found[each.cut] = ChangedCut(each.cut, was, each)
    removed = last.keys() - {each.cut for each in now}
    return [*found.values(), *(ChangedCut(cut, last[cut], None) for cut in last if cut in removed)]


def change_in_words(changes: "Changes") -> str:
    """A clause on each cut at the latest administration, and on the decisions that would differ over all of them."""
    said = []
    for cut in dict.fromkeys(each.cut for each in changes.outcomes):
        own = [each for each in changes.outcomes if each.cut == cut]
        move = raw_cut_move(own[-1].raw_cut_before, own[-1].raw_cut_after)
        said.append(f"the raw cut for “{cut}” {move}: {_who_passes(own)}")
    return "; ".join(said) or f"equated scores move by at most {changes.largest_move:.2f}"


def _who_passes(outcomes: Sequence["CutChange"]) -> str:
    """Nobody can be followed into a changed file, where new totals may change results that the table does not."""
    parts = ("now_pass", "now_fail", "examinees", "pass_after")
    gained, lost, everyone, passing = (sum(getattr(each, part) for each in outcomes) for part in parts)
    who = " and ".join(
        [f"{gained:,} who failed would pass"] * bool(gained) + [f"{lost:,} who passed would fail"] * bool(lost)
    )
    if all(each.paired for each in outcomes):
        return f"of {everyone:,}, {who or 'nobody would pass or fail differently'}"
    earlier = [each.passed_before for each in outcomes if each.passed_before is not None]
    before = f", against {sum(earlier):,} before" if len(earlier) == len(outcomes) else ""
    return f"{passing:,} of {everyone:,} would pass{before}" + f" (by the table alone, {who})" * bool(who)


def cuts_in_words(decisions: Sequence["Decision"]) -> str:
    return " ".join(
        f"The raw cut for “{each.cut}” is {score(each.raw_cut)}, and {percent(each.pass_rate)} of {each.n:,} reach it."
        for each in latest_decisions(decisions)
    )
