"""Writes the stores and packages of the current format, which every later version must open.

    python -m tests.support.stored_formats

Run it only before that format is released. After that the files stand for what users have.
"""

import dataclasses
import json
import tempfile
import zipfile
from importlib import import_module
from pathlib import Path

from equichain.audit.export import export
from equichain.equating.flags import Flag
from equichain.schemas.links import METHOD_NAMES
from equichain.schemas.plan import Plan
from equichain.storage.codec import TYPES
from equichain.storage.records import Record
from tests.support.damage import contents
from tests.support.story import tell_bank_story, tell_story, tell_survey_story

FORMAT_1, FORMAT_2 = (Path(__file__).parents[1] / "audit" / f"format-{number}" for number in (1, 2))
STORIES = {"totals": tell_story, "bank": tell_bank_story, "survey": tell_survey_story}
REQUIRED = "required"


def contract():
    """What a store relies on in the code, whether or not the fixture happens to use it: names, and their defaults."""
    stored = [getattr(import_module(f"equichain.{module}"), name) for module, names in TYPES.items() for name in names]
    types = {kind.__name__: _fields(kind) for kind in (*stored, *Record.__subclasses__())}
    schema = Plan.model_json_schema()
    parts = {"Plan": schema} | {name: part for name, part in schema["$defs"].items() if "properties" in part}
    del parts["Operations"]  # It is not stored.
    plan = {f"plan: {name}": _keys(part) for name, part in parts.items()}
    plan["plan: Limits"] = dict.fromkeys(plan["plan: Limits"], "optional")  # A check's limit changes no conversion.
    return types | plan | {"flags": {flag.name: flag.value for flag in Flag}, "methods": dict.fromkeys(METHOD_NAMES)}


def _fields(kind):
    def default(field):
        return REQUIRED if field.default is field.default_factory is dataclasses.MISSING else "optional"

    return {field.name: default(field) for field in dataclasses.fields(kind)}


def _keys(part):
    """A stored plan leaves out the keys that were not given, so a new default would change what it means."""
    return {
        name: REQUIRED if name in part.get("required", ()) else _default(key)
        for name, key in part["properties"].items()
    }


def _default(key):
    return "optional" if isinstance(key.get("default", {}), dict) else key["default"]


def main():
    FORMAT_2.mkdir(exist_ok=True)
    for story, tell in STORIES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = tell(Path(scratch) / "program")
            export(folder.store, FORMAT_2 / f"{story}-audit.zip", replace=True)
            with zipfile.ZipFile(FORMAT_2 / f"{story}.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
                for name, content in sorted(contents(folder.path).items()):
                    zipped.writestr(name, content)
    lines = (f"{json.dumps(name)}: {json.dumps(members)}" for name, members in sorted(contract().items()))
    (FORMAT_2 / "contract.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
