"""Telling keys and item lists from data files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import PurePath

from equichain.errors import DataError
from equichain.readers.cells import distinct
from equichain.readers.formats import read_sheet
from equichain.readers.item_lists import listed
from equichain.readers.key_shapes import reshaped_key
from equichain.scaffold.file_names import named_form
from equichain.scaffold.file_profile import FileProfile
from equichain.scaffold.headers import SPELLINGS, candidates, named_columns
from equichain.schemas.forms import ItemFile
from equichain.schemas.reading import Reading, fold

_SAYS_KEY = re.compile(r"(?<![a-z])(answer)?keys?(?![a-z])|(?<=[a-z])Key|^[Kk]ey[A-Z]|KEY|Key")
_OPTIONS = re.compile(r"([a-z]([|+, ]?[a-z]){0,3})?", re.IGNORECASE)


def item_lists(file: str, content: bytes, header: Sequence[str], reading: Reading) -> list[FileProfile]:
    """The file as an item list, or one for each form that it names. Empty if it is no item list."""
    found = named_columns(filter(fold, header))
    if "item" in found and not {"id", "score"} <= found.keys():
        try:
            return [FileProfile(file, "item list", key=listed(file, {file: content}))]
        except DataError:
            if "form" not in found:
                raise
        return _by_form(file, content, found["form"], reading)
    if not found.keys().isdisjoint(["total", "responses", "count"]):
        return []
    says_key = _SAYS_KEY.search(PurePath(file).stem)
    if "id" in found and not says_key:
        return []
    with suppress(DataError):
        if sheet := reshaped_key(file, content, ()):
            lettered = all(_OPTIONS.fullmatch(key) for key in sheet.cells["key"].to_pylist())
            if says_key or lettered:
                return [FileProfile(file, "item list", key=listed(file, {file: content}))]
    forms = candidates("form", header)
    return _by_form(file, content, forms[0], reading) if says_key and forms else []


def _by_form(file: str, content: bytes, column: str, reading: Reading) -> list[FileProfile]:
    cells = read_sheet(file, content, {word: word for word in (column, *SPELLINGS["item"])}, reading).cells[column]
    lists = []
    for form in dict.fromkeys(filter(None, map(str.strip, distinct(cells)[0]))):
        items = listed(ItemFile(file=file, where={column: (form,)}), {file: content})
        lists.append(FileProfile(file, "item list", part=True, form=form, form_column=column, key=items))
    return lists


def closest_key(data: FileProfile, keys: Sequence[FileProfile]) -> FileProfile | None:
    """The key that names the data's form, or else whose file's name is most like the data file's. None in a tie."""
    form = fold(data.form or named_form(data.name) or data.name).removeprefix("form ")

    def likeness(key: FileProfile) -> tuple[bool, float]:
        own = fold(key.form or named_form(key.name) or "").removeprefix("form ") == form
        return own, SequenceMatcher(None, fold(f"{data.file} {data.form or ''}"), fold(key.file)).ratio()

    ranks = list(map(likeness, keys))
    return keys[ranks.index(max(ranks))] if keys and ranks.count(max(ranks)) == 1 else None
