"""Names under `columns` and `missing` that the plan does not use, and which would otherwise have no effect.

They are refused when a file is read, and not when the plan is parsed, since a store may hold such a plan.
"""

from equichain.errors import PlanError, suggest
from equichain.readers.item_lists import FileContents, listed
from equichain.schemas.reading import fold
from equichain.schemas.source_spec import SourceSpec, item_file


def refuse_unused_names(spec: SourceSpec, sources: FileContents) -> None:
    """Refuse a name that is not an item's either. While an item list is not at hand, any name may be in it."""
    if not spec.unknown_names or any(item_file(items) not in sources for items in spec.item_lists):
        return
    items = {key for one in spec.item_lists for key in listed(one, sources)}
    for key, name in spec.unknown_names:
        if fold(name) not in items:
            hint = suggest(name, [score.source for score in spec.scores] + ["id", "count"] * (key == "columns"))
            order = "The plan's name comes first and the file's header second. " * (key == "columns")
            raise PlanError(
                f"{key}.{name}: the plan uses no column or item of that name, so it has no effect on "
                f"{spec.source}. {hint} {order}Correct the name, or remove it."
            )
