"""A store of format 1 becomes one of format 2 with its first write, and loses nothing wherever that is cut short."""

import json
import zipfile
from contextlib import suppress

import pytest

from equichain.audit.reproduce import reproduce
from equichain.audit.verify import verify
from equichain.schemas import suites
from equichain.storage.backend import StorageFault
from equichain.storage.history import History
from tests.support.damage import command, contents
from tests.support.faults import Disk
from tests.support.stored_formats import FORMAT_1
from tests.support.story import Folder


@pytest.fixture
def old(tmp_path):
    with zipfile.ZipFile(FORMAT_1 / "program.zip") as zipped:
        zipped.extractall(tmp_path / "old")
    return Folder(tmp_path / "old")


def marked_format(folder):
    return json.loads((folder.path / "store" / "equichain-store.json").read_text())["format"]


def lasting(folder):
    """The files that are written once."""
    return {name: bytes_ for name, bytes_ in contents(folder.path / "store").items() if name.startswith(("obj", "log"))}


def test_reading_does_not_upgrade(old):
    for arguments in (["status"], ["table", "E"], ["why", "E"], ["verify"], ["reproduce"]):
        assert command(*arguments, "--plan", old.path / "equating.toml").exit_code == 0
    assert marked_format(old) == 1


def test_a_run_holds_nothing_more_and_everything_still_reproduces(old):
    before, held = lasting(old), History(old.store).holds
    assert old.run().holds.keys() == held.keys()
    assert marked_format(old) == 2
    assert before.items() <= lasting(old).items()
    assert [each.differences for each in reproduce(old.store)] == [[]] * 8


@pytest.mark.long
def test_a_crash_at_any_write_of_the_first_run_loses_nothing(old, tmp_path, monkeypatch):
    before, results, validate = lasting(old), {}, suites.validate
    published, held = History(old.store).register, History(old.store).holds.keys()

    def validate_once(spec, ingested):
        return results.get(spec.administration) or results.setdefault(spec.administration, validate(spec, ingested))

    monkeypatch.setattr(suites, "validate", validate_once)
    with Disk(tmp_path / "whole" / "store", kinds=["replace", "link"]).in_use() as disk:
        old.copy(tmp_path / "whole").run()
    assert len(disk.operations) > 100
    for write in range(len(disk.operations)):
        folder = old.copy(tmp_path / str(write))
        with (
            Disk(folder.path / "store", write, stays_down=True, kinds=["replace", "link"]).in_use(),
            suppress(StorageFault),
        ):
            folder.run()
        assert before.items() <= lasting(folder).items()
        assert (verify(folder.store).lines, History(folder.store).register) == ([], published)
        if write % 25 == 0:
            assert folder.run().holds.keys() == held
