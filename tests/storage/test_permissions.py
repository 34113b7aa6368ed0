"""A store is closed to others, and open to its folder's group whatever the writer's umask."""

import os
import stat
from contextlib import contextmanager

import pytest

from equichain.audit.emitting import emit
from equichain.report.figure_cache import cached
from equichain.storage import log
from equichain.storage.store import Store

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@contextmanager
def umask(mask):
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


def write(root, mask):
    with umask(mask):
        store = Store(str(root))
        log.append(store, log.latest(store), "score", {})
        cached(store, "figure", [], lambda: "drawing")


def modes(paths):
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}


@pytest.mark.parametrize(
    ("mask", "folders", "files"),
    [(0o022, 0o750, 0o640), (0o027, 0o750, 0o640), (0o007, 0o770, 0o660), (0, 0o770, 0o660), (0o077, 0o700, 0o600)],
)
def test_a_new_store_is_closed_to_others(tmp_path, mask, folders, files):
    write(root := tmp_path / "store", mask)
    assert modes([root, *root.rglob("*")]) == {(True, folders), (False, files)}


@pytest.mark.parametrize("mask", [0o077, 0o022, 0])
@pytest.mark.parametrize(
    ("own", "folders", "files"),
    [(0o2770, 0o2770, 0o660), (0o770, 0o770, 0o660), (0o755, 0o750, 0o640), (0o700, 0o700, 0o600)],
)
def test_files_follow_the_stores_folder(tmp_path, mask, own, folders, files):
    (root := tmp_path / "store").mkdir()
    owner, group = (4321, 4322) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups(), default=os.getegid()))
    os.chown(root, owner, group)
    root.chmod(own)
    write(root, mask)
    assert modes(root.rglob("*")) == {(True, folders), (False, files)}
    assert {(path.stat().st_uid, path.stat().st_gid) for path in root.rglob("*")} == {(owner, group)}
    assert modes([root]) == {(True, own)}


def test_a_new_lineage_file_is_closed_to_others(tmp_path):
    with umask(0o022):
        emit([], "lineage.jsonl", tmp_path)
    assert modes([tmp_path / "lineage.jsonl"]) == {(False, 0o640)}
