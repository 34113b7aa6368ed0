"""The items that two versions of a form score differently. Only their names leave this module."""

from dataclasses import dataclass

from equichain.schemas.reading import fold
from equichain.storage.versions import Version


@dataclass(frozen=True)
class ItemChanges:
    rekeyed: list[str]
    """With another key, or worth other points."""
    dropped: list[str]
    added: list[str]


def item_changes(before: Version, after: Version) -> ItemChanges:
    if not (before.scoring and after.scoring):
        return _corrections_changed(before, after)
    was, now = _scored_items(before), _scored_items(after)
    return ItemChanges(
        rekeyed=[name for item, (name, rule) in now.items() if item in was and was[item][1] != rule],
        dropped=[name for item, (name, _) in was.items() if item not in now],
        added=[name for item, (name, _) in now.items() if item not in was],
    )


def _scored_items(version: Version) -> dict[str, tuple[str, object]]:
    """Each item's name, and its answers and points."""
    assert version.scoring
    table, unscored = version.scoring.table("key"), set(map(fold, version.inputs.plan.forms[version.form].unscored))
    rows = zip(table["item"], table["key"], table["min"], table["max"], strict=True)
    return {
        fold(name): (name, (set(key.split("|")), low, high))
        for name, key, low, high in rows
        if fold(name) not in unscored
    }


def _corrections_changed(before: Version, after: Version) -> ItemChanges:
    """A version from store format 1 has no key, so only the plan's corrections can be compared."""
    was, now = (version.inputs.plan_with_keys.forms[version.form] for version in (before, after))
    return ItemChanges(
        rekeyed=[name for name in was.rekey | now.rekey if was.rekey.get(name) != now.rekey.get(name)],
        dropped=[name for name in now.unscored if name not in was.unscored],
        added=[name for name in was.unscored if name not in now.unscored],
    )
