"""What an administration's reading depends on, and its files' bytes. Loads neither pandas nor pyarrow."""

import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from equichain.errors import DataError, PlanError
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan
from equichain.schemas.reading import SAMPLING_COLUMNS, Exclusion, Reading, fold
from equichain.schemas.source_spec import FormItems, Score, SourceSpec, item_file

MAX_FILE_BYTES = 2_000_000_000
_FIXED_NAMES = {
    "columns": {"total", "id", "count", "form", "item", "score", "responses", *SAMPLING_COLUMNS},
    "missing": {"total", "items"},
}
_READING_KEYS = frozenset(Reading.model_fields)


def file_bytes(folder: Path, name: str) -> bytes:
    """The content of a file that the plan names."""
    path = folder / name
    try:
        if not stat.S_ISREG((about := path.stat()).st_mode):
            raise DataError(f"{name}: is not an ordinary file. Name the data file itself.")
        if about.st_size > MAX_FILE_BYTES:
            raise DataError(
                f"{name}: is past the limit of {MAX_FILE_BYTES // 10**9} GB for a file. "
                "Remove unused columns, or give a frequency table."
            )
        return path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "not a valid path"
        raise DataError(f"{name}: {cause}. Paths are relative to the plan; check the name.") from None


def source_files(spec: SourceSpec, folder: Path, given: Mapping[str, bytes]) -> dict[str, bytes]:
    """The content of every file from which an administration is read. Those that are `given` are not read again."""
    arrived = [name for name in spec.optional_files if (folder / name).is_file()]
    return {name: given[name] if name in given else file_bytes(folder, name) for name in (*spec.files, *arrived)}


def named_files(plan: Plan) -> set[str]:
    """Every file that the plan names, whether or not it has arrived."""
    names = [file for name in plan.administrations for file in source_spec(plan, name).files]
    tables = [form.conversion for form in plan.forms.values()] + [one.file or one.plan for one in plan.collateral]
    tables += [plan.scale.file if plan.scale else None, plan.bank.file if plan.bank else None]
    return set(filter(None, [*names, *tables, *bank_files(plan)]))


def bank_files(plan: Plan) -> list[str]:
    """The files that pre-equating reads: the bank, and the item lists of the pre-equated forms and their bases."""
    lists = [item_file(plan.forms[form].items) for form in plan.banked_forms]
    return list(filter(None, [plan.bank.file, *lists])) if plan.bank and lists else []


def source_spec(plan: Plan, administration: str) -> SourceSpec:
    """How to read an administration for the links that use it."""
    given, links = plan.administrations[administration], plan.links_using[administration]
    reading = merged_reading(plan, administration)
    items = form_items(plan, given.form, reading)
    watching = any(link.anchor is None and link.design is None for link in links)
    return SourceSpec(
        administration=administration,
        form=given.form,
        printed=plan.printed(given.form),
        file=given.file,
        reading=reading,
        scores=_scores(plan, given.form, links, itemized=items is not None),
        kept={link.kept: link.exclude for link in links if link.kept},
        anchor_groups=tuple(dict.fromkeys((k.own(anchor), k.kept) for k in links for anchor in k.anchors if items)),
        response_scores=tuple(sorted({score for link in links for score in link.item_scores})),
        other_form_rules=other_form_rules(plan, administration) if given.exclude else (),
        shared_with=forms_sharing(plan, administration),
        sampling=tuple(filter(reading.maps, SAMPLING_COLUMNS)),
        items=items,
        other_forms=tuple(form for link in links if link.unscored for form in _sides(plan, link)),
        watched_anchors={name: anchor.items for name, anchor in plan.anchors.items()} if watching else {},
        pile=plan.checks.pile,
        needs_workbook=bool(given.sheet or (reading.sheet and _all_text_or_parquet(plan))),
        plan_forms=tuple(plan.forms),
        **unknown_names(plan, reading),
    )


def unknown_names(plan: Plan, reading: Reading) -> dict[str, Any]:
    """A `SourceSpec`'s names under `columns` and `missing` that only an item could have, and the lists to search."""
    given: dict[str, Iterable[str]] = {
        "columns": reading.columns,
        "missing": reading.missing if isinstance(reading.missing, dict) else {},
    }
    names = [(key, name) for key in given for name in given[key] if fold(name) not in _FIXED_NAMES[key]]
    if not (names := [(key, name) for key, name in names if name not in plan.anchors]):
        return {}
    readings: list[Reading] = [plan.data, *plan.administrations.values()]
    lists = [form.items for form in plan.forms.values()] + [anchor.items for anchor in plan.anchors.values()]
    scores = [*plan.anchors, *(plan.forms if any(link.counterbalanced for link in plan.links) else ())]
    scores += [link.reference[0] for link in plan.links if link.single_group]
    scores += [name for items in lists if isinstance(items, tuple) for name in items]
    tested = [rule.column or "" for one in readings for rule in one.exclude]
    tested += [rule.column or "" for link in plan.links for rule in link.exclude]
    others = [name for one in readings for name in one.subgroups]
    others += [name for one in readings for expectation in one.expect for name in expectation.columns]
    used = {"columns": set(map(fold, scores + tested + others)), "missing": set(map(fold, scores + tested))}
    unknown = tuple((key, name) for key, name in names if fold(name) not in used[key])
    return {"unknown_names": unknown, "item_lists": tuple(filter(item_file, lists))} if unknown else {}


def _all_text_or_parquet(plan: Plan) -> bool:
    files = (one.file or "" for one in plan.administrations.values())
    return all(file.lower().endswith((".csv", ".tsv", ".txt", ".dat", ".parquet")) for file in files)


def merged_reading(plan: Plan, administration: str | None) -> Reading:
    """`[data]`, with an administration's own keys laid over it."""
    given = plan.administrations[administration] if administration else None
    if given is None or not (keys := given.model_fields_set & _READING_KEYS):
        return plan.data
    own: dict[str, Any] = {key: getattr(given, key) for key in keys}
    if given.columns:
        own["columns"] = plan.data.columns | given.columns
    for key in keys & {"exclude", "expect"}:
        own[key] = own[key] and getattr(plan.data, key) + own[key]
    return plan.data.model_copy(update=own)


def other_form_rules(plan: Plan, administration: str) -> tuple[Exclusion, ...]:
    """The exclusions that take another form's examinees out of a file that the two forms share, as by a booklet.

    They test a column that the other form's administration tests too, but for other values.
    """

    def tests(name: str, column: str) -> set[tuple[str, str]]:
        rules = [rule for rule in merged_reading(plan, name).exclude if fold(rule.column or "") == fold(column)]
        return {(test, value) for rule in rules for test in ("equals", "other_than") for value in getattr(rule, test)}

    own = plan.administrations[administration]
    sharing = [
        name
        for name, each in plan.administrations.items()
        if own.file and (each.file, each.sheet) == (own.file, own.sheet) and each.form != own.form
    ]
    return tuple(
        rule
        for rule in own.exclude
        if rule.column and (rule.equals or rule.other_than) and fold(rule.column) != "total"
        if any(
            (theirs := tests(name, rule.column)) and theirs.isdisjoint(tests(administration, rule.column))
            for name in sharing
        )
    )


def forms_sharing(plan: Plan, administration: str) -> tuple[str, ...]:
    """The other forms that are read from an administration's file, unless its own exclusions set them apart."""
    own, reading = plan.administrations[administration], merged_reading(plan, administration)
    if not own.file:
        return ()
    taken = {own.form, *filter(None, (plan.other_form(link, own.form) for link in plan.links_using[administration]))}
    sharing = plan.forms_in_file[own.file, own.sheet]
    if not (others := set(map(plan.printed, sharing)) - set(map(plan.printed, taken))):
        return ()
    headers = {"form", *(fold(header) for name, header in reading.columns.items() if fold(name) == "form")}
    by_form = any(fold(rule.column or "") in headers for rule in own.exclude)
    return () if by_form or other_form_rules(plan, administration) else tuple(sorted(others))


def form_items(plan: Plan, name: str, reading: Reading | None = None) -> FormItems | None:
    """A form's items, if it has any and the layout can use them."""
    form, layout = plan.forms[name], reading.layout if reading else None
    if form.items is None and layout in ("items", "long", "responses"):
        raise PlanError(f'forms.{name}: layout = "{layout}" needs the form\'s items. Add items = […].')
    if form.items is None or layout in ("totals", "frequencies"):
        return None
    return FormItems(
        form=plan.printed(name), items=form.items, item_max=form.item_max, unscored=form.unscored, rekey=form.rekey
    )


def _sides(plan: Plan, link: Link) -> tuple[FormItems, ...]:
    """The items of a link's two forms, or nothing if either has none."""
    sides = [form_items(plan, form) for form in (plan.new_form(link), plan.reference_form(link))]
    return tuple(filter(None, sides)) if all(sides) else ()


def _scores(plan: Plan, form: str, links: list[Link], itemized: bool) -> tuple[Score, ...]:
    total = Score(column="total", source="total", scale=plan.forms[form].scale)
    scores = {}
    for link in links:
        if link.unscored:
            scores[link.own("total")] = total.model_copy(
                update={"column": link.own("total"), "unscored": link.unscored}
            )
        for anchor in link.anchors:
            scores[link.own(anchor)] = _anchor_score(plan, link, anchor, links, itemized)
        if (column := link.other_form) and (name := plan.other_form(link, form)):
            own = form_items(plan, name) if itemized else None
            scores[column] = Score(
                column=column, source=name, scale=plan.forms[name].scale, shared_by=(own,) if own else ()
            )
    return (total, *(scores[column] for column in sorted(scores)))


def _anchor_score(plan: Plan, link: Link, name: str, links: list[Link], itemized: bool) -> Score:
    anchor, column = plan.anchors[name], link.own(name)
    kept = [other.kept for other in links if column in other.columns()] if link.kept else [None]
    shared_by: tuple[FormItems, ...] = ()
    if itemized and anchor.items is None and anchor.internal:
        # The first link fixes the anchor, so that a later form cannot change it.
        shared_by = _sides(plan, min((one for one in plan.links if name in one.anchors), key=plan.date))
    return Score(
        column=column,
        source=name,
        scale=anchor.scale,
        anchor=True,
        internal=anchor.internal,
        unscored=link.unscored,
        within=link.own("total"),
        items=anchor.items if itemized else None,
        shared_by=shared_by,
        without=anchor.without if itemized else (),
        needed_by=tuple(filter(None, kept)) if all(kept) else None,
    )
