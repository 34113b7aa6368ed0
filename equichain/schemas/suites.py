"""Great Expectations suites, built from the row rules, the score distribution and the user's expectations."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError
from equichain.schemas.distribution import distribution_rules
from equichain.schemas.faults import Fault, refuse
from equichain.schemas.rules import Ingested, Rule, row_faults, row_rules, whole_file_faults
from equichain.schemas.source_spec import SourceSpec

MAX_EXPANDED_ROWS = 20_000_000
# Great Expectations keeps the current context in a global, and threads would validate each other's data.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Declared:
    """An expectation's type and arguments, with the name of the rule that it checks and the columns that it reads."""

    rule: str
    type: str
    arguments: Mapping[str, Any]
    columns: Mapping[str, Array]


def validate(spec: SourceSpec, ingested: Ingested) -> dict[str, Any]:
    """Run the suites. The result is JSON that depends only on the data, and holds none of its values.

    Each entry of `expectations` has a suite, rule, type, severity, success and unexpected_count.
    `success` is false if an entry of severity "critical" failed, or a row could not be read.
    """
    with _ONE_AT_A_TIME:
        rules = row_rules(spec, ingested)
        results = _run("rows", (one for rule in rules for one in _row_expectations(rule)))
        if success := not whole_file_faults(ingested) and all(result["success"] for result in results):
            own = _run("plan", _own_expectations(spec, ingested)) if spec.reading.expect else []
            results += _run("distribution", _distribution_expectations(spec, ingested)) + own
            success = all(result["success"] for result in own)
    return {"success": success, "expectations": results}


def raise_for(spec: SourceSpec, ingested: Ingested, result: Mapping[str, Any]) -> None:
    """Raise the error that explains a failed validation."""
    if result["success"]:
        return
    failed, faults = [entry for entry in result["expectations"] if not entry["success"]], row_faults(spec, ingested)
    for entry in (entry for entry in failed if entry["suite"] == "plan"):
        count = f" in {entry['unexpected_count']:,} rows" if entry["unexpected_count"] else ""
        problem = f"the plan's {entry['rule']} is not met{count}. Check the file, or that expectation."
        faults.append(Fault("", problem))
    names = ", ".join(sorted({entry["rule"] for entry in failed}))
    refuse(spec.source, faults or [Fault("", f"failed validation: {names}.")])


def _row_expectations(rule: Rule) -> Iterator[Declared]:
    name, own = rule.name, rule.column or rule.name
    column, table = {"column": own}, {own: rule.values}
    if rule.difference_of:
        total, anchor = rule.difference_of
        least, most = f"{name}: least", f"{name}: most"
        table = {least: anchor + rule.low, own: total, most: anchor + rule.high}
        ignored = "either_value_is_missing" if np.isnan(anchor).any() else "neither"  # Ignoring copies the table.
        for larger, smaller in ((own, least), (most, own)):
            pair = {"column_A": larger, "column_B": smaller, "ignore_row_if": ignored}
            yield Declared(name, "expect_column_pair_values_a_to_be_greater_than_b", pair, table)
    elif rule.repeats_in is not None:
        # The row in which each id first stands rises unless one is repeated, which is quicker to see than uniqueness.
        rising = column | {"strictly": True}
        yield Declared(name, "expect_column_values_to_be_increasing", rising, {own: rule.repeats_in})
    else:
        yield Declared(name, "expect_column_values_to_not_be_null", column, table)
        if rule.grid:
            points = {"value_set": rule.grid.points.tolist()}
            yield Declared(name, "expect_column_values_to_be_in_set", column | points, table)
        else:
            bounds = {"min_value": float(rule.low), "max_value": float(rule.high)}
            yield Declared(name, "expect_column_values_to_be_between", column | bounds, table)


def _distribution_expectations(spec: SourceSpec, ingested: Ingested) -> Iterator[Declared]:
    """The examinees at a score are the rows that have it or, so that no table is expanded, the sum of their counts."""
    from great_expectations.expectations.row_conditions import Column

    included = ingested.examinees.included
    totals, counts = included.columns["total"], included.counts
    table = {"total": totals} if counts is None else {"total": totals[counts > 0], "count": counts[counts > 0]}
    kind = "expect_table_row_count_to_be_between" if counts is None else "expect_column_sum_to_be_between"
    summed = {} if counts is None else {"column": "count"}
    for rule in distribution_rules(ingested.summary, spec.pile):
        if rule.score is None:
            different = {"column": "total", "min_value": rule.limit}
            yield Declared(rule.name, "expect_column_unique_value_count_to_be_between", different, table)
        else:
            at_score = {"row_condition": Column("total") == rule.score, "max_value": rule.limit}
            yield Declared(rule.name, kind, summed | at_score, table)


def _own_expectations(spec: SourceSpec, ingested: Ingested) -> Iterator[Declared]:
    """The user's expectations see a row for each included examinee, even in a frequency table."""
    included = ingested.examinees.included
    table = {"total": included.columns["total"]} | ingested.expected
    if included.counts is not None:
        if ingested.summary["examinees"] > MAX_EXPANDED_ROWS:
            raise DataError(f"{spec.source}: expect works on at most {MAX_EXPANDED_ROWS:,} examinees. Remove it.")
        table = {name: np.repeat(values, included.counts.astype(int)) for name, values in table.items()}
    for one in spec.reading.expect:
        arguments = one.model_extra or {}
        listed = ", ".join(f"{key} = {value}" for key, value in arguments.items())
        yield Declared(f"{one.type} ({listed})", one.type, arguments, table)


@contextmanager
def _some_home_folder() -> Iterator[None]:
    """Great Expectations cannot be imported by a user with no home folder, though we have it keep nothing there."""
    if os.path.expanduser("~") != "~":  # noqa: PTH111
        yield
        return
    os.environ[name := "USERPROFILE" if os.name == "nt" else "HOME"] = os.devnull
    try:
        yield
    finally:
        del os.environ[name]


def _great_expectations() -> Any:
    """The package, set to send nothing anywhere."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with _some_home_folder():
        import great_expectations
    return great_expectations


def _run(suite: str, wanted: Iterable[Declared]) -> list[dict[str, Any]]:
    """Validate one suite, and keep only what is safe to store."""
    import pandas as pd

    _great_expectations()
    from equichain.schemas.prepared_expectations import verdicts

    declared = list(wanted)
    table = pd.DataFrame({name: values for one in declared for name, values in one.columns.items()}, copy=False)
    if suite == "plan":
        found = _checked_verdicts(table, declared)
    else:
        # Each form has its own anchors' names. Without those, most forms' expectations are the same.
        names = {name: name if name == "total" else f"column {place}" for place, name in enumerate(table.columns)}
        table.columns = pd.Index(names.values())
        found = verdicts(table, [(one.type, _renamed(one.arguments, names)) for one in declared])
    severity = "warning" if suite == "distribution" else "critical"
    return [
        {"suite": suite, "rule": one.rule, "type": one.type, "severity": severity}
        | {"success": success, "unexpected_count": unexpected}
        for one, (success, unexpected) in zip(declared, found, strict=True)
    ]


def _renamed(arguments: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {key: names[value] if key.startswith("column") else value for key, value in arguments.items()}


def _checked_verdicts(table: Any, declared: Sequence[Declared]) -> list[tuple[bool, int]]:
    """A user's expectations may be of any type, and may be wrong, so they go through the whole validator."""
    gx, context = _great_expectations(), _new_context()
    data = (
        context.data_sources.add_pandas("plan").add_dataframe_asset("plan").add_batch_definition_whole_dataframe("plan")
    )
    suite = gx.ExpectationSuite("plan", expectations=[_expectation(place, one) for place, one in enumerate(declared)])
    definition = gx.ValidationDefinition(name="plan", data=data, suite=context.suites.add(suite))
    outcome = context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": table}, result_format="BASIC"
    )
    results = {one.expectation_config.meta["place"]: one for one in outcome.results if one.expectation_config}
    return [_verdict(one, results[place]) for place, one in enumerate(declared)]


def _new_context() -> Any:
    """A context that lives in memory, and sends nothing anywhere."""
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return _great_expectations().get_context(project_config=config, mode="ephemeral")


def _expectation(place: int, declared: Declared) -> Any:
    from great_expectations.exceptions.exceptions import GreatExpectationsError
    from great_expectations.expectations.registry import get_expectation_impl

    if any(isinstance(value, dict) and "$PARAMETER" in value for value in declared.arguments.values()):
        raise PlanError(f"expect: {declared.rule} has a $PARAMETER, which nothing here sets. Write the value itself.")
    try:
        return get_expectation_impl(declared.type)(**declared.arguments, meta={"place": place})
    except (GreatExpectationsError, ValueError, TypeError) as error:
        raise PlanError(f"expect: {declared.rule} is not valid: {' '.join(str(error).split())}. Correct it.") from None


def _verdict(declared: Declared, result: Any) -> tuple[bool, int]:
    if not result.success and not result.result:
        raise PlanError(f"expect: {declared.rule} cannot be computed on a column of numbers. Correct its arguments.")
    return bool(result.success), int(result.result.get("unexpected_count") or 0)
