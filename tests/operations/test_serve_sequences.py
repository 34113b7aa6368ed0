"""A real `serve`, driven through a random sequence of what happens to one in service.

Set EQUICHAIN_TEST_SEED for another sequence.
"""

import datetime
import json
import os
import random
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import pairwise

import psutil
import pytest
from click.testing import CliRunner

from equichain.audit.verify import verify_at
from equichain.cli.main import main
from tests.support.operating import (
    Row,
    data_file,
    deliver,
    gone,
    published,
    save_plan,
    serving,
    spoil_anchor,
    webhook,
    write_program,
)
from tests.support.prefect_server import environment_without_server, wait_for

FORMS = 9
ACTIONS = ["drop", "bad_file", "held_file", "bad_plan", "pause", "pause", "retry", "kill_run", "kill_serve", "restart"]


class Operator:
    """Acts on one program, and keeps its own account of the state and the alerts that should follow."""

    def __init__(self, folder, home, url, calls, rng):
        self.folder, self.home, self.url, self.calls, self.rng = folder, home, url, calls, rng
        later = [f"A{number}" for number in range(2, FORMS + 1)]
        self.program = write_program(folder, "Driven", FORMS, withhold=later, publish="clean")
        for days, administration in enumerate(self.program.plan["administrations"].values(), -FORMS):
            administration["date"] = datetime.date.today() + datetime.timedelta(days)
        save_plan(folder, self.program)
        self.latest, self.fault, self.plan_broken, self.published_at_pause = 1, None, False, None
        self.alerts, self.told_hold, self.told_failure, self.interruptions = Counter(), None, None, 0
        self.stack, self.retried = ExitStack(), False

    @property
    def paused(self):
        return self.published_at_pause is not None

    def start(self):
        options = "--every", self.rng.choice([1, 2, 3]), "--webhook", self.url
        self.served = self.stack.enter_context(serving(self.folder, environment_without_server(self.home), *options))
        self.row = Row(self.served.api(self.home), self.folder)

    def drop(self, fault=None):
        """A file with a fault is replaced before the next form's arrives."""
        self.latest += self.fault is None
        self.fault, name = fault, f"A{self.latest}"
        if fault == "held":
            spoil_anchor(self.folder, self.program, self.latest)
        elif fault == "bad":
            self.program.data[name].assign(total=999).to_csv(data_file(self.folder, name), index=False)
        else:
            deliver(self.folder, self.program, name)

    def bad_file(self):
        self.drop("bad")

    def held_file(self):
        self.drop("held")

    def bad_plan(self):
        (self.folder / "equating.toml").write_text("base = ")
        self.plan_broken = True

    def correct(self):
        if self.plan_broken:
            save_plan(self.folder, self.program)
            self.plan_broken = False
        else:
            self.drop()

    def pause(self):
        self.published_at_pause = None if self.paused else published(self.folder)
        self.row.pause(self.paused)

    def retry(self):
        self.row.retry(self.rng.choice(self.row.runs()))
        self.retried = True

    def restart(self):
        self.stack.close()
        self.start()

    def kill_run(self):
        self._at_some_point_in_a_run()
        for process in self.served.runs():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def kill_serve(self):
        self._at_some_point_in_a_run()
        family = self.served.family()
        self.served.process.kill()
        wait_for(lambda: all(map(gone, family)), "its server and runs to end")
        self.restart()

    def _at_some_point_in_a_run(self):
        self.drop()
        self.interruptions += 1
        if not (self.paused or self.plan_broken):
            wait_for(lambda: self.row.bars()[-1] == "Running" or self.row.tag() == "Completed", "a run")
            time.sleep(self.rng.uniform(0, 3))

    def status(self):
        """The state by `equichain status`, and whether a run is due."""
        command = ["status", "--plan", str(self.folder / "equating.toml"), "--format", "json"]
        if (done := CliRunner().invoke(main, command)).exit_code == 2:
            return "Failed", False
        status = json.loads(done.stdout)
        if status["last_failure"]:
            return "Failed", False
        states = {form["state"] for form in status["forms"]}
        return "Held" if "held" in states else "Waiting", not status["up_to_date"]

    def check(self):
        failure = "plan" if self.plan_broken else self.latest if self.fault == "bad" else None
        hold = self.latest if self.fault == "held" else None
        expected = "Failed" if failure else "Held" if hold else "Waiting"
        if self.retried or not self.paused:  # A run meets the files as they are.
            self.alerts["equichain.failed"] += failure not in (None, self.told_failure)
            self.alerts["equichain.held"] += not failure and hold not in (None, self.told_hold)
            self.told_failure, self.told_hold = failure, self.told_hold if failure else hold
        self.retried, seen, deadline = False, None, time.monotonic() + 180
        while (seen := self._disagreement(expected)) and time.monotonic() < deadline:
            time.sleep(0.5)
        assert not seen, self.served.log.read_text()
        if self.paused:
            assert published(self.folder) == self.published_at_pause

    def _disagreement(self, expected):
        runs, tag, (state, due) = self.row.runs(), self.row.tag(), self.status()
        if not all(run["end_time"] for run in runs):
            return "a run is under way"
        if self.paused:
            words = tag.split(", ")
            if words[-1] != "Paused" or not (words[0] == state or "Due" in words) or (due and "Due" not in words):
                return f"the row says {tag}, and status {state}"
        elif (tag, runs and runs[-1]["state_name"], state, due) != (expected, expected, expected, False):
            return f"{expected} is expected, but the row says {tag} after {self.row.bars()}, and status {state}"
        # A kill between posting an alert and recording that it was posted repeats it, under the same key.
        distinct = {call["key"]: call for call in self.calls}.values()
        assert len(self.calls) - len(distinct) <= self.interruptions
        told = Counter(call["event"] for call in distinct if "crashed" not in call["text"])
        assert told <= self.alerts, self.calls
        ends = [None, *(run["state_name"] for run in sorted(runs, key=lambda run: run["end_time"]))]
        crashes = {call["flow_run"] for call in distinct if "crashed" in call["text"]}
        assert len(distinct) - told.total() <= self.interruptions
        if told != self.alerts or len(crashes) < sum(before != after == "Crashed" for before, after in pairwise(ends)):
            return f"{self.alerts} are expected after {ends}, but the webhook has {self.calls}"
        return None


@pytest.mark.long
def test_the_ui_agrees_with_status_alerts_come_once_and_a_pause_holds(tmp_path):
    rng = random.Random(int(os.environ.get("EQUICHAIN_TEST_SEED", 1)))
    with webhook([500]) as (url, calls):
        operator = Operator(tmp_path / "driven", tmp_path / "home", url, calls, rng)
        with operator.stack:
            operator.start()
            operator.check()
            for action in rng.sample(actions := [*ACTIONS, "correct", "correct"], len(actions)):
                print(action, flush=True)
                getattr(operator, action)()
                operator.check()
            while operator.plan_broken or operator.fault:
                operator.correct()
                operator.check()

    assert published(operator.folder) == [f"F{number}" for number in range(1, operator.latest + 1)]
    assert verify_at(str(operator.folder / "store")).lines == []
