"""The codes of a statistics package's variables, which are read as their labels where the plan names those."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from equichain.errors import DataError
from equichain.readers.cells import Cells, distinct, is_number, label
from equichain.readers.sheet import Coding, Sheet
from equichain.schemas.reading import Exclusion, Reading, fold


def named_values(reading: Reading, rules: Iterable[Exclusion] = ()) -> defaultdict[str, set[str]]:
    """The values that the plan's subgroups and exclusions, and any further `rules`, name in each column."""
    named: defaultdict[str, set[str]] = defaultdict(set)
    for rule in (*reading.exclude, *rules):
        named[rule.column or ""].update(rule.equals + rule.other_than)
    for column, groups in reading.subgroups.items():
        named[column].update(groups)
    return named


def as_named(sheet: Sheet, named: Mapping[str, Collection[str]], codes_kept: Collection[str] = ()) -> Sheet:
    """The sheet with labels for codes in each column where a label is `named`. `codes_kept` stay codes even there.

    A declared missing value is blank, unless its code or its label is named.
    """
    cells = dict(sheet.cells)
    for name, coding in sheet.codings.items():
        where = f"{sheet.source}: column '{sheet.wanted[name]}'"
        cells[name] = _column(where, coding, set(map(label, named.get(name, ()))), set(map(label, codes_kept)))
    return replace(sheet, cells=cells)


def missing_values(reading: Reading) -> list[str]:
    """Every code that the plan declares missing, in any column."""
    lists = reading.missing.values() if isinstance(reading.missing, dict) else [reading.missing]
    return [code for codes in lists for code in codes]


def _column(where: str, coding: Coding, named: set[str], kept: set[str]) -> Cells:
    if not named and not coding.missing:
        return coding.codes
    texts, places = distinct(coding.codes)
    labels = {label(code): text for code, text in coding.labels.items() if fold(text)}
    labels |= {label(code): text for code, text in coding.written.items() if label(text) in named}
    by_label = {code: label(text) for code, text in labels.items() if label(text) in named - {code}}
    for code, text in by_label.items():
        if code in named or text in labels.keys() | set(map(label, texts)):
            raise DataError(
                f"{where}: the plan could mean its codes or its value labels, since it names a value that is both, "
                "or names one value both ways. Name each value one way, or save the file without these value labels."
            )
    # A word that is no code may be a misspelled label, which the check of exclusions can then point out.
    labelled = bool(by_label) or (isinstance(coding.codes, np.ndarray) and not all(map(is_number, named)))

    def shown(text: str) -> str:
        code = label(text)
        if code in named:
            return text
        if code not in by_label and _is_missing(text, coding):
            return ""
        return labels.get(code, text) if code in by_label or (labelled and code not in kept) else text

    read = [shown(text) for text in texts]
    if isinstance(coding.codes, np.ndarray) and not labelled:
        return np.where(np.array(list(map(bool, read)), bool)[places], coding.codes, np.nan)
    return pa.array(read, pa.string()).take(places)


def _is_missing(text: str, coding: Coding) -> bool:
    value = float(text or "nan") if isinstance(coding.codes, np.ndarray) else text.rstrip()
    return any(low <= value <= high for low, high in coding.missing)
