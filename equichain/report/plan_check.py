"""Whether the store's results could be checked against the plan and files when a report was written."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from equichain.errors import DataError, EquichainError, StoreError
from equichain.publishing.program_state import ProgramState
from equichain.report import words
from equichain.storage.outcomes import read_outcome
from equichain.storage.store import Store

DEFAULT_PLAN = "equating.toml"
RUN_FAILED = "The last run failed."


@dataclass(frozen=True)
class PlanCheck:
    """Either the program's present `state`, or a `failure`: a sentence on why that is not known.

    `options` are the `--plan` and `--store` that a command needs, when it is typed in the plan's folder.
    """

    state: ProgramState | None = None
    failure: str | None = "The plan and files were not read."
    options: tuple[str, ...] = ()

    @property
    def behind(self) -> bool:
        """Whether the plan, files, decisions or software have changed since the last run."""
        return bool(self.state and not self.state.recorded)

    def command(self, name: str, subject: str | None = None, *options: str) -> str:
        return words.command(name, subject, *options, *self.options)


UNCHECKED = PlanCheck()


def check_plan(
    current_state: Callable[[], ProgramState] | None, options: tuple[str, ...], failure: str | None = None
) -> PlanCheck:
    """An error's own message stays out of the report, since it can quote a file's cells or a key."""
    if failure or not current_state:
        return PlanCheck(None, failure or UNCHECKED.failure, options)
    try:
        state = current_state()
    except StoreError:
        raise
    except EquichainError as error:
        what = "A data file was refused." if isinstance(error, DataError) else "The plan is missing, or has a fault."
        return PlanCheck(None, what, options)
    if not state.recorded and (outcome := read_outcome(state.store.files)) and outcome.failures:
        return PlanCheck(None, RUN_FAILED, options)
    return PlanCheck(state, None, options)


def location_options(plan_path: Path, store: Store) -> tuple[str, ...]:
    """Only those that differ from the defaults."""
    location = store.location if "://" in store.location else str(Path(store.location).resolve())
    own_store = location == str((plan_path.parent / "store").resolve())
    return (f"--plan={plan_path.name}",) * (plan_path.name != DEFAULT_PLAN) + (f"--store={location}",) * (not own_store)
