"""Comparing each stored conversion with the same one computed again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from equichain.audit.readable import cut_steps, every_version
from equichain.audit.recompute import Recomputer
from equichain.equating.chain.conversions import Conversion, decide
from equichain.equating.chain.reporting import Decision, Reporting
from equichain.equating.samples.groups import GroupColumns
from equichain.equating.samples.moments import sample_moments
from equichain.equating.scales import Array
from equichain.errors import EquatingError, PlanError
from equichain.schemas.examinee_data import scored_frequencies
from equichain.storage.history import History
from equichain.storage.store import Store
from equichain.storage.stored_steps import StoredAdministration, StoredCuts, StoredMoments
from equichain.storage.versions import Version

TOLERANCE = 1e-6
EXACT = ("raw", "reported")


@dataclass(frozen=True)
class Reproduction:
    """`largest` is the greatest difference in any number of the table. `software` is what first computed it."""

    form: str
    version: int | None
    state: str
    largest: float | None
    differences: list[str]
    software: dict[str, str]


def reproduce(store: Store, form: str | None = None) -> list[Reproduction]:
    """Every publication and current draft, or one form's. No cache is used, and nothing is written."""
    history = History(store)
    versions = every_version(history)
    if form and all(version.form != form for version in versions):
        history.require_form(form)
        raise PlanError(f"Form {form} is waiting for its data, so it has no conversion to reproduce.")
    recomputer, runs = Recomputer(versions), {each.inputs.ref: at for at, each in enumerate(versions)}
    in_runs = sorted(enumerate(versions), key=lambda each: runs[each[1].inputs.ref])
    results = {at: _reproduced(recomputer, history, version) for at, version in in_runs if form in (None, version.form)}
    return [results[at] for at in sorted(results)]


def _reproduced(recomputer: Recomputer, history: History, version: Version) -> Reproduction:
    try:
        largest, differences = _compared(recomputer, history, version)
    except (EquatingError, PlanError) as error:
        largest, differences = None, [f"It cannot be computed again: {error}"]
    software = version.errors.record.software
    return Reproduction(version.form, version.number, version.state, largest, differences, software)


def _compared(recomputer: Recomputer, history: History, version: Version) -> tuple[float | None, list[str]]:
    program = recomputer.program(version)
    conversion = program.conversion(version.form)
    stored, again = dict(version.conversion.columns), conversion.columns
    del stored["flag"]
    if not np.array_equal(stored["raw"], again["raw"]) or stored.keys() - again.keys():
        return None, ["Its table has other raw scores or columns than its plan calls for."]
    differences = [text for name in stored for text in _column(name, stored["raw"], stored[name], again[name])]
    for step in (StoredCuts(version.store, ref) for ref in cut_steps(history, version).values()):
        data = step.inputs(StoredAdministration)
        for was in step.decisions:
            differences += _decision(was, conversion, program.reporting(version.form), data[was.administration])
    differences += [text for step in _moments_behind(version) for text in _moments(step)]
    return max(float(np.nanmax(np.abs(stored[name] - again[name]), initial=0)) for name in stored), differences


def _column(name: str, raw: Array, stored: Array, again: Array) -> Iterator[str]:
    wrong = ~np.isclose(stored, again, rtol=0, atol=0 if name in EXACT else TOLERANCE, equal_nan=True)
    if wrong.any():
        row = int(np.argmax(np.where(wrong, np.nan_to_num(np.abs(stored - again), nan=np.inf), -1)))
        yield (
            f"{name} differs in {wrong.sum()} of {len(raw)} rows. At raw score {raw[row]:g} it is stored as "
            f"{stored[row]:.12g}, and comes out as {again[row]:.12g}."
        )


def _moments_behind(version: Version) -> Iterable[StoredMoments]:
    """The stored moments that a version's links and priors used, and those of the form's own administrations."""
    inputs = version.inputs
    names = [
        name for name in (*version.data, *inputs.plan.administrations_of[version.form]) if name in inputs.setup.moments
    ]
    used = [step for link in version.link_steps.values() for step in link.inputs(StoredMoments).values()]
    return {step.ref: step for step in (*used, *map(inputs.moments, names))}.values()


def _moments(step: StoredMoments) -> Iterator[str]:
    ((name, data),) = step.inputs(StoredAdministration).items()
    usual = [GroupColumns(anchor=anchor) for anchor in (None, *data.anchors) if anchor in (None, *data.columns)]
    groups = [GroupColumns(*group) for group in step.record.facts.get("groups", usual)]
    stored, again = step.moments, sample_moments(data.sample, groups)
    if sorted(stored.names) != sorted(again.names):
        yield f"The stored moments of {name} are not those that its links call for."
        return
    again = again.only(stored.names)
    for what, was, now in (
        ("moments", stored.values, again.values),
        ("moments' covariances", stored.covariance, again.covariance),
    ):
        if not np.allclose(was, now, rtol=1e-9, atol=1e-12):
            yield f"The stored {what} of {name} are not those of its score patterns."


def _decision(
    was: Decision, table: Conversion, reporting: Reporting | None, data: StoredAdministration
) -> Iterator[str]:
    """A decision in store format 1 counts only the equating sample."""
    sample = data.sample.frequencies()
    everyone = sample if was.sample_n is None else scored_frequencies(data.summary)
    now = reporting and decide(table, reporting, data.name, everyone, sample, was.cut, was.score)
    names = ("raw_cut", "n", "pass_rate", *(() if was.sample_n is None else ("sample_n", "sample_pass_rate")))
    stored, again = (np.array([getattr(each, name, None) for name in names], float) for each in (was, now))
    if not np.allclose(stored, again, rtol=0, atol=1e-12, equal_nan=True):
        yield f"Cut {was.cut} in {was.administration} comes out with another raw cut or pass rate."
