"""Drives with no hard links, such as exFAT and some network drives, and files that Windows holds open."""

import errno
import multiprocessing
import os
from pathlib import Path

import pytest

from equichain.storage import placing
from equichain.storage.backend import LocalFiles
from equichain.storage.user_files import write_whole

NAMES = [f"log/{number:08}.json" for number in range(60)]


def refuse(*_, **__):
    raise OSError(errno.EPERM, "Operation not permitted")


@pytest.fixture
def no_links(monkeypatch):
    monkeypatch.setattr(os, "link", refuse)


def race(folder, writer, barrier, results):
    if writer:  # The first writer's machine can make hard links.
        os.link = refuse
    files, won = LocalFiles(folder), []
    files.create(f"first/{writer}", b"")
    for name in NAMES:
        barrier.wait(60)
        if files.create(name, bytes([writer]) * 100):
            won.append((name, bytes([writer]) * 100))
    results.put(won)


def test_of_spawned_writers_one_wins_each_name(tmp_path):
    spawn = multiprocessing.get_context("spawn")
    barrier, results = spawn.Barrier(4), spawn.Queue()
    writers = [spawn.Process(target=race, args=(str(tmp_path), n, barrier, results), daemon=True) for n in range(4)]
    for writer in writers:
        writer.start()
    won = sorted(each for _ in writers for each in results.get(timeout=120))
    assert won == [(name, (tmp_path / name).read_bytes()) for name in NAMES]
    assert LocalFiles(str(tmp_path)).list("tmp") == []


@pytest.mark.parametrize("moment", range(3))
def test_a_second_writer_at_any_moment_leaves_one_winner(tmp_path, no_links, monkeypatch, moment):
    files, rename, calls, won = LocalFiles(str(tmp_path)), Path.rename, iter(range(99)), {}

    def interrupted(path, target):
        if next(calls) == moment:
            won[b"second"] = files.create("slot", b"second")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    won[b"first"] = files.create("slot", b"first")
    assert len(won) == 2
    assert [content for content in won if won[content]] == [files.read("slot")]


def test_a_writer_that_is_killed_with_its_claim_blocks_nobody(tmp_path, no_links, monkeypatch):
    files = LocalFiles(str(tmp_path))
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(placing, "_move_claimed", lambda *_: 1 / 0)
        killed.setattr(placing, "_withdraw", lambda _: False)
        files.create("slot", b"first")
    assert (files.create("slot", b"second"), files.read("slot")) == (False, b"first")


def test_a_program_is_run_and_published_with_no_hard_links(tmp_path, no_links):
    from tests.support.projects import Office

    office = Office.new(tmp_path, 2)
    office.run()
    office.publish("F2")
    assert list(office.history().publications) == ["F1", "F2"]
    assert office.command("verify").exit_code == 0


def test_a_file_is_put_back_if_its_writing_cannot_be_recorded(tmp_path, no_links):
    (path := tmp_path / "scores.csv").write_bytes(b"earlier")
    with pytest.raises(ZeroDivisionError):
        write_whole(path, [b"later"], lambda: 1 / 0)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"earlier"]


def test_a_file_that_a_reader_has_open_for_a_moment_is_replaced(tmp_path, monkeypatch):
    in_use, replace = PermissionError(errno.EACCES, "Access is denied"), os.replace
    in_use.winerror, errors = 5, [in_use] * 2

    def as_windows(*paths):
        if errors:
            raise errors.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_windows)
    LocalFiles(str(tmp_path)).replace("head.json", b"later")
    assert (errors, (tmp_path / "head.json").read_bytes()) == ([], b"later")
