"""The `scoring` stage: storing how a form's items are scored, so that publishing can freeze that with its table."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from equichain.pipeline.digests import digest_of, file_digests, refuse_if_changed
from equichain.pipeline.steps import DATA, OPTION, Step
from equichain.readers.source_files import file_bytes
from equichain.schemas.source_spec import FormItems, item_file
from equichain.storage.parquet import put_table
from equichain.storage.references import sha256
from equichain.storage.stored_steps import StoredScoring


@dataclass(frozen=True, eq=False)
class ScoringStep(Step[StoredScoring]):
    """Its output `key` is an item list like a user's, with the plan's corrections applied."""

    stored_as = StoredScoring
    folder: Path
    items: FormItems

    @cached_property
    def sources(self) -> dict[str, str | None]:
        return file_digests(self.folder, filter(None, [item_file(self.items.items)]))

    def ingredients(self) -> dict[str, Any]:
        return {DATA: self.sources, OPTION: [self.items.model_dump(), self.items.rekey and self.store.salt]}

    def run(self) -> StoredScoring:
        from equichain.readers.item_lists import form_item_set, key_table

        contents = {name: file_bytes(self.folder, name) for name in self.sources}
        refuse_if_changed(self.sources, {name: sha256(content) for name, content in contents.items()})
        items = form_item_set(self.items, contents)
        scored = {name: [sorted(item.key), item.min, item.max] for name, item in items.items() if item.scored}
        return self.save({"key": put_table(self.store, key_table(items.values()))}, digest=digest_of(scored))
