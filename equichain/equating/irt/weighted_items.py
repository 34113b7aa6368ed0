"""Items that are weighted in the raw score, such as a right-or-wrong item scored 0 or 2, or an essay scored 0, 2 or 4.

The model is of the response, so the first has one step and the second two. The weight enters only the raw score. Taken
as partial credit items with unused scores, they would have twice the slope in the Rasch model, and no guessing in
the 3PL.
"""

from collections.abc import Mapping

import numpy as np

from equichain.equating.samples.responses import Responses
from equichain.equating.scales import Array
from equichain.errors import EquatingError

FEWEST_AT_A_SCORE = 5
FEWEST_RESPONSES = 300
"""So many responses with no score in between show that a form weights items. With fewer, such a score may be rare."""


def possible_weights(responses: Responses) -> Array:
    """For each item, the largest number that divides its highest score and everyone's."""
    weights = np.ones(len(responses.names), int)
    for place in np.flatnonzero(responses.maxima > 1):
        earned = np.flatnonzero(np.bincount(np.maximum(responses.scores[:, place], 0)))
        weights[place] = np.gcd.reduce(earned, initial=responses.maxima[place])
    return weights


def skipping_scores(responses: Responses, counts: Array) -> dict[str, float]:
    """The items that could be weighted and have two scores that several earned, each with its number of examinees."""
    found = {}
    for place in np.flatnonzero(possible_weights(responses) > 1):
        at = np.bincount(responses.scores[:, place].astype(np.intp) + 1, counts)[1:]
        if np.count_nonzero(at >= FEWEST_AT_A_SCORE) > 1:
            found[responses.names[place]] = float(at.sum())
    return found


def _show_weights(skipping: Mapping[str, float]) -> bool:
    """Whether the responses to the items of `skipping_scores` are enough to take those as weighted."""
    return round(sum(skipping.values())) >= FEWEST_RESPONSES


def check_weights_known(responses: Responses, counts: Array, name: str) -> None:
    """Refuse a sample in which several items may be weighted, but too few took them to tell. One is an unused score."""
    if len(skipping := skipping_scores(responses, counts)) > 1 and not _show_weights(skipping):
        raise EquatingError(
            f"in {name}, nobody earned a middle score on items {', '.join(map(repr, list(skipping)[:5]))}. They may be "
            "weighted, or such a score may be rare, and the Rasch model's table depends on which. It takes "
            f"{FEWEST_RESPONSES} responses to such items to tell, and there are {sum(skipping.values()):.0f}. "
            "Wait for more examinees, or use a method such as tucker."
        )


def inferred_weights(responses: Responses, counts: Array, name: str, steps: Mapping[str, int]) -> Array:
    """Each item's weight in the sample called `name`: its possible one if the responses are enough to show weights.

    An item that is in `steps` has that many steps, as its fixed parameters do, and so the weight that those imply.
    """
    possible = possible_weights(responses)
    weights = possible.copy() if _show_weights(skipping_scores(responses, counts)) else np.ones_like(possible)
    for place, (item, highest) in enumerate(zip(responses.names, responses.maxima.tolist(), strict=True)):
        if item in steps:
            weight, remainder = divmod(highest, steps[item])
            if remainder or possible[place] % weight:
                raise EquatingError(
                    f"item '{item}' is scored up to {highest} in {name}, but its fixed parameters go up to "
                    f"{steps[item]}, and no weight accounts for that. Check the item's scores, and its highest score "
                    "in both places."
                )
            weights[place] = weight
    return weights


def unweighted(responses: Responses, weights: Array) -> Responses:
    """The responses in the model's steps. An item that was not presented stays so."""
    if (weights == 1).all():
        return responses
    scores = responses.scores // weights.astype(responses.scores.dtype)
    return Responses(responses.names, responses.maxima // weights, scores)
