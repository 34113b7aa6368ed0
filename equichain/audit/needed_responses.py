"""Which stored response patterns an audit package holds.

They are examinees' item scores, so a package has them only where recomputing a conversion needs them. A store also has
those of links that still wait for their other group, or that have since left the plan.
"""

from collections import defaultdict
from functools import cache

from equichain.audit.readable import every_version, label
from equichain.equating.samples.responses import responses_to
from equichain.storage.history import History
from equichain.storage.references import Ref
from equichain.storage.stored_steps import StoredAdministration, StoredLink


def is_responses(output: str) -> bool:
    """Whether a step's output, or a sample's column, of this name is of response patterns."""
    return output.startswith(responses_to(""))


def needed_responses(history: History) -> dict[Ref, list[str]]:
    """Each table of response patterns that an IRT link reads, with the conversions that rest on that link."""
    store, versions = history.store, every_version(history)

    @cache
    def columns(link: Ref) -> list[str]:
        return list(filter(is_responses, StoredLink(store, link).columns))

    if not any(columns(link) for version in versions for link in version.record.fits.values()):
        return {}
    needed = defaultdict(list)
    for version in versions:
        records, tables = version.lineage.values(), set[Ref]()
        # A link's errors are carried over to later readings of its files, so those count too.
        readings = defaultdict(set)
        for data in (version.inputs.setup.data, *(record.data for record in records)):
            for name, ref in data.items():
                readings[name].add(ref)
        for link in {link for record in records for link in record.fits.values() if columns(link)}:
            for name, fitted in StoredLink(store, link).inputs(StoredAdministration).items():
                for ref in {fitted.ref, *readings[name]}:
                    outputs = StoredAdministration(store, ref).record.outputs
                    tables.update(outputs[column] for column in columns(link) if column in outputs)
        for table in tables:
            needed[table].append(label(version))
    return dict(needed)
