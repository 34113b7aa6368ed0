"""What has changed since events last told of a program: new drafts, publications and scores, and new alerts."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import takewhile

from equichain.publishing.attention import Attention
from equichain.storage import log
from equichain.storage.history import History

AUTOMATIC_SIGNER = "equichain (automatic)"

Told = tuple[str, str, list[str]]
"""An event's kind, its text, and the forms or administrations that it concerns."""


@dataclass(frozen=True)
class News:
    """What the log says that runs have done. It is read from there, so a run that was killed loses none of it."""

    drafted: list[str] = field(default_factory=list)
    published: list[str] = field(default_factory=list)
    """The forms that were published automatically."""
    signed: list[str] = field(default_factory=list)
    """The forms that a person published."""
    released: dict[str, int] = field(default_factory=dict)
    """Each administration whose scores were released, and how many got a score."""

    @classmethod
    def since(cls, history: History, number: int) -> "News":
        news, entries = cls(), (entry for _, entry in log.entries(history.store, history.entry))
        for entry in reversed(list(takewhile(lambda entry: entry.number > number, entries))):
            said = entry.details
            if entry.action == "run":
                news.drafted.extend([form for form in said["drafted"] if form not in news.drafted])
            elif entry.action == "publish":
                (news.published if entry.by == AUTOMATIC_SIGNER else news.signed).extend(said["versions"])
            elif entry.action == "score" and said.get("released"):
                news.released[said["administration"]] = said["examinees"]
        return news

    def told(self) -> list[Told]:
        """At most one event of each kind, however many forms it concerns."""
        scored = ", ".join(f"{name} ({count:,})" for name, count in self.released.items())
        told = [
            ("drafted", f"Drafted {', '.join(self.drafted)}.", self.drafted),
            ("published", f"Published {', '.join(self.published)}.", self.published),
            ("released", f"Released the scores of {scored}.", list(self.released)),
        ]
        return [each for each in told if each[2]]


def alerts(attention: Attention, history: History, alerted: Collection[str] = ()) -> tuple[list[str], list[Told]]:
    """A key for each hold and overdue file that stands, and the events for those whose keys are not in `alerted`."""
    held = {_form_key(history, form): (form, text) for form, text in attention.held_forms.items()}
    held |= {f"administration {name}": (name, text) for name, text in attention.held_files.items()}
    held |= {f"scores {name} {text}": (name, text) for name, text in attention.held_scores.items()}
    held |= {f"unplaced {count}": ("", attention.held[-1]) for count in range(attention.unplaced)}
    overdue = {f"overdue {name}": (name, text) for name, text in attention.overdue.items()}
    told: list[Told] = []
    for kind, standing in (("held", held), ("overdue", overdue)):
        if new := list(dict.fromkeys(each for key, each in standing.items() if key not in alerted)):
            told.append((kind, " ".join(text for _, text in new), [name for name, _ in new if name]))
    return sorted(held | overdue), told


def alerts_before_upgrade(history: History) -> list[str]:
    """The keys of the holds that a run of Equichain 0.1.0 left. It sent their alerts, but kept no note of that."""
    if not (history.entry and history.entry.snapshot) or history.store.json(history.entry.snapshot)["format"] > 1:
        return []
    return sorted(_form_key(history, form) for form in history.holds)


def _form_key(history: History, form: str) -> str:
    """A hold on a later version of a form is another hold."""
    return f"form {form} after version {len(history.register.versions.get(form, ()))}"
