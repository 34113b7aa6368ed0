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


def scoring_weights(responses: Responses, name: str, steps: Mapping[str, int]) -> Array:
    """Each item's weight in the sample called `name`: the largest number that divides its highest score and everyone's.

    An item that is in `steps` has that many steps, as its fixed parameters do, and so the weight that those imply.
    """
    weights = np.ones(len(responses.names), int)
    for place, (item, highest) in enumerate(zip(responses.names, responses.maxima.tolist(), strict=True)):
        if highest > 1:
            earned = np.flatnonzero(np.bincount(np.maximum(responses.scores[:, place], 0)))
            weights[place] = np.gcd.reduce(earned, initial=highest)
        if item in steps:
            weight, remainder = divmod(highest, steps[item])
            if remainder or weights[place] % weight:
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
