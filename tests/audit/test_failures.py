"""Whenever a run or a publish fails, the store verifies, nothing published is lost, and the work can be finished."""

import multiprocessing
import os
import shutil
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from random import Random

import numpy as np
import pytest

import equichain
from equichain.audit.verify import verify
from equichain.schemas import suites
from equichain.storage.backend import StorageFault
from equichain.storage.history import History
from tests.support.chains import groups, link
from tests.support.damage import command
from tests.support.faults import Disk, run_and_publish
from tests.support.story import Folder, plan_with_files

LINKS = [link(new, old, "linear", design="random-groups") for new, old in ("BA", "CB", "DC")]
PRELOAD = [
    "great_expectations",
    "scipy.special",
    "pyarrow.parquet",
    "equichain.program.checks.form_checks",
    "tests.support.faults",
]


class Stage:
    """A program just before some work, what it has published, and the table that the work must lead to."""

    def __init__(self, folder, work, form):
        self.folder, self.work, self.form = folder, work, form
        self.published = History(folder.store).register.versions
        self.expected = equichain.evaluate(folder.path / "equating.toml").table(form)

    def attempt(self, path, **fault):
        folder = self.folder.copy(path)
        with Disk(path / "store", **fault).in_use() as disk, suppress(StorageFault):
            folder.run() if self.work == "run" else folder.publish(self.form)
        return folder, disk

    def assert_recovers(self, folder):
        assert verify(folder.store).lines == []
        versions, everything = History(folder.store).register.versions, folder.project.plan.forms.keys()
        assert self.published.items() <= versions.items()
        assert versions.keys() in (self.published.keys(), everything)
        with Disk(folder.path / "store").in_use():
            assert not folder.run().holds
            if self.form not in versions:
                folder.publish(self.form)
        history = History(folder.store)
        assert [len(history.versions(form)) for form in everything] == [1] * len(everything)
        for column in ("equated", "se", "reported"):
            np.testing.assert_allclose(history.published(self.form).table[column], self.expected[column], atol=1e-9)
        shutil.rmtree(folder.path)


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    root, data = tmp_path_factory.mktemp("stages"), groups("ABCD", n=200)
    first = Folder(root / "first").write(plan_with_files("AB", LINKS[:1]), **data)
    later = first.copy(root / "later")
    later.run()
    later.publish("B")
    two_more = later.copy(root / "two more").write(plan_with_files("ABCD", LINKS))
    drafted = two_more.copy(root / "drafted")
    drafted.run()
    return {
        "first run": Stage(first, "run", "B"),
        "later run": Stage(later.write(plan_with_files("ABC", LINKS[:2])), "run", "C"),
        "two more": Stage(two_more, "run", "D"),
        "publish": Stage(drafted, "publish", "D"),
    }


@pytest.fixture
def validated_once(monkeypatch):
    """Validation writes nothing and would take most of the time, so each file's real result is used again."""
    results, real = {}, suites.validate

    def validate(spec, ingested):
        if (key := spec.model_dump_json()) not in results:
            results[key] = real(spec, ingested)
        return results[key]

    monkeypatch.setattr(suites, "validate", validate)


def fail_at(stage, path, points, **fault):
    """Returns how many failures there were before the work outlasted the points. Digests make that vary a little."""
    for number, point in enumerate(points):
        folder, disk = stage.attempt(path / str(point), fail_at=point, **fault)
        if not disk.failed:
            return number
        stage.assert_recovers(folder)
    return len(points)


def test_a_publish_that_crashes_as_it_takes_effect(stages, tmp_path):
    """It takes effect by a link. How many operations come before that turns on digests, which hold the time."""
    assert fail_at(stages["publish"], tmp_path, range(3), stays_down=True, since="link") == 3


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "stays_down"), [("later run", True), ("first run", False), ("publish", False), ("publish", True)]
)
def test_a_failure_at_every_write_sync_and_rename(stages, tmp_path, validated_once, name, stays_down):
    counts = Counter(stages[name].attempt(tmp_path / "count")[1].operations)
    assert counts["fsync"] >= 2 * counts["write"] == 2 * (counts["link"] + counts["replace"]) > 8
    kinds = None if name == "publish" else ("write", "fsync", "link", "replace")
    assert fail_at(stages[name], tmp_path, count(), stays_down=stays_down, kinds=kinds) >= 4 * counts["write"]


@pytest.mark.long
@pytest.mark.parametrize("name", ["first run", "later run", "publish"])
def test_a_disk_that_fills_up(stages, tmp_path, validated_once, name):
    needed = stages[name].attempt(tmp_path / "count")[1].written
    for room in np.linspace(0, needed - 1, 8):
        folder, disk = stages[name].attempt(tmp_path / "full", room=room)
        assert disk.failed
        assert folder.store.files.list("tmp") == []
        stages[name].assert_recovers(folder)


def test_a_full_disk_gets_a_message(stages, tmp_path):
    folder = stages["publish"].folder.copy(tmp_path / "program")
    with Disk(folder.path / "store", room=100).in_use():
        result = command("publish", "D", "--by", "psychometrician", "--plan", folder.path / "equating.toml")
    assert result.exit_code == 4
    assert "No space left on device" in result.stderr
    stages["publish"].assert_recovers(folder)


def files_in(folder):
    return sum(len(names) for _, _, names in os.walk(folder.path / "store"))


@pytest.mark.long
@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_fifty_random_kills(stages, tmp_path, validated_once):
    """Each worker is killed from outside soon after the store reaches a random size. Half are near the publish."""
    context, random, stage = multiprocessing.get_context("forkserver"), Random(50), stages["two more"]
    context.set_forkserver_preload(PRELOAD)

    def killed(name, size):
        folder = stage.folder.copy(tmp_path / name)
        worker = context.Process(target=run_and_publish, args=(folder.path, "D"), daemon=True)
        worker.start()
        while files_in(folder) < size and worker.is_alive() and not (folder.path / "finished").exists():
            time.sleep(0.005)
        worker.kill()
        worker.join()
        assert worker.exitcode == -9
        return folder

    start, end, outcomes = files_in(stage.folder), files_in(killed("whole", np.inf)), Counter()
    for number in range(50):
        folder = killed(str(number), random.randint(end - 8 if number % 2 else start + 1, end))
        outcomes[History(folder.store).entry.number] += 1
        stage.assert_recovers(folder)
    assert len(outcomes) > 1, outcomes
