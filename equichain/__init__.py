"""Test equating with a standard error for every conversion."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from equichain.errors import DataError, EquatingError, EquichainError, PlanError

if TYPE_CHECKING:
    from equichain.api.evaluation import evaluate
    from equichain.api.one_link import Equating, equate
    from equichain.api.results import Results
    from equichain.planning.forecast import forecast
    from equichain.planning.study import study

__all__ = [
    "DataError",
    "Equating",
    "EquatingError",
    "EquichainError",
    "PlanError",
    "Results",
    "equate",
    "evaluate",
    "forecast",
    "study",
]

# Loaded on first use, so that commands which need no pandas start quickly.
_HOMES = {
    "evaluate": "api.evaluation",
    "equate": "api.one_link",
    "Equating": "api.one_link",
    "Results": "api.results",
    "forecast": "planning.forecast",
    "study": "planning.study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'equichain' has no attribute {name!r}")
    return getattr(import_module(f"equichain.{_HOMES[name]}"), name)
