"""A two-form plan around one file under test."""

import io
from collections import Counter

import openpyxl

from equichain.readers.administration import read_sample
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_spec

KEY = "item,key,max\nI1,A,1\nI2,B|C,1\nI3,C,2\nI4,D,1\n"
ITEM_FORM = {"max": 5, "items": "key.csv"}
ITEM_ANCHOR = {"max": 2, "items": ["I1", "I2"]}


def plan_for(form=None, anchor=None, link=None, **reading):
    """Forms A and B, alike, with anchor AB. The file under test is A's."""
    form = form or {"max": 36}
    return {
        "base": "A",
        "forms": {"A": form, "B": form},
        "anchors": {"AB": {"max": 12, "internal": True} | (anchor or {})},
        "administrations": {
            "old": {"form": "A", "date": "2025-01-01", "file": "old.csv"},
            "new": {"form": "B", "date": "2026-01-01", "file": "new.csv"},
        },
        "links": [{"new": "new", "reference": "old", "anchor": "AB", "method": "tucker"} | (link or {})],
        "data": reading,
    }


def spec_for(**keys):
    return source_spec(parse_plan(plan_for(**keys)), "old")


def sources_for(content, files=None):
    given = {"old.csv": content, "key.csv": KEY} | (files or {})
    return {name: text.encode() if isinstance(text, str) else text for name, text in given.items()}


def read(content, files=None, **keys):
    return read_sample(spec_for(**keys), sources_for(content, files))


def read_items(content, form=None, anchor=None, **keys):
    return read(content, form=ITEM_FORM | (form or {}), anchor=ITEM_ANCHOR | (anchor or {}), **keys)


def patterns(sample, columns=("total", "AB")):
    """How many examinees earned each pattern of scores."""
    counts = Counter()
    for *scores, count in zip(*(sample.scores(column) for column in columns), sample.counts, strict=True):
        counts[tuple(map(float, scores))] += int(count)
    return dict(counts)


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(content)
    return content.getvalue()
