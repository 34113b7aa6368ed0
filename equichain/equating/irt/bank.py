"""Items from a bank, and the true-score table that they give before anyone sits a form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from equichain.equating.irt.items import IrtModel, Items
from equichain.equating.irt.true_scores import true_scores
from equichain.equating.scales import Array, ScoreScale


@dataclass(frozen=True, eq=False)
class Bank:
    """Some or all of a bank's items, with what is needed to write more in the format of its file."""

    items: Items
    """By folded name, in order of name. Their slopes are already multiplied by `D`."""
    model: IrtModel
    D: float
    header: tuple[str, ...]
    """The file's whole header, as it is written."""
    columns: Mapping[str, int]
    """The place in `header` of each of `item`, `a`, `b`, `c`, `u`, `b1`, `b2`… that the file has."""
    spellings: Mapping[str, str]
    """Each item's name as the file has it, by folded name."""

    def table(self, new: Sequence[str], base: Sequence[str], base_scale: ScoreScale) -> Array:
        """The raw score on the form of the `base` items for each score on the form of the `new` items."""
        return base_scale.min + base_scale.step * true_scores(self.items.only(new), self.items.only(base))


def simplest_model(items: Items) -> IrtModel:
    """The model with the fewest parameters that has these items. Some programs write a = 1 and c = 0 for Rasch."""
    return "3pl" if items.guessing.any() else "rasch" if (items.slopes == 1).all() else "2pl"
