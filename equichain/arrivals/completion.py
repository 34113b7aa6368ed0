"""A written plan, completed. This joins the other files of the folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from equichain.arrivals.administrations import ArrivedFiles
from equichain.arrivals.dropped_items import listed_anchor
from equichain.arrivals.file_patterns import FilePattern, NotPlaced
from equichain.arrivals.forms import Forms
from equichain.arrivals.links import NewLinks
from equichain.arrivals.remembered import Remembered
from equichain.arrivals.restarts import restarted
from equichain.errors import PlanError
from equichain.schemas.forms import Administration
from equichain.schemas.plan import Arrived, PlanSettings
from equichain.schemas.written_plan import WrittenPlan


def completed(written: WrittenPlan, folder: Path, remembered: Remembered) -> dict[str, Any]:
    """The keys of a plan that lists every form, anchor, administration and link. What is listed by hand wins."""
    forms = Forms(written, folder, remembered)
    administrations = _listed(written, forms)
    arrivals = written.arrivals
    files = ArrivedFiles(FilePattern(arrivals.files), forms) if arrivals else None
    arrived = files.administrations if files else {}
    administrations |= dict(sorted(arrived.items(), key=lambda each: (each[1].date, each[0])))
    administrations, restarts = restarted(forms, administrations)
    given = {each.form for each in administrations.values()} | {written.base, *written.forms}
    given |= {name for name, entry in forms.entries.items() if entry.get("pre_equated")}
    given |= {each.form for each in restarts} | {
        form for each in forms.entries.values() if (form := each.get("continues"))
    }
    given |= {forms.printed(form) for form in given & forms.entries.keys()}
    forms.entries = {name: entry for name, entry in forms.entries.items() if name in given}
    new = NewLinks(forms, administrations, [each.form for each in restarts])
    _check_scale_ends(written, forms)
    used = {anchor for link in (*written.links, *new.links) for anchor in link.anchors}
    whole = (name for name, anchor in written.anchors.items() if anchor.max is not None or name in used)
    settings = {key: getattr(written, key) for key in written.model_fields_set if key in PlanSettings.model_fields}
    settings |= {"restarts": restarts} if restarts else {}
    return settings | {
        "forms": {name: entry | _waits(name, new.waits) for name, entry in forms.entries.items()},
        "anchors": {name: listed_anchor(name, forms, administrations) for name in whole} | new.anchors,
        "administrations": administrations,
        "links": (*written.links, *new.links),
        "arrived": Arrived(
            patterns=(*filter(None, [arrivals.files, arrivals.items]),) if arrivals else (),
            administrations=frozenset(arrived),
            examinees=new.examinees,
            unplaced=files.unplaced if files else {},
        ),
    }


def _listed(written: WrittenPlan, forms: Forms) -> dict[str, Administration]:
    """Work out the forms that the plan names, and give each listed administration its form's edition."""
    needed = {written.base, *(each.form for each in written.administrations.values())}
    for name in dict.fromkeys([written.base, *written.forms, *sorted(needed)]):
        try:
            if name in written.forms or written.arrivals:
                forms.add(name)
            # Every edition of a pre-equated form has its table before it is given.
            for change in form.changes if (form := written.forms.get(name)) and form.pre_equated else ():
                forms.on(name, change.since)
        except NotPlaced as reason:
            # A form that is still to arrive may be listed before its item list is there.
            if name in needed or not written.arrivals:
                raise PlanError(f"{'base' if name == written.base else f'forms.{name}'}: {reason}") from None
    return {
        name: each.model_copy(update={"form": forms.on(each.form, each.date)}) if each.form in forms.entries else each
        for name, each in written.administrations.items()
    }


def _waits(form: str, waits: Mapping[str, str]) -> dict[str, str]:
    return {"waits_for": waits[form]} if form in waits else {}


def _check_scale_ends(written: WrittenPlan, forms: Forms) -> None:
    """The scale is defined on the base form's raw scores, so taking an item out of that form moves the standard."""
    scale, base, given = written.scale, written.base, written.forms.get(written.base)
    if not (scale and given and (given.dropped or (given.unscored and given.max is None))):
        return
    if (top := forms.entries[base]["max"]) != (scale.points[-1][0] if scale.points else None):
        raise PlanError(
            f"forms.{base}: without those items the base form's top score is {top:g}, and the scale is defined on its "
            f"raw scores. End scale.points at {top:g}, or list the items as unscored and say max = {top:g}. To keep "
            "the scale as it is, drop them from a date onward, under changes."
        )
