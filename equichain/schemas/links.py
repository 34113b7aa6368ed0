"""The plan's `[[links]]` and `[[collateral]]`."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, PlainSerializer, Tag, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from equichain.equating.irt.items import IrtModel
from equichain.equating.irt.linking import Linking
from equichain.equating.irt.methods import IRT_METHODS, IrtMethod
from equichain.equating.methods import (
    ANCHOR_METHODS,
    COUNTERBALANCED_METHODS,
    PLAIN_METHODS,
    SEVERAL_ANCHOR_METHODS,
    Method,
)
from equichain.equating.methods.definition import KernelName
from equichain.equating.samples.groups import GroupColumns
from equichain.equating.samples.responses import responses_to
from equichain.errors import suggest
from equichain.schemas.guesses import LinkGuess
from equichain.schemas.model import Model, Name, Number
from equichain.schemas.reading import Exclusion

METHOD_NAMES = tuple(PLAIN_METHODS | ANCHOR_METHODS | IRT_METHODS)
METHOD: dict[str, Any] = {"enum": list(METHOD_NAMES)}
METHOD_OPTIONS = ("weight", "presmooth", "postsmooth", "kernel", "bandwidth", "anchor_reliability", "model", "linking")
"""The keys of a link that only some methods take."""
MAX_ANCHORS = 4
Reliability = Annotated[Number, Field(gt=0, le=1)]
Shrink = Literal["pointwise", "hierarchical", "synthetic", "bayes-synthetic"]
JOINT = ("hierarchical", "bayes-synthetic")
"""The kinds of `shrink` that work on a line's shift and slope, and take a run of links together."""


_WITH_AN_ANCHOR: dict[str, Method | IrtMethod] = {**ANCHOR_METHODS, **IRT_METHODS}


def methods_for(anchored: bool) -> Mapping[str, Method | IrtMethod]:
    """The methods that a link with an anchor can use, or those for a link without."""
    return _WITH_AN_ANCHOR if anchored else PLAIN_METHODS


class Presmooth(Model):
    """A loglinear model for each group's score distribution."""

    degree: int = Field(strict=True, ge=1, le=12)
    """How many moments of each score are kept."""
    reference_degree: int | None = Field(default=None, strict=True, ge=1, le=12)
    """For the reference form's score. The same as `degree` unless given."""
    anchor_degree: int | None = Field(default=None, strict=True, ge=1, le=12)
    """For an anchor. The same as `degree` unless given."""
    cross: int | None = Field(default=None, strict=True, ge=1, le=4)
    """The highest power of each score in the cross-products. 1 unless given, but none for a single group."""
    impossible: Literal["smoothed", "empty"] = "smoothed"
    """With an internal anchor, "empty" leaves no probability in the cells that nobody can earn."""

    @model_validator(mode="after")
    def _nested(self) -> Self:
        for name in ("degree", "reference_degree", "anchor_degree"):
            if self.cross and self.cross > (getattr(self, name) or self.degree):
                raise ValueError(f"cross ({self.cross}) cannot be above {name} ({getattr(self, name)}).")
        return self


Smoothing = Annotated[
    Annotated[Presmooth, Tag("given")] | Annotated[Literal["aic", "beta4"], Tag("chosen")],
    Discriminator(
        lambda given: (
            "given" if isinstance(given, dict | Presmooth) else "chosen" if given in ("aic", "beta4") else None
        ),
        custom_error_type="presmooth",
        custom_error_message='write presmooth = { degree = 4 }, presmooth = "aic" or presmooth = "beta4"',
    ),
]


class LinkOptions(Model):
    """How a link is estimated, whichever administrations it joins."""

    method: str = Field(json_schema_extra=METHOD)
    design: Literal["anchor", "random-groups", "single-group", "counterbalanced"] | None = None
    weight: Number | None = Field(default=None, ge=0, le=1)
    """The new group's share of the synthetic population. Its share of the examinees unless given.

    In a counterbalanced design it is the weight of each form's first sitting, and 0.5 unless given.
    """
    presmooth: Smoothing | None = None
    """Loglinear presmoothing, with degrees given or chosen by AIC, or the four-parameter beta-binomial model."""
    postsmooth: Number | None = Field(default=None, gt=0, le=10)
    """The S of Kolen's cubic spline."""
    kernel: KernelName = "gaussian"
    anchor_reliability: tuple[Reliability, Reliability] | None = None
    """For modified frequency estimation, in the new and the reference group. Its items' alpha unless given."""
    bandwidth: Number | None = Field(default=None, gt=0)
    """The kernel's bandwidth, in raw-score points. Chosen from the data unless given."""
    model: IrtModel | None = None
    """For an IRT method. Items with more than one point take the partial credit models."""
    linking: Linking = "stocking-lord"
    """For an IRT method, how the new group's calibration is put on the reference group's scale."""
    shrink: Shrink | None = None
    priors: tuple[Name, ...] | None = None
    """The links and collateral equatings to learn from. All those dated earlier unless given."""
    synthetic_weight: Number | None = Field(default=None, gt=0, le=1)
    """With `shrink = "synthetic"`, the weight on the link's own data. 0.5 unless given."""
    exclude: tuple[Exclusion, ...] = ()
    """Examinees to leave out of this link only."""
    unscored: tuple[Name, ...] = ()
    """Items to leave out of the totals and the anchor in this link only."""

    @property
    def options_given(self) -> list[str]:
        """Those of `METHOD_OPTIONS` that do not have their default values."""
        return [name for name in METHOD_OPTIONS if getattr(self, name) != LinkOptions.model_fields[name].default]


class Link(LinkOptions):
    """An equating of one form to an earlier form, by way of their administrations."""

    new: Annotated[tuple[Name, ...], PlainSerializer(lambda new: new[0] if len(new) == 1 else list(new))] = Field(
        min_length=1
    )
    """The administration of the new form, or several to pool."""
    reference: tuple[Name, ...] = Field(min_length=1)
    """One administration, or several of one form to pool. In a single-group link, the other form."""
    anchor: Name | None = None
    """An anchor, or a list of several anchors or covariates."""
    further_anchors: SkipJsonSchema[tuple[Name, ...]] = ()
    """Those after the first, where a list was written."""
    name: Name | None = None
    """What `priors` and messages call this link. `new -> reference` unless given."""
    unconfirmed: tuple[LinkGuess, ...] = ()
    """Guesses that hold the new form until a person checks them and deletes them here. They change no number."""

    @field_validator("new", "reference", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _one_or_many(cls, side: Any) -> Any:
        return (side,) if isinstance(side, str | int | datetime.date) else side

    @model_validator(mode="before")
    @classmethod
    def _first_and_further(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and isinstance(anchors := keys.get("anchor"), list | tuple) and anchors:
            return keys | {"anchor": anchors[0]} | ({"further_anchors": anchors[1:]} if anchors[1:] else {})
        return keys

    @field_validator("anchor", mode="before", json_schema_input_type=str | list[str] | None)
    @classmethod
    def _written_as_one_or_many(cls, anchor: Any) -> Any:
        """This only tells the plan's schema."""
        return anchor

    @property
    def anchors(self) -> tuple[str, ...]:
        return (self.anchor, *self.further_anchors) if self.anchor else ()

    @property
    def label(self) -> str:
        return self.name or f"{' + '.join(self.new)} -> {' + '.join(self.reference)}"

    @property
    def single_group(self) -> bool:
        return self.design == "single-group"

    @property
    def counterbalanced(self) -> bool:
        return self.design == "counterbalanced"

    @property
    def both_forms(self) -> bool:
        """Whether every examinee took both forms."""
        return self.single_group or self.counterbalanced

    @property
    def other_form(self) -> str | None:
        """Where everyone took both forms, the sample column of the one that is not their administration's."""
        return (
            self.reference[0] if self.single_group else f"second sitting for {self.label}" if self.both_forms else None
        )

    @property
    def administrations(self) -> tuple[str, ...]:
        return self.new + self.reference_administrations

    @property
    def reference_administrations(self) -> tuple[str, ...]:
        """None in a single-group link, whose new group took the reference form too."""
        return () if self.single_group else self.reference

    @property
    def fitted_method(self) -> str:
        """The method of the unshrunk link. A circle-arc with a `JOINT` shrink is fitted as a line, and bent later."""
        line = self._methods[self.method].line
        return line if line and self.shrink in JOINT else self.method

    @property
    def definition(self) -> Method | IrtMethod:
        """That of `fitted_method`."""
        return self._methods[self.fitted_method]

    @property
    def _methods(self) -> Mapping[str, Method | IrtMethod]:
        if self.further_anchors:
            return SEVERAL_ANCHOR_METHODS
        return COUNTERBALANCED_METHODS if self.counterbalanced else methods_for(bool(self.anchor))

    def own(self, column: str) -> str:
        """The name of a sample's column as scored without this link's `unscored` items."""
        return f"{column} for {self.label}" if self.unscored else column

    @property
    def kept(self) -> str | None:
        """The sample column that is 1 for the examinees whom this link's `exclude` leaves in."""
        return f"kept for {self.label}" if self.exclude else None

    @property
    def item_scores(self) -> tuple[str, ...]:
        """For an IRT link, the sample columns whose items it reads: the total and the anchor."""
        return (self.own("total"), self.own(self.anchor)) if self.model and self.anchor else ()

    def columns(self) -> tuple[str, ...]:
        """The columns that this link reads from each of its samples."""
        scores = ["total", *map(self.own, ("total", *self.anchors)), *filter(None, [self.other_form])]
        return tuple(dict.fromkeys([*scores, *map(responses_to, self.item_scores), *filter(None, [self.kept])]))

    def groups(self) -> tuple[GroupColumns, GroupColumns, GroupColumns]:
        """The columns of its new group and of its reference group, and the full totals of those whom it leaves in."""
        second = self.other_form if self.counterbalanced else self.anchor and self.own(self.anchor)
        new = GroupColumns(self.own("total"), second, self.kept)
        reference = new._replace(total=self.reference[0]) if self.single_group else new
        return new, reference, GroupColumns(kept=self.kept)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.check()
        return self

    def check(self) -> None:
        """Raise a `ValueError` for keys that do not go together."""
        self._check_design()
        self._check_method()
        self._check_options()
        self._check_shrink()

    def _check_design(self) -> None:
        if self.design and (self.design == "anchor") != bool(self.anchor):
            needs = "needs an anchor. Name one" if self.design == "anchor" else "uses no anchor. Remove it"
            raise ValueError(f'design = "{self.design}" {needs}, or change the design.')
        for side, names in (("new", self.new), ("reference", self.reference)):
            if len(set(names)) < len(names):
                raise ValueError(f"{side} names an administration twice. List each once.")
        if len(set(self.anchors)) < 1 + len(self.further_anchors) and self.further_anchors:
            raise ValueError("anchor names one twice. List each once.")
        if len(self.anchors) > MAX_ANCHORS:
            raise ValueError(f"{len(self.anchors)} anchors are past the limit of {MAX_ANCHORS}. Keep the best.")
        if self.counterbalanced and self.unscored:
            raise ValueError("a counterbalanced link takes no unscored items. List them under the form.")
        if self.single_group and (len(self.reference) > 1 or self.unscored):
            raise ValueError("a single-group link takes one form as its reference, and no unscored items.")

    def _check_method(self) -> None:
        if self.method not in METHOD_NAMES:
            raise ValueError(f"unknown method '{self.method}'. {suggest(self.method, METHOD_NAMES)}")
        if self.further_anchors and self.method not in self._methods:
            raise ValueError(f"method '{self.method}' takes one anchor. For several, use {', '.join(self._methods)}.")
        if self.anchor and self.method not in self._methods:
            raise ValueError(
                f"method '{self.method}' would ignore anchor '{self.anchor}'. Use an anchor method such as "
                'tucker or chained-equipercentile, or remove the anchor and say design = "random-groups".'
            )
        if not self.anchor and self.method not in PLAIN_METHODS:
            raise ValueError(f"method '{self.method}' needs an anchor. Name one, or use {', '.join(PLAIN_METHODS)}.")

    def _check_options(self) -> None:
        for option in self.options_given:
            if option not in self.definition.options:
                raise ValueError(f"method '{self.method}' does not use {option} here. Remove it.")
        if "model" in self.definition.options and not self.model:
            raise ValueError(f'method \'{self.method}\' needs a model. Add model = "rasch", "2pl" or "3pl".')
        if self.presmooth == "beta4" and getattr(self.definition, "reads", None) != "margins":
            raise ValueError(
                f'presmooth = "beta4" smooths one score at a time, and {self.method} needs the total and the anchor '
                "together. Use a loglinear model, or chained-equipercentile."
            )
        if isinstance(given := self.presmooth, Presmooth):
            if given.cross and not (self.anchor or self.both_forms):
                raise ValueError("presmooth.cross needs an anchor, or examinees who took both forms. Remove it.")
            if given.anchor_degree and not self.anchor:
                raise ValueError("presmooth.anchor_degree needs an anchor. Remove it.")
            if given.impossible == "empty" and len(self.anchors) != 1:
                raise ValueError('presmooth.impossible = "empty" is for a link with one internal anchor. Remove it.')

    def _check_shrink(self) -> None:
        if self.shrink and self.method == "identity":
            raise ValueError("an identity link has nothing to shrink. Remove shrink.")
        if self.shrink in JOINT and not self.definition.straight:
            raise ValueError(
                f'shrink = "{self.shrink}" is for linear links and circle-arc, and {self.method} is neither. '
                'Use method = "circle-arc" or a linear method, or shrink = "pointwise".'
            )
        if self.priors is not None and self.shrink in (None, "synthetic"):
            raise ValueError("priors needs shrink = pointwise, hierarchical or bayes-synthetic. Remove it.")
        if self.synthetic_weight is not None and self.shrink != "synthetic":
            raise ValueError('synthetic_weight needs shrink = "synthetic". Remove it.')


class Collateral(Model):
    """Equatings from other tests or earlier systems, for shrunk links to learn from."""

    file: str | None = None
    """A table with columns equating, date, new_max, reference_max, raw, equated and se."""
    plan: str | None = None
    """Another program's plan, whose links are taken unshrunk."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.plan is None):
            raise ValueError("give either file or plan.")
        return self
