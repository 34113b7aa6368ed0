"""Administrations, from the files that fit `[arrivals]`."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path

from equichain.arrivals.file_patterns import FilePattern, NotPlaced
from equichain.arrivals.forms import Forms
from equichain.arrivals.remembered import Remembered
from equichain.schemas.forms import Administration


class ArrivedFiles:
    """`administrations` has those that the files make, and `unplaced` says why each other file makes none.

    A file that the plan lists by hand is left to that entry.
    """

    def __init__(self, pattern: FilePattern, forms: Forms) -> None:
        self._pattern, self._forms, self._folder = pattern, forms, forms.folder
        self._listed, self._remembered = forms.written.administrations, forms.remembered
        self._digest = cache(lambda file: _sha256(self._folder / file))
        self.administrations: dict[str, Administration] = {}
        self.unplaced: dict[str, str] = {}
        listed = {os.path.normpath(each.file): name for name, each in self._listed.items() if each.file}
        present = [file for file in pattern.candidates(self._folder) if os.path.normpath(file) not in listed]
        present = [file for file in present if pattern.fits(file) or not self._is_other_input(file)]
        signed = _signed_administrations(self._remembered)
        names = {each.file: name for name, each in self._remembered.administrations.items() if name in signed}
        for file in present:
            try:
                self._place(file, names.get(file) or pattern.administration_name(file))
            except NotPlaced as reason:
                self.unplaced[file] = str(reason)
        self._set_copies_aside()
        self._keep_deleted(set(present), listed, signed)

    def _is_other_input(self, file: str) -> bool:
        """The files may share a folder with the item lists, the plan and the report."""
        arrivals = self._forms.written.arrivals
        return file.endswith((".toml", ".html")) or bool(
            arrivals and arrivals.items and FilePattern(arrivals.items).fits(file)
        )

    def _place(self, file: str, name: str) -> None:
        form, date = self._pattern.read(file, self._forms.is_known)
        if taken := self._listed.get(name) or self.administrations.get(name):
            raise NotPlaced(f"the administration {name} already has {taken.file or 'an entry'}. Rename or remove one.")
        if len(name) > 200 or not name.isprintable():
            raise NotPlaced("its name is too long, or cannot be printed. Rename it.")
        form = self._forms.on(self._forms.spelled(form), date)
        self.administrations[name] = Administration(form=form, date=date, file=file)

    def _set_copies_aside(self) -> None:
        """A new file with the very bytes of another is no administration, whatever its name says."""
        known = {each.file for each in self._remembered.administrations.values()}
        placed = {each.file: name for name, each in (self._listed | self.administrations).items() if each.file}
        dates = {each.file: each.date for each in (self._listed | self.administrations).values()}
        new = {each.file for each in self.administrations.values()} - known | self.unplaced.keys()
        by_size: dict[int, list[str]] = defaultdict(list)
        for file in (*sorted(placed, key=lambda file: (file in new, dates[file], file)), *self.unplaced) if new else ():
            if (path := self._folder / file).is_file():
                by_size[path.stat().st_size].append(file)
        for files in (files for size, files in by_size.items() if size and files[1:] and new.intersection(files)):
            first: dict[str | None, str] = {}
            for file in files:
                original = first.setdefault(self._digest(file), file)
                if original != file and original in placed and file in new and self._digest(file):
                    self.unplaced[file] = f"it is a copy of {original}, dropped twice. Remove it, or replace it."
                    self.administrations.pop(placed.get(file, ""), None)

    def _keep_deleted(self, present: Collection[str], listed: Collection[str], signed: Collection[str]) -> None:
        """An administration outlives its file if a publication rests on it, or if its scores could be released.

        A file that was only renamed leaves nothing behind.
        """
        before, taken = self._remembered, self._listed.keys() | self.administrations.keys()
        known = {each.file for each in before.administrations.values()}
        new = {each.file: name for name, each in self.administrations.items() if each.file not in known}
        for name, each in before.administrations.items():
            if name in taken or not each.file or not self._pattern.fits(each.file):
                continue
            if os.path.normpath(each.file) in listed or (each.file in present and name not in signed):
                continue
            digest = before.file_digest(name) if new else None
            renamed = [file for file in new if digest and self._digest(file) == digest]
            if name in signed or (each.form in before.signed_links and name not in before.held and not renamed):
                form = self._forms.on(before.forms[each.form].edition_of or each.form, each.date)
                self.administrations[name] = each.model_copy(update={"form": form})
                for file in filter(None, renamed):
                    self.administrations.pop(new[file], None)
                    self.unplaced[file] = f"it is a copy of {each.file}, on which a published table rests. Name it so."


def _signed_administrations(remembered: Remembered) -> set[str]:
    return {name for links in remembered.signed_links.values() for link in links for name in link.administrations}


def _sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None  # Ingesting it says why.
