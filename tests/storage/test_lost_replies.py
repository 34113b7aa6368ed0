"""A writer knows its own log entry, even when the reply to its write is lost or a fault follows it."""

import errno
import os

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from equichain.flows.order import current_state
from equichain.pipeline.project import Project
from equichain.publishing.signing import publish
from equichain.storage import log, remote
from equichain.storage.backend import StorageFault
from equichain.storage.store import Store
from tests.support.projects import drafted


class Retried(MemoryFileSystem):
    """Makes each conditional write twice, as a client does that hears nothing the first time."""

    def pipe_file(self, path, value, mode="overwrite"):
        for _ in range(2):
            if mode == "create" and self.exists(path):
                raise FileExistsError("412 Precondition Failed")
            super().pipe_file(path, value)


@pytest.fixture
def s3(tmp_path, monkeypatch):
    files = Retried()
    monkeypatch.setattr(remote, "url_to_fs", lambda url, **options: (files, f"/{tmp_path.name}"))
    yield Store("s3://bucket/store")
    files.rm(f"/{tmp_path.name}", recursive=True)


def test_a_publication_whose_retry_is_refused_is_ours(s3, tmp_path):
    office = drafted(tmp_path)
    for path, content in office.stored_files().items():
        s3.files.replace(path.relative_to(office.folder / "store").as_posix(), content)
    published = publish(current_state(Project(office.project().plan, office.folder, s3)), "F2", "psychometrician")
    assert [(each.form, each.version) for each in published] == [("F1", 1), ("F2", 1)]
    assert [entry.action for _, entry in log.entries(s3, log.latest(s3))] == ["publish", "run"]


def test_of_two_writers_who_say_the_same_in_the_same_second_one_wins(s3):
    first, second = (log.append(s3, None, "score", {}, at="2026-01-01T00:00:00+00:00") for _ in range(2))
    assert (first, second) == (log.latest(s3), None)


@pytest.mark.parametrize("error", [errno.EIO, errno.EEXIST])
def test_a_link_that_is_made_before_a_fault_is_a_publication(tmp_path, monkeypatch, error):
    office, link = drafted(tmp_path), os.link

    def link_and_fail(*paths):
        link(*paths)
        raise OSError(error, os.strerror(error))

    monkeypatch.setattr(os, "link", link_and_fail)
    assert [each.form for each in office.publish("F2")] == list(office.history().publications) == ["F1", "F2"]


def test_a_write_whose_fate_is_unknown_says_so(s3, monkeypatch):
    log.append(s3, None, "score", {})

    def fail(*_):
        raise StorageFault("The connection was lost.")

    monkeypatch.setattr(s3.files, "create", fail)
    with pytest.raises(StorageFault, match=r"may have been recorded.*equichain log"):
        log.append(s3, log.latest(s3), "score", {})
