"""Running our own expectations with Great Expectations, each prepared once for all the tables that it is put to.

Its validator works out again, twice for every table, which metrics an expectation needs, which takes far longer than
computing them. Here its engine still computes every metric from the table, and its expectation still judges them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import pandas as pd
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.registry import get_expectation_impl
from great_expectations.validator.metrics_calculator import MetricsCalculator
from great_expectations.validator.validation_graph import ValidationGraph

_NO_VALUES = {"result_format": "BOOLEAN_ONLY"}


@dataclass(frozen=True)
class _Statement:
    """An expectation's type and arguments. They are compared as text, since some arguments cannot be hashed."""

    type: str
    text: str
    arguments: Mapping[str, Any] = field(compare=False)


@dataclass(frozen=True)
class _Prepared:
    expectation: Any
    metrics: Mapping[str, Any]
    """The id of each metric that it judges, by name."""
    edges: Sequence[Any]
    """Which other metrics those are computed from."""

    def verdict(self, computed: Mapping[Any, Any], engine: PandasExecutionEngine) -> tuple[bool, int]:
        if not all(each in computed for each in self.metrics.values()):
            return False, 0
        metrics = {name: computed[each] for name, each in self.metrics.items()}
        # This is the method by which every expectation, built in or custom, judges its metrics.
        result = self.expectation._validate(metrics, runtime_configuration=dict(_NO_VALUES), execution_engine=engine)
        unexpected = metrics.get(f"{getattr(self.expectation, 'map_metric', '')}.unexpected_count")
        return bool(result["success"]), int(unexpected or 0)


def verdicts(table: pd.DataFrame, expectations: Sequence[tuple[str, Mapping[str, Any]]]) -> list[tuple[bool, int]]:
    """For each type and its arguments, whether the table meets it, and how many rows do not."""
    prepared = [_prepared(_Statement(kind, repr(arguments), arguments)) for kind, arguments in expectations]
    engine = PandasExecutionEngine(caching=False)
    engine.load_batch_data("table", table)
    graph = ValidationGraph(engine, [edge for each in prepared for edge in each.edges])
    computed, _ = graph.resolve(runtime_configuration=dict(_NO_VALUES), show_progress_bars=False)
    return [each.verdict(computed, engine) for each in prepared]


@lru_cache(maxsize=256)
def _prepared(statement: _Statement) -> _Prepared:
    expectation, engine = get_expectation_impl(statement.type)(**statement.arguments), PandasExecutionEngine()
    needs = expectation.get_validation_dependencies(engine, dict(_NO_VALUES))
    graph = MetricsCalculator(engine).build_metric_dependency_graph(needs.get_metric_configurations(), dict(_NO_VALUES))
    return _Prepared(expectation, {name: each.id for name, each in needs.metric_configurations.items()}, graph.edges)
