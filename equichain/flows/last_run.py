"""Keeping the outcome of a program's last run, so that it outlives the process. This loads nothing of Prefect.

An outcome is saved together with the events that tell of it, and again once they are sent. So a run that is stopped
at any point loses no event, and the next run repeats none under another id.
"""

import datetime
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from equichain.errors import EquichainError, PlanError
from equichain.flows.run_inputs import failure_digest, files_digest, store_digest
from equichain.home import home
from equichain.pipeline.digests import digest_of
from equichain.pipeline.project import Project, open_store
from equichain.publishing.attention import Attention
from equichain.publishing.news import News, Told, alerts, alerts_before_upgrade
from equichain.publishing.ownership import require_own_store
from equichain.readers.plan_file import read_toml
from equichain.schemas.plan import Plan
from equichain.storage import log
from equichain.storage.backend import LocalFiles, StorageFault
from equichain.storage.history import History
from equichain.storage.locations import is_remote
from equichain.storage.outcomes import UNFINISHED, Notice, Outcome, read_outcome, write_outcome
from equichain.storage.store import Store

LONGEST_RETRY_PAUSE = 3_600
LONGEST_MESSAGE = 2_000


class LastRun:
    """The outcome of one program's last run. `project` is None if its plan or store cannot be opened.

    A failure that the store cannot take, because it is unusable or is not known to be this program's, is kept in the
    user's Equichain folder.
    """

    def __init__(self, plan: Path, store: str | None, project: Project | None = None) -> None:
        self.plan, self._store_url, self._project = plan, store, project
        self._beside = os.path.abspath(plan.parent / "store")  # noqa: PTH100 - `resolve` is slow, over many programs
        location = store or self._beside
        self._location = location if is_remote(location) else os.path.abspath(location)  # noqa: PTH100
        self._place = digest_of([os.path.abspath(plan), self._location])[:32]  # noqa: PTH100

    @cached_property
    def name(self) -> str:
        """The plan's name or, if that cannot be read, the one that the store knows, or else its folder's."""
        return self._given_name or (self.store and _stored_name(self.store)) or self.plan.absolute().parent.name

    @cached_property
    def outcome(self) -> Outcome | None:
        """None if no run of the flow has begun."""
        stored, aside = self._stored, None
        with suppress(EquichainError):
            aside = read_outcome(LocalFiles(str(home())), self._aside)
        if not aside or (stored and stored.at > aside.at):
            return stored
        told = stored or self._first()
        return replace(aside, entry=told.entry, alerted=told.alerted)

    @property
    def failure(self) -> Outcome | None:
        """The outcome, if the run failed."""
        return self.outcome if self.outcome and self.outcome.failures else None

    def failure_stands(self) -> bool:
        """Whether the run failed, and the plan, the files and the store are as it met them."""
        plan, store = self.plan.absolute(), self._store_url and self._location
        return bool(self.failure and self.failure.met == failure_digest(plan, store, files_digest(plan, store)))

    def retry_due(self) -> bool:
        """Bad input is tried once a day. A storage fault is tried again at once, and then after ever longer pauses."""
        assert self.failure
        if self.failure.state == "StorageFault":
            pause = min(15 * 2 ** min(self.failure.failures, 10) - 30, LONGEST_RETRY_PAUSE)
            return not 0 <= time.time() - self.failure.at < pause
        return datetime.date.fromtimestamp(self.failure.at) != datetime.date.today()

    def tells(self, attention: Attention, history: History) -> bool:
        """Whether the outcome is what a run would now end with, and all its events have been sent."""
        if not (last := self.outcome):
            return attention.all_clear
        now = attention.name, attention.message[:LONGEST_MESSAGE], store_digest(history), alerts(attention, history)[0]
        return not last.unsent and (last.state, last.message, last.met, last.alerted) == now

    def begin(self) -> None:
        """Before a program's first run writes anything, note how far its log had come."""
        assert self._project
        require_own_store(self._project, History(self._project.store))
        self.store = self._project.store
        if not self._stored:
            self.outcome = self.outcome or self._first()
            with suppress(StorageFault):  # The run's tasks meet any that lasts, and are retried.
                self._save(self.outcome)

    def news(self, history: History) -> News:
        """What runs have done since the last one that ended well, among them any that were stopped."""
        return News.since(history, self.outcome.entry if self.outcome else 0)

    def end(self, attention: Attention, history: History) -> None:
        """Record a run that ended well, with an event for each thing that is new."""
        last = self.outcome or self._first()
        standing, new_alerts = alerts(attention, history, last.alerted)
        outcome = self._next(attention.name, attention.message, [*self.news(history).told(), *new_alerts])
        entry = history.entry.number if history.entry else 0
        self._save(replace(outcome, met=store_digest(history), entry=entry, alerted=standing))

    def note_recovery(self, history: History) -> None:
        """Let the log not end with a failure that is over, even if there was nothing else for a run to record."""
        if self.failure and history.entry and history.entry.action == "fail":
            log.append(history.store, history.entry, "recover", {})

    def fail(self, error: Exception, message: str, files: str) -> Outcome:
        """Record a failed run that met these `files`. A fault in recording it must not hide the run's own error."""
        state, before = "StorageFault" if isinstance(error, StorageFault) else "Failed", self.failure
        message = self._without_paths(message)[:LONGEST_MESSAGE]
        again = before.failures if before and (before.state, before.message) == (state, message) else 0
        met = failure_digest(self.plan.absolute(), self._store_url and self._location, files)
        outcome = self._next(state, message, [] if again else [("failed", message, [])])
        outcome = replace(outcome, met=met, failures=again + 1, exit_status=getattr(error, "exit_status", 1))
        if self.store and not (again and before and before.met == met):
            with suppress(EquichainError):
                details = {"state": state, "message": message}
                while not log.append(self.store, log.latest(self.store), "fail", details):
                    pass
        self._save_anywhere(outcome)
        return outcome

    def mark_sent(self) -> None:
        if self.outcome and self.outcome.unsent:
            (self._save_anywhere if self.failure else self._save)(replace(self.outcome, unsent=[]))

    def _next(self, state: str, message: str, told: Sequence[Told]) -> Outcome:
        last = self.outcome or self._first()
        ids = (uuid.uuid5(uuid.UUID(self._place), ascii([last.at or time.time(), each])) for each in told)
        unsent = last.unsent + [Notice(str(id), *each) for id, each in zip(ids, told, strict=True)]
        now = max(time.time(), last.at + 0.001)
        message = message[:LONGEST_MESSAGE]
        return Outcome(self.name, state, message, now, "", self._place, last.entry, last.alerted, unsent=unsent)

    def _first(self) -> Outcome:
        """Nothing that was in the log before the first outcome is news."""
        with suppress(EquichainError):
            if self.store and (history := History(self.store)).entry:
                told = alerts_before_upgrade(history)
                return Outcome(self.name, UNFINISHED, place=self._place, entry=history.entry.number, alerted=told)
        return Outcome(self.name, UNFINISHED, place=self._place)

    def _save(self, outcome: Outcome) -> None:
        assert self.store
        write_outcome(self.store.files, outcome)
        self.outcome = self._stored = outcome
        with suppress(OSError, EquichainError):
            (home() / self._aside).unlink()

    def _save_anywhere(self, outcome: Outcome) -> None:
        self.outcome = outcome
        if self.store:
            with suppress(EquichainError):
                return self._save(outcome)
        with suppress(EquichainError):
            write_outcome(LocalFiles(str(home())), outcome, self._aside)
        return None

    def _without_paths(self, message: str) -> str:
        """A store holds no absolute path."""
        folder = self.plan.absolute().parent
        message = message if folder == folder.parent else message.replace(f"{folder}{os.sep}", "")
        return message.replace(self._location, Path(self._location).name)

    @property
    def _aside(self) -> str:
        return f"failures/{self._place}.json"

    @cached_property
    def _stored(self) -> Outcome | None:
        with suppress(EquichainError):
            return read_outcome(self.store.files) if self.store else None
        return None

    @cached_property
    def _given_name(self) -> str | None:
        if self._project:
            return self._project.plan.name
        with suppress(PlanError):
            return str(read_toml(self.plan).get("name", Plan.model_fields["name"].default))[:200]
        return None

    @cached_property
    def store(self) -> Store | None:
        """The store, if it opens and is this program's. A plan that is refused gets no new one."""
        with suppress(EquichainError):
            store = self._project.store if self._project else open_store(self.plan, self._store_url)
            last = read_outcome(store.files)
            if last and last.place == self._place and self._given_name in (None, last.program):
                return store
            if self._project:
                require_own_store(self._project, History(store))
                return store
            if (known := _stored_name(store)) and known == self._given_name:
                return store
            return store if known and not self._given_name and self._location == self._beside else None
        return None


def _stored_name(store: Store) -> str | None:
    with suppress(EquichainError):
        if last := read_outcome(store.files):
            return last.program
        return str(store.json(History(store).snapshot.setup)["plan"].get("name", Plan.model_fields["name"].default))
    return None
