"""What a conversion's errors leave out, in the words that stand beside them wherever they are shown."""

from collections.abc import Iterable

from equichain.equating.chain.conversions import Conversion
from equichain.equating.flags import WORDS, Flag

SAMPLING_ONLY = (
    "These are sampling errors only. They leave out bias from the method, from anchor items that drift and "
    "from groups that differ, which can be many times larger."
)
"""For errors that never hold the common items' part, such as the bootstrap's."""
_BIAS = "They leave out bias from the method and from groups that differ"


def caveat(conversions: Iterable[Conversion]) -> str:
    """What the `se` and the interval of some conversions hold, and what they leave out."""
    conversions = list(conversions)
    banked = any(WORDS[Flag.BANK] in flag for each in conversions for flag in each.columns["flag"])
    if banked and not any((each.columns["se"] > 0).any() for each in conversions):
        return "A pre-equated table has no standard error. The bank's parameters are taken as exact."
    return _of_links(conversions) + " The bank's parameters are taken as exact." * banked


def _of_links(conversions: list[Conversion]) -> str:
    measured = any(share.items for each in conversions for share in each.shares)
    lacking = [each for each in conversions if each.unmeasured]
    if not measured and lacking:
        return (
            "These are sampling errors only. The error from the common items is not measured, since that needs both "
            "groups' scores on two or more of an anchor's items. In a large sample it is often the greater part. "
            f"{_BIAS} too."
        )
    if not measured:
        return SAMPLING_ONLY
    text = (
        f"These errors come from the examinees and from the choice of common items. {_BIAS}, and any shift that all "
        "the common items share."
    )
    if lacking:
        links = f"{lacking[0].unmeasured} of the links" if len(conversions) == 1 else "some links"
        forms = ", ".join(each.form for each in lacking[:3]) + " and others" * (len(lacking) > 3)
        text += (
            f" The common items' part is not measured for {links} behind {forms}, which lack an anchor's item scores."
        )
    return text


def measured_in_words(conversion: Conversion, row: int) -> str:
    """What the common items add to one row's standard error, to stand beside its interval."""
    if not any(share.items for share in conversion.shares):
        return "The error from the common items is not measured, and not included." * bool(conversion.unmeasured)
    rest = f" It is not measured for {conversion.unmeasured} of the links." * bool(conversion.unmeasured)
    return f"That includes an error of {conversion.columns['se_anchor'][row]:.2f} from the common items.{rest}"
