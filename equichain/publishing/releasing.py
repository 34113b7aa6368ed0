"""Writing each clean administration's scores, once, to the folder that `[operations] scores` names.

Scores are written under a hidden name, then logged, and then given their own name. So a run that is stopped at any
point neither loses a release nor repeats one.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from equichain.errors import DataError, EquatingError, HeldError, PlanError
from equichain.pipeline.digests import digest_of
from equichain.pipeline.views import view
from equichain.publishing.file_settling import Arriving, doubt_about
from equichain.publishing.program_state import ProgramState
from equichain.publishing.release_record import Release, needing_a_person, record_release, releases
from equichain.storage.backend import StorageFault
from equichain.storage.permissions import NEW_FOLDER
from equichain.storage.user_files import write_whole

_NOT_IN_A_NAME = re.compile(r'^\.|[\\/:*?"<>|%]|^(?=(con|prn|aux|nul|com[0-9]|lpt[0-9]) *(\.|$)).', re.IGNORECASE)
"""The last part is the first letter of a name that Windows keeps for a device."""
_REFUSED = "`equichain score` refuses its file, and says why. It is tried again once the file or the plan changes."
_IN_THE_WAY = "A file of its name is in the folder already. Move that away."
_OUTDATED = (
    "They were released, and its form's version, its cuts or its data have changed since. The released file stays as "
    "it is. `equichain rescore` lists who differs, and `equichain score` gives the new scores."
)


@dataclass(frozen=True)
class Released:
    """What one pass did. It holds no examinee's data."""

    scored: dict[str, int] = field(default_factory=dict)
    """Each administration that was released, and how many got a score."""
    withheld: dict[str, str] = field(default_factory=dict)
    """Each that needs a person, and why. That is said once."""


def release_scores(state: ProgramState) -> Released:
    """Release all that is due in a program whose store is up to date. One that is refused does not stop the others."""
    return DueScores(state).release()


def withheld_lines(state: ProgramState) -> list[str]:
    """A line for each administration whose scores the last attempt did not release, or found outdated."""
    return [
        f"{'Outdated' if release.released else 'Withheld'}: the scores of {name}. {release.why}"
        for name, release in needing_a_person(state).items()
    ]


class DueScores:
    """The administrations whose scores are still to be released, or whose release has become outdated."""

    def __init__(self, state: ProgramState) -> None:
        self._state, self._plan, given = state, state.plan, state.plan.operations.scores
        self._folder, self._wanted = state.project.folder / (given or ""), bool(given) and state.recorded
        self._before = releases(state.history) if self._wanted else {}

    def __bool__(self) -> bool:
        return bool(self._due or self._unnamed)

    @property
    def arriving(self) -> Arriving | None:
        """Why to wait, if each file that is due may still be being copied."""
        doubts = [doubt for name in self._due if (doubt := self._unsettled(name))]
        waits = doubts and len(doubts) == len(self._due) and not self._unnamed
        return min(doubts, key=lambda doubt: doubt.seconds) if waits else None

    def release(self) -> Released:
        done = Released()
        if not self:
            return done
        self._require_own_folder()
        try:
            self._folder.mkdir(NEW_FOLDER, parents=True, exist_ok=True)
            for name in self._unnamed:
                self._give_name(name)
            for name in (name for name in self._due if not self._unsettled(name)):
                self._release(name, done)
        except OSError as error:
            raise StorageFault(
                f"operations.scores: {self._folder} cannot be written: {error.strerror}. Remove the cause, and the "
                "next run releases what is left."
            ) from error
        return done

    @cached_property
    def _due(self) -> list[str]:
        state, data, held = self._state, self._state.status.now.data, self._state.held_administrations
        forms = state.confirmed_valid - state.holds.keys() if self._wanted else set()
        clean = (
            name for name in self._plan.timeline if self._plan.administrations[name].form in forms and name in data
        )
        return [
            name
            for name in clean
            if name not in held.reasons and name not in state.files_missing
            if not (before := self._before.get(name)) or before.considered != self._considered(name, before.released)
            if self._source(name).is_file()
        ]

    @cached_property
    def _unnamed(self) -> list[str]:
        """Those that were logged by a run which stopped before their files got their names."""
        hidden = set(self._folder.glob(".*.part")) if self._before else set()
        logged = (name for name, each in self._before.items() if hidden and each.released)
        return [name for name in logged if self._hidden(name) in hidden and not self._target(name).exists()]

    def _considered(self, name: str, released: bool) -> str:
        """Released scores are outdated by another version, cut or file. A refusal is, by whatever might end it."""
        given, data = self._plan.administrations[name], self._state.status.now.data[name]
        version = [given.form, self._state.history.publications[given.form].version]
        if released:
            totals = [view(data, ["total"]), data.summary.get("scored_frequencies")]
            scale = self._state.status.published_scale(given.form)
            cuts = (
                {name: [cut.score, cut.raw, cut.form] for name, cut in scale.in_force(given.date).items()}
                if scale
                else {}
            )
            return digest_of([version, data.sources.get(given.file or ""), totals, cuts])
        settings = self._plan.model_dump(mode="json", include={"scale", "restarts", "checks"})
        published = len(self._state.history.publications)  # A raw cut may wait for its form.
        return digest_of([version, published, data.ref.name, str(given.date), settings, self._target(name).exists()])

    def _release(self, name: str, done: Released) -> None:
        from equichain.publishing.score_lines import delimited
        from equichain.publishing.score_log import Output, scoring_details
        from equichain.publishing.scoring import score

        state, given = self._state, self._plan.administrations[name]
        if (before := self._before.get(name)) and before.released:
            return self._withhold(name, _OUTDATED, done, released=True)
        if self._target(name).exists():
            return self._withhold(name, _IN_THE_WAY, done)
        try:
            scores = score(state, self._source(name), given.form, administration=name)
        except (DataError, PlanError, HeldError, EquatingError):  # The message could quote an examinee's cells.
            return self._withhold(name, _REFUSED, done)
        if scores.file_digest != state.status.now.data[name].sources.get(given.file or ""):
            return None  # It has changed since it was checked, and the next run checks it again.
        write_whole(self._hidden(name), output := Output("csv", delimited(scores, ",")))
        details = scoring_details(state.store, scores, output) | {"released": True}
        if record_release(state.history, name, Release(True, self._considered(name, True)), "score", details):
            self._give_name(name)
            done.scored[name] = scores.scored
        return None

    def _withhold(self, name: str, why: str, done: Released, released: bool = False) -> None:
        outcome = Release(released, self._considered(name, released), why)
        if record_release(self._state.history, name, outcome, "withhold", {"administration": name, "why": why}):
            done.withheld[name] = why

    def _give_name(self, name: str) -> None:
        with suppress(FileNotFoundError):  # Another run has just done so.
            self._hidden(name).rename(self._target(name))

    def _require_own_folder(self) -> None:
        """Among the data, a file of scores would be taken for an administration's, or be listed as unclaimed."""
        home, folder = self._state.project.folder.resolve(), self._folder.resolve()
        places = {(home / each.file).resolve().parent for each in self._plan.administrations.values() if each.file}
        searched = (
            re.sub(r"[^/]*[{*].*", lambda rest: "/".join("*" * (rest[0].count("/") + 1)), each)
            for each in self._plan.arrived.patterns
        )
        matched = any((folder / "scores.csv").match(str((home / pattern).resolve())) for pattern in searched)
        if matched or folder in places or folder.is_relative_to(Path(self._state.store.location).resolve()):
            raise PlanError(
                f"operations.scores: {self._plan.operations.scores} is in the store, or is where the plan looks for "
                "data or keys. Name a folder of its own."
            )

    def _unsettled(self, name: str) -> Arriving | None:
        return doubt_about(self._source(name), True, self._plan.operations)

    def _source(self, name: str) -> Path:
        return self._state.project.folder / (self._plan.administrations[name].file or "")

    def _target(self, name: str) -> Path:
        """A character that cannot be in a file's name on some system is written as in a URL."""
        return self._folder / (_NOT_IN_A_NAME.sub(lambda found: f"%{ord(found[0]):02X}", name) + ".csv")

    def _hidden(self, name: str) -> Path:
        return self._folder / f".{self._target(name).name}.part"
