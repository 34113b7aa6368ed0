"""A lone file that seems to hold two forms, both taken by the same examinees."""

import re
from dataclasses import replace

from equichain.scaffold.entries import DataFile, DraftPlan, PlanTable
from equichain.scaffold.file_names import natural_order
from equichain.scaffold.file_profile import FEWEST_ITEMS
from equichain.schemas.limits import Limits
from equichain.schemas.reading import fold


def two_forms(file: DataFile) -> list[DataFile]:
    """The file as each of its forms, if its item scores are two equally long runs, such as A1 to A8 and B1 to B8."""
    runs: dict[str, list[str]] = {}
    for name in file.profile.items if file.profile.layout == "items" else ():
        runs.setdefault(re.sub(r"[\W_]*\d+$", "", name), []).append(name)
    lengths = set(map(len, runs.values()))
    if len(runs) != 2 or "" in runs or len(lengths) > 1 or min(lengths) < FEWEST_ITEMS:
        return []
    return [
        replace(
            file,
            form=form,
            profile=replace(file.profile, items={name: file.profile.items[name] for name in runs[form]}),
            item_max={fold(name): file.item_max[fold(name)] for name in runs[form]},
        )
        for form in sorted(runs, key=natural_order)
    ]


def link_single_group(draft: DraftPlan, reference: DataFile, new: DataFile) -> None:
    entry = draft.administrations[new.name]
    entry.guess("form", new.form, "the second of the two runs of items in the file")
    if entry.keys.get("blank"):
        entry.guess("blank", "exclude", "an examinee with a blank item on either form is left out")
    link = PlanTable({"new": new.name, "reference": reference.form, "design": "single-group", "method": "linear"})
    if new.profile.n >= Limits().equipercentile_n:
        link.keys |= {"method": "equipercentile", "presmooth": {"degree": 4}}
    link.unconfirmed["design"] = f"the items {reference.form}… and {new.form}… may be two sections of one form"
    draft.links.append(link)
