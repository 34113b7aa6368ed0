"""What the flow `equate` gives to whoever calls it. Importing this loads nothing of Prefect."""

from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class RunResult:
    """What a run did, and what needs a person. It holds no examinee's data and no key.

    `drafted`, `published` and `released` include the work of any stopped run that this one finished.
    """

    program: str
    state: str
    """Completed, Waiting, Held, Overdue or AwaitingFile."""
    message: str
    forms: dict[str, str] = field(default_factory=dict)
    """Each form's state, as `equichain status` has it."""
    drafted: list[str] = field(default_factory=list)
    published: list[str] = field(default_factory=list)
    released: dict[str, int] = field(default_factory=dict)
    """Each administration whose scores were released, and how many got a score."""
    held: dict[str, list[str]] = field(default_factory=dict)
    """Each held form, and why."""
    held_administrations: dict[str, list[str]] = field(default_factory=dict)
    not_published: dict[str, str] = field(default_factory=dict)
    """Each draft that `publish = "clean"` leaves to a person, and why."""
    not_released: dict[str, str] = field(default_factory=dict)
    """Each administration whose scores need a person, and why."""
    overdue: list[str] = field(default_factory=list)
