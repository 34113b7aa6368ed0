"""BagIt (RFC 8493): files under `data/`, with a manifest of their SHA-256 digests."""

from collections.abc import Iterator, Mapping

from equichain.audit.archives import Archive, Files
from equichain.audit.verify import Problem
from equichain.errors import StoreError
from equichain.storage.references import sha256

DECLARATION, INFO = "bagit.txt", "bag-info.txt"
MANIFEST, TAG_MANIFEST = "manifest-sha256.txt", "tagmanifest-sha256.txt"
_COPY = "Ask for another copy of the package."
_LINE_ENDINGS = "Git's autocrlf, or a transfer as text, has changed the package. Ask for it as a zip file."


def bagged(payload: Files, info: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    """The payload's files as they come, and then the tag files."""
    digests, size = {}, 0
    for name, content in payload:
        digests[f"data/{name}"], size = sha256(content), size + len(content)
        yield f"data/{name}", content
    labels = {**info, "Payload-Oxum": f"{size}.{len(digests)}"}
    tags = {
        DECLARATION: b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        INFO: "".join(f"{label}: {' '.join(value.split())}\n" for label, value in labels.items()).encode(),
        MANIFEST: _manifest(digests),
    }
    yield from tags.items()
    yield TAG_MANIFEST, _manifest({name: sha256(content) for name, content in tags.items()})


class Bag:
    """The one bag in an archive, at its top or in a folder there. Names are relative to the bag."""

    def __init__(self, location: str, archive: Archive) -> None:
        tags = (DECLARATION, INFO, MANIFEST, TAG_MANIFEST)
        tops = {name.removesuffix(tag) for name in archive.sizes for tag in tags if name.split("/", 1)[-1] == tag}
        if len(tops) != 1:
            raise StoreError(f"{location}: holds {len(tops) or 'no'} BagIt bags. Name a package that `export` wrote.")
        self._archive, self._top = archive, tops.pop()
        self.names = {name.removeprefix(self._top) for name in archive.sizes if name.startswith(self._top)}
        self.size = sum(archive.sizes.values())

    def read(self, name: str) -> bytes | None:
        """None if there is no such file. One that cannot be unpacked is empty, which no digest of ours matches."""
        return (self._archive.read(self._top + name) or b"") if name in self.names else None

    def info(self) -> dict[str, str]:
        return dict(line.partition(": ")[::2] for line in self._lines(INFO))

    def problems(self) -> Iterator[Problem]:
        if TAG_MANIFEST not in self.names:
            yield Problem(TAG_MANIFEST, "is missing", advice=_COPY)
            return
        if b"\r\n" in (self.read(TAG_MANIFEST) or b""):
            yield Problem(TAG_MANIFEST, "has Windows line endings", advice=_LINE_ENDINGS)
            return
        if faults := list(self._compare(TAG_MANIFEST, {DECLARATION, INFO, MANIFEST})):
            yield from faults
            return
        yield from self._compare(MANIFEST, {name for name in self.names if name.startswith("data/")})

    def _compare(self, manifest: str, names: set[str]) -> Iterator[Problem]:
        digests = {line[66:]: line[:64] for line in self._lines(manifest)}
        for name in sorted(names | digests.keys()):
            content, shown = self.read(name), name if name.isprintable() else repr(name)
            if content is None:
                yield Problem(shown, "is missing", advice=_COPY)
            elif name not in digests:
                yield Problem(shown, f"is not listed in {manifest}", advice=_COPY)
            elif sha256(content) != digests[name]:
                yield Problem(shown, f"does not match {manifest}", advice=_COPY)

    def _lines(self, name: str) -> list[str]:
        return (self.read(name) or b"").decode(errors="replace").split("\n", 2_000_000)[:-1]


def _manifest(digests: Mapping[str, str]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(digests.items())).encode()
