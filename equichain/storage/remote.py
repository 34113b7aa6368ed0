"""A store on S3, or on a service that has its whole writes and conditional writes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fsspec import url_to_fs

from equichain.errors import PlanError
from equichain.storage.backend import StorageFault, storage_fault


class RemoteFiles:
    def __init__(self, location: str) -> None:
        self.location = location
        try:
            self.files, root = url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise PlanError(f"--store {location}: {error}. For S3, install Equichain's extra, `s3`.") from None
        self.root = root.rstrip("/")

    def read(self, name: str) -> bytes | None:
        with self._faults(), suppress(FileNotFoundError):
            return bytes(self.files.cat_file(f"{self.root}/{name}"))
        return None

    def exists(self, name: str) -> bool:
        """fsspec's own `exists` says no when the service fails."""
        return self.read(name) is not None

    def list(self, folder: str) -> list[str]:
        with self._faults():
            return sorted(path.removeprefix(f"{self.root}/") for path in self.files.find(f"{self.root}/{folder}"))

    def create(self, name: str, content: bytes) -> bool:
        """Services refuse a name that is taken with different errors, so the file itself is asked."""
        try:
            with self._faults():
                self.files.pipe_file(f"{self.root}/{name}", content, mode="create")
        except StorageFault:
            if self.exists(name):
                return False
            raise
        return True

    def replace(self, name: str, content: bytes) -> None:
        with self._faults():
            self.files.pipe_file(f"{self.root}/{name}", content)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each service's client has its own classes for a lost connection or a bad key.
            raise storage_fault(self.location, error) from error
