"""Where a store may be."""

import socket

import pytest

from equichain.errors import PlanError
from equichain.pipeline.program_folders import find_programs
from equichain.storage.locations import plain_location
from equichain.storage.store import MARKER, Store


@pytest.mark.parametrize(
    "url",
    [
        *(f"{scheme}://user:secret@127.0.0.1/store" for scheme in ("sftp", "smb", "ftp", "http", "s3")),
        *("memory://store", "memory:/store", "simplecache::s3://bucket/store", "s3://bucket/a::memory://b"),
        *("zip::file:///store.zip", "file:///a::memory://b", "s3:/bucket", "s3://", "file://127.0.0.1/store"),
    ],
)
def test_a_place_with_no_atomic_create_is_refused_without_a_connection(url, tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("A connection was made."))
    for use in (Store, lambda url: find_programs(tmp_path, url)):
        with pytest.raises(PlanError, match="--store") as refusal:
            use(url)
        assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("given", ["store", "my%20store", "a::b", "C:/store", "s3://bucket", "s3a://bucket/a%20b"])
def test_paths_and_s3_urls_are_taken_as_they_are(given):
    assert plain_location(given) == given


@pytest.mark.parametrize("start", ["file://", "file://localhost", "file:", "FILE://"])
def test_a_file_url_is_decoded_once(tmp_path, start):
    url = (tmp_path / "my store%41").as_uri().replace("file://", start)
    (program := tmp_path / "programs" / "50%25").mkdir(parents=True)
    (program / "equating.toml").touch()
    Store(url).write(b"1", "json")
    Store(find_programs(program.parent, url)[0].store).write(b"1", "json")
    assert Store(url).location == str(tmp_path / "my store%41")
    assert (tmp_path / "my store%41" / MARKER).exists()
    assert (tmp_path / "my store%41" / "50%25" / MARKER).exists()


def test_a_store_in_the_undecoded_folder_is_not_passed_over(tmp_path):
    Store(str(tmp_path / "my%20store")).write(b"1", "json")
    with pytest.raises(PlanError, match=r"the store is in .*my%20store"):
        Store((tmp_path / "my store").as_uri())
