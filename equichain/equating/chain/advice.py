"""Whether more examinees or more common items would do more for a conversion's error."""

from collections.abc import Iterable
from math import sqrt

from equichain.equating.chain.conversions import Share


def what_would_help(shares: Iterable[Share]) -> str:
    """The comparison in words, or an empty string if no item scores measure the common items' share.

    Doubling either halves its part of the variance. More items also lower the examinees' part, which is left out.
    """
    shares = list(shares)
    if not any(each.items for each in shares):
        return ""
    items, examinees = sum(each.share for each in shares if each.items), sum(each.share for each in shares if each.n)
    by_items, by_examinees = (1 - sqrt(1 - share / 2) for share in (items, examinees))
    more, less = ("common items", "examinees") if items > examinees else ("examinees", "common items")
    return (
        f"The common items cause {items:.0%} of the variance and the examinees {examinees:.0%}, so more {more} would "
        f"help more than more {less}. Twice the examinees in every group would cut the standard error by about "
        f"{by_examinees:.0%}, and twice the items in every anchor by {by_items:.0%} or more."
    )
