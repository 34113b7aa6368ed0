"""Reading an audit package, which anyone may have edited, and checking it before any of it is used."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from equichain.audit.archives import open_archive
from equichain.audit.bag import INFO, Bag
from equichain.audit.bounds import BoundedStore
from equichain.audit.export import FORMAT_LABEL, GUIDE, HEAD_LABEL, PACKAGE_FORMAT, RECORDS, packed
from equichain.audit.needed_responses import needed_responses
from equichain.audit.readable import Readable
from equichain.audit.verify import Problem, Verification, verify_files
from equichain.errors import StoreError
from equichain.storage.history import History
from equichain.storage.store import Store

_PREFIX = f"data/{RECORDS}"
_FORGED = "It was changed after it was exported. Ask for another copy of the package."
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError, MemoryError, OSError)


class Package:
    """An open audit package. `store` reads its records as a store that cannot be written."""

    def __init__(self, location: str, bag: Bag) -> None:
        self.location, self.bag, self.files = location, bag, _Records(location, bag)

    @property
    def store(self) -> Store:
        return BoundedStore(self.location, self.files, self.bag.size)

    def verify(self, head: str | None = None) -> Verification:
        """Check the manifests, then the records, and then that the files for people say what the records say."""
        problems, info = {problem.name: problem for problem in self.bag.problems()}, self.bag.info()
        if any(not name.startswith("data/") for name in problems):
            return Verification(list(problems.values()))
        self._check_format(info.get(FORMAT_LABEL, ""))
        last = max((int(name[4:12]) for name in self.files.list("log") if name[4:12].isdecimal()), default=0)
        follow = partial(packed, last=last, has_responses=lambda ref: self.files.exists(ref.path))
        verification = verify_files(self.files, head, follow)
        found = [
            replace(each, name=_PREFIX + each.name) if "." in each.name else each for each in verification.problems
        ]
        if not found and verification.head != info.get(HEAD_LABEL):
            found.append(Problem(INFO, "names another head than the log has", advice=_FORGED))
        if not found:
            found += [*self._readable_problems(), *self._missing_responses()]
        problems |= {problem.name: problem for problem in found}
        return replace(verification, problems=sorted(problems.values(), key=lambda problem: not problem.affects))

    def _check_format(self, found: str) -> None:
        if not found.isdecimal():
            raise StoreError(f"{self.location}: is a bag, but not one that `equichain export` wrote.")
        if int(found) > PACKAGE_FORMAT:
            raise StoreError(
                f"{self.location}: has format {found}, from a newer Equichain. "
                f"This version reads up to format {PACKAGE_FORMAT}. Upgrade Equichain."
            )

    def _missing_responses(self) -> Iterator[Problem]:
        for ref, conversions in needed_responses(History(self.store)).items():
            if not self.files.exists(ref.path):
                yield Problem(_PREFIX + ref.path, "(an IRT link's response patterns) is missing", tuple(conversions))

    def _readable_problems(self) -> Iterator[Problem]:
        readable = Readable(History(self.store))
        others = {name for name in self.bag.names if name.startswith("data/") and not name.startswith(_PREFIX)}
        for name, content in readable:
            others.discard(path := f"data/{name}")
            if not _same(name, content, found := self.bag.read(path)):
                fault = "is missing" if found is None else "does not say what the package's records say"
                yield Problem(path, fault, tuple(readable.affects.get(name, ())), _FORGED)
        for path in sorted(others - {f"data/{GUIDE}"}):
            yield Problem(path if path.isprintable() else repr(path), "is no part of the package", advice=_FORGED)


@contextmanager
def open_package(path: Path) -> Iterator[Package]:
    """Open a package. Forged records can have correct digests, so any error that they cause is a `StoreError`."""
    with open_archive(path) as archive:
        try:
            yield Package(str(path), Bag(str(path), archive))
        except _MALFORMED as error:
            raise StoreError(
                f"{path}: its records are not as Equichain writes them ({error!r:.200}). Ask for another copy."
            ) from error


def _same(name: str, rendered: bytes, found: bytes | None) -> bool:
    """Another version of the TOML library may lay a plan out differently."""
    if found == rendered or found is None or not name.endswith(".toml") or len(found) > 4 * len(rendered):
        return found == rendered
    try:
        return tomllib.loads(found.decode()) == tomllib.loads(rendered.decode())
    except ValueError:
        return False


class _Records:
    def __init__(self, location: str, bag: Bag) -> None:
        self.location, self.bag = location, bag

    def read(self, name: str) -> bytes | None:
        return self.bag.read(_PREFIX + name)

    def exists(self, name: str) -> bool:
        return _PREFIX + name in self.bag.names

    def list(self, folder: str) -> list[str]:
        return sorted(name.removeprefix(_PREFIX) for name in self.bag.names if name.startswith(f"{_PREFIX}{folder}/"))

    def create(self, name: str, content: bytes) -> bool:
        raise StoreError(f"{self.location}: a package cannot be written to.")

    def replace(self, name: str, content: bytes) -> None:
        self.create(name, content)
