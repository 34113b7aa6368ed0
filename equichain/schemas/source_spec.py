"""Everything that ingesting and validating one administration depends on, and nothing else."""

from pydantic import BaseModel, ConfigDict, Field

from equichain.equating.scales import ScoreScale
from equichain.schemas.forms import ItemFile, ItemSource
from equichain.schemas.reading import Exclusion, Reading


class SpecModel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class FormItems(SpecModel):
    """A form's items, as the plan gives them."""

    form: str
    items: ItemSource
    item_max: dict[str, float] = {}
    unscored: tuple[str, ...] = ()
    rekey: dict[str, tuple[str, ...]] = {}


class Score(SpecModel):
    """One score column of the sample."""

    column: str
    source: str
    """The plan's name for the score: total, an anchor, or a single group's other form."""
    scale: ScoreScale
    anchor: bool = False
    internal: bool = False
    unscored: tuple[str, ...] = ()
    """Items that one link leaves out of this score."""
    within: str = "total"
    """The total of which an internal anchor is part."""
    items: ItemSource | None = None
    shared_by: tuple[FormItems, ...] = ()
    """Without `items`, the forms whose common items make the anchor."""
    without: tuple[str, ...] = ()
    needed_by: tuple[str, ...] | None = None
    """Where every link that reads this score has its own exclusions: those links' `kept` columns.

    The score may be blank for an examinee whom none of them leaves in.
    """


class SourceSpec(SpecModel):
    """How to read one administration. Its JSON is part of a cache key."""

    administration: str
    form: str
    printed: str
    """The form's name as a file would give it. It differs from `form` for an edition."""
    file: str | None
    reading: Reading
    scores: tuple[Score, ...]
    """The total first."""
    kept: dict[str, tuple[Exclusion, ...]] = {}
    """Each link's own exclusions, by the column that marks whom they leave in."""
    anchor_groups: tuple[tuple[str, str | None], ...] = ()
    """For item-level data, each link's anchor column with its column of `kept`, if it has one."""
    response_scores: tuple[str, ...] = ()
    """The score columns on whose items IRT links need response patterns."""
    other_form_rules: tuple[Exclusion, ...] = ()
    """In a file that two forms share, the exclusions that take out the other form's examinees."""
    shared_with: tuple[str, ...] = ()
    """The other forms that are read from the same file. Rows whose `form` column names one are not read."""
    sampling: tuple[str, ...] = ()
    """Those of the columns `weight` and `cluster` that the plan maps."""
    items: FormItems | None = None
    other_forms: tuple[FormItems, ...] = ()
    """The far sides of links with `unscored` items, each of which must be on one side or the other."""
    watched_anchors: dict[str, ItemSource | None] = {}
    """Declared anchors whose mere presence matters: a link without an anchor must then state its design."""
    pile: float = 0.1
    """The largest share of examinees that is expected at either end of the scale."""
    # What follows can refuse a file but never changes what is read from it, so it is no part of the cache key.
    unknown_names: tuple[tuple[str, str], ...] = Field(default=(), exclude=True)
    """Each key, `columns` or `missing`, with a name under it that is unused unless `item_lists` have it."""
    item_lists: tuple[ItemSource, ...] = Field(default=(), exclude=True)
    """Where there are such names, all of the plan's item lists that are files."""
    needs_workbook: bool = Field(default=False, exclude=True)
    """Whether `sheet` can be meant for no other file than this."""
    plan_forms: tuple[str, ...] = Field(default=(), exclude=True)

    @property
    def source(self) -> str:
        """What messages call the data."""
        return self.file or f"the data for {self.administration}"

    @property
    def exclusions(self) -> tuple[Exclusion, ...]:
        """The administration's exclusions, then those of its links."""
        return self.reading.exclude + tuple(rule for rules in self.kept.values() for rule in rules)

    @property
    def forms(self) -> list[FormItems]:
        """Every form whose items bear on the scores."""
        forms = [self.items, *self.other_forms, *(form for score in self.scores for form in score.shared_by)]
        return list(filter(None, forms))

    @property
    def files(self) -> tuple[str, ...]:
        """Every file needed, relative to the plan: the data first, then item lists and lists of ids."""
        lists = [form.items for form in self.forms] + [score.items for score in self.scores]
        names = [item_file(items) for items in [*lists, *self.watched_anchors.values()]]
        return tuple(dict.fromkeys(filter(None, [self.file, *names, *(rule.ids for rule in self.exclusions)])))

    @property
    def optional_files(self) -> tuple[str, ...]:
        """Other forms' item lists, to be read if they have arrived, which tell whether a name is an item's."""
        return tuple(name for name in dict.fromkeys(map(item_file, self.item_lists)) if name and name not in self.files)


def item_file(items: ItemSource | None) -> str | None:
    if isinstance(items, ItemFile):
        return items.file
    return items if isinstance(items, str) else None


def subgroup_column(name: str) -> str:
    """The sample column that codes a subgroup: 1 for its first label, and 0 for none of them."""
    return f"subgroup {name}"
