"""Great Expectations suites, built from the row rules, the score distribution and the user's expectations."""

import os
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from equichain.equating.scales import Array
from equichain.errors import DataError, PlanError
from equichain.schemas.faults import Fault, refuse
from equichain.schemas.reading import Expectation
from equichain.schemas.rules import Ingested, Rule, end_shares, row_rules, whole_file_faults
from equichain.schemas.source_spec import SourceSpec, expected_column

MAX_EXPANDED_ROWS = 20_000_000
# Great Expectations keeps the current context in a global, and threads would validate each other's data.
_ONE_AT_A_TIME = threading.Lock()

Declared = tuple[str, str, dict[str, Any]]
"""A rule's name, and the type and arguments of an expectation that stands for it."""


def validate(spec: SourceSpec, ingested: Ingested) -> dict[str, Any]:
    """Run the suites. The result is JSON that depends only on the data, and holds none of its values.

    Each entry of `expectations` has a suite, rule, type, severity, success and unexpected_count.
    `success` is false if an entry of severity "critical" failed.
    """
    rules = row_rules(spec, ingested)
    unread = whole_file_faults(ingested)
    declared = [expectation for rule in rules for expectation in _row_expectations(rule)]
    results = _run("rows", {rule.name: rule.values for rule in rules}, declared)
    results += _run("file", {"faults": np.array([sum(fault.count for fault in unread)])}, [_READABLE])
    if all(result["success"] for result in results):
        results += _run("distribution", *_distribution(spec, ingested), severity="warning")
        if spec.reading.expect:
            own = [(_describe(one), one.type, dict(one.model_extra or {})) for one in spec.reading.expect]
            results += _run("plan", _examinees(spec, ingested), own)
    success = all(result["success"] for result in results if result["severity"] == "critical")
    return {"success": success, "expectations": results}


def raise_for(spec: SourceSpec, ingested: Ingested, result: Mapping[str, Any]) -> None:
    """Raise the error that explains a failed validation."""
    if result["success"]:
        return
    failed = [entry for entry in result["expectations"] if not entry["success"]]
    names = {entry["rule"] for entry in failed}
    faults = whole_file_faults(ingested)
    for rule in row_rules(spec, ingested):
        if rule.name in names:
            faults += rule.explain(rule.broken(), ingested.rows["row"])
    for entry in failed:
        if entry["suite"] == "plan":
            count = f" in {entry['unexpected_count']:,} rows" if entry["unexpected_count"] else ""
            problem = f"the plan's {entry['rule']} is not met{count}. Check the file, or that expectation."
            faults.append(Fault("", problem, [], 1))
    refuse(spec.source, faults or [Fault("", f"failed validation: {', '.join(sorted(names))}.", [], 1)])


_READABLE: Declared = (
    "every row can be read, and someone is left",
    "expect_column_max_to_be_between",
    {"column": "faults", "max_value": 0},
)


def _row_expectations(rule: Rule) -> list[Declared]:
    column = {"column": rule.name}
    allowed: Declared
    if rule.grid:
        allowed = rule.name, "expect_column_values_to_be_in_set", column | {"value_set": rule.grid.points.tolist()}
    else:
        bounds = {"min_value": float(rule.low), "max_value": float(rule.high)}
        allowed = rule.name, "expect_column_values_to_be_between", column | bounds
    return [(rule.name, "expect_column_values_to_not_be_null", column), allowed]


def _distribution(spec: SourceSpec, ingested: Ingested) -> tuple[dict[str, Array], list[Declared]]:
    """Expectations on the distribution of totals. They warn; findings weigh them against sampling noise."""
    frequencies = np.array(ingested.summary["frequencies"])
    shares = end_shares(frequencies)
    table = {"earned": (frequencies > 0).astype(int)} | {
        end: np.full(len(frequencies), share) for end, share in shares.items()
    }
    declared: list[Declared] = [
        ("totals vary", "expect_column_sum_to_be_between", {"column": "earned", "min_value": 2})
    ]
    for end in shares:
        arguments = {"column": end, "max_value": spec.pile}
        declared.append((f"totals are not piled at the {end}", "expect_column_max_to_be_between", arguments))
    return table, declared


def _examinees(spec: SourceSpec, ingested: Ingested) -> dict[str, Array]:
    """The columns that the user's expectations name, with a row for each examinee."""
    rows = ingested.rows
    table = {name: rows[expected_column(name)] for one in spec.reading.expect for name in one.columns}
    table.setdefault("total", rows["total"])
    if "count" not in rows:
        return table
    if ingested.summary["examinees"] > MAX_EXPANDED_ROWS:
        raise DataError(f"{spec.source}: expect works on at most {MAX_EXPANDED_ROWS:,} examinees. Remove it.")
    return {name: np.repeat(values, rows["count"].astype(int)) for name, values in table.items()}


def _describe(expectation: Expectation) -> str:
    arguments = ", ".join(f"{key} = {value}" for key, value in (expectation.model_extra or {}).items())
    return f"{expectation.type} ({arguments})"


def _run(
    suite: str, table: Mapping[str, Array], declared: list[Declared], severity: str = "critical"
) -> list[dict[str, Any]]:
    """Validate one table in a context of its own, and keep only what is safe to store."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )

    with _ONE_AT_A_TIME:
        config = DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            progress_bars=ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        )
        context = gx.get_context(project_config=config, mode="ephemeral")
        asset = context.data_sources.add_pandas(suite).add_dataframe_asset(suite)
        batch = asset.add_batch_definition_whole_dataframe(suite).get_batch({"dataframe": pd.DataFrame(table)})
        expectations = [_expectation(place, one) for place, one in enumerate(declared)]
        outcome = batch.validate(gx.ExpectationSuite(suite, expectations=expectations), result_format="BASIC")
    results = {one.expectation_config.meta["place"]: one for one in outcome.results if one.expectation_config}
    return [_entry(suite, severity, one, results[place]) for place, one in enumerate(declared)]


def _expectation(place: int, declared: Declared) -> Any:
    from great_expectations.exceptions.exceptions import GreatExpectationsError
    from great_expectations.expectations.registry import get_expectation_impl

    rule, kind, arguments = declared
    try:
        return get_expectation_impl(kind)(**arguments, meta={"place": place})
    except (GreatExpectationsError, ValueError, TypeError) as error:
        raise PlanError(f"expect: {rule} is not valid: {' '.join(str(error).split())}. Correct it.") from None


def _entry(suite: str, severity: str, declared: Declared, result: Any) -> dict[str, Any]:
    rule, kind, _ = declared
    if suite == "plan" and not result.success and not result.result:
        raise PlanError(f"expect: {rule} cannot be computed on a column of numbers. Correct its arguments.")
    return {
        "suite": suite,
        "rule": rule,
        "type": kind,
        "severity": severity,
        "success": bool(result.success),
        "unexpected_count": int(result.result.get("unexpected_count") or 0),
    }
