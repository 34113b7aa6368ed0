"""The equating methods that rest on item response theory, by the name that a plan gives them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class IrtMethod:
    """A method that reads response patterns. Its attributes mean what those of a classical `Method` do."""

    observed: bool
    """Whether it matches the model's distributions of observed scores, and not true scores."""
    options: tuple[str, ...]
    straight = False
    stages = None
    line = None


IRT_METHODS = {
    "irt-true-score": IrtMethod(observed=False, options=("model", "linking")),
    "irt-observed-score": IrtMethod(observed=True, options=("model", "linking", "weight")),
}
