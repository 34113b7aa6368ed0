"""What `items`, `dif`, `reliability` and `workbook` work on. They store nothing."""

from collections.abc import Callable, Sequence
from pathlib import Path

from equichain.cli.options import ProgramPaths
from equichain.cli.out_files import protect_inputs, table_format
from equichain.cli.output import note, table_bytes, write_result
from equichain.equating.chain.reporting import Decision
from equichain.errors import DataError, EquichainError, PlanError, suggest
from equichain.flows.order import current_state
from equichain.pipeline.project import Project
from equichain.program.technical_tables import Table, TechnicalTables
from equichain.publishing.deleted_files import missing_files
from equichain.publishing.ownership import require_own_store
from equichain.readers.administration import item_descriptions, read_sample
from equichain.readers.source_files import source_files, source_spec
from equichain.schemas.analysed_examinees import ItemDescription
from equichain.storage.csv_text import Columns
from equichain.storage.history import History
from equichain.storage.stored_steps import StoredAdministration, StoredScoring


class TechnicalReport:
    """One administration's tables, from its file or, if that has gone, from the store. `notes` qualify them."""

    def __init__(self, project: Project, name: str) -> None:
        self.project, self.name, self.history, self.notes = project, name, History(project.store), list[str]()
        require_own_store(project, self.history)
        self._last_run = self.history.snapshot if self.history.entry and self.history.entry.snapshot else None
        stored = self._last_run.files if self._last_run else {}
        if name not in project.plan.administrations and name not in stored:
            raise PlanError(f"There is no administration '{name}'. {suggest(name, project.plan.administrations)}")
        listed = project.plan.administrations.get(name)
        missing = missing_files(project, name) if listed and listed.file else ["Its file"]
        if listed and not missing:
            spec, self.form = source_spec(project.plan, name), listed.form
            _, read = read_sample(spec, source_files(spec, project.folder, {}))
            self.tables = TechnicalTables(name, read.examinees, read.summary, item_descriptions(read))
        elif name in stored:
            data = StoredAdministration(project.store, stored[name])
            self.form, examinees = data.form[0], data.examinees
            self.tables = TechnicalTables(
                name, examinees, data.summary, self._stored_items(list(examinees.item_scores))
            )
            self._note(
                f"{missing[0]} is missing, so this comes from the scores that the last run stored. Answers are never "
                "stored, so there are no statistics of options."
            )
        else:
            raise DataError(f"{name}: has no data. {missing[0]} is missing, and the store has no scores from it.")
        if self._last_run and (reasons := self._last_run.held.get(name)):
            self._note(f"The last run held {name}. {' '.join(reasons)}")

    def reliability(self, given: float | None) -> Table:
        self.tables.reliability((), given)  # Refuse a lacking reliability before the cuts are looked for.
        return self.tables.reliability(self._decisions(), given)

    def sheets(self, given: float | None) -> dict[str, Table]:
        """Each table that the data allow, and the notes, which say why any other is lacking."""
        sheets, lacking = {}, []
        makers: dict[str, Callable[[], Table]] = {
            "Items": self.tables.items,
            "DIF": self.tables.dif,
            "Reliability": lambda: self.reliability(given),
        }
        for title, make in makers.items():
            try:
                sheets[title] = make()
            except EquichainError as error:
                if title == "Reliability" and (given is not None or not sheets):
                    raise
                lacking.append(f"There is no sheet {title}. {error}")
        for text in lacking:
            self._note(text)
        about = f"{self.project.plan.name}: administration {self.name} of form {self.form}, after its exclusions."
        secret = ["The sheet Items shows the keys. Keep this workbook as secure as the test."] * ("Items" in sheets)
        return sheets | {"Notes": {"note": [about, *secret, *self.notes]}}

    def _note(self, text: str) -> None:
        self.notes.append(text)
        note(text)

    def _stored_items(self, names: Sequence[str]) -> list[ItemDescription]:
        """The items with the key by which the last run scored them. An external anchor's may be in no form's list."""
        ref = self.history.snapshot.steps.get("scoring", {}).get(self.form)
        scoring = StoredScoring(self.project.store, ref) if ref else None
        if not scoring and self.form in self.history.publications:
            scoring = self.history.published(self.form).scoring
        key = scoring.table("key") if scoring else {}
        rows = zip(*(key[column].tolist() for column in ("item", "min", "max", "key") if key), strict=True)
        listed = {name: ItemDescription(name, low, high, answer.upper()) for name, low, high, answer in rows}
        return [listed.get(name, ItemDescription(name, 0.0, float("nan"), "")) for name in names]

    def _decisions(self) -> Sequence[Decision]:
        """The form's decisions, by its published table if it has one."""
        if not self.project.plan.scale_of(self.form):
            return ()
        try:
            return self._published_decisions() if self.form in self.history.publications else self._draft_decisions()
        except EquichainError as error:
            self._note(f"There is no raw cut, so nothing is given at a cut. {error}")
            return ()

    def _published_decisions(self) -> Sequence[Decision]:
        version, state = self.history.current(self.form), current_state(self.project)
        assert version
        if self.form in state.changed:
            self._note(
                f"Form {self.form} has changed since it was published. The scores here follow the plan as it is now."
            )
        elif any(step.stage == "cuts" and step.subject == self.form for step in state.steps):
            self._note("The cuts are those of the last run. `equichain run` brings them up to date.")
        if any(each.administration == self.name for each in version.decisions):
            self._note(f"The raw cuts are those of form {self.form}'s published table, version {version.number}.")
        else:
            self._note(f"No run has applied a cut to {self.name} by form {self.form}'s published table.")
        return version.decisions

    def _draft_decisions(self) -> Sequence[Decision]:
        from equichain.api.results import Results
        from equichain.program.loading import load_samples
        from equichain.program.needs import require_arrived
        from equichain.program.program import Program
        from equichain.program.table_loading import load_tables

        state, folder = current_state(self.project), self.project.folder
        if not state.steps and (draft := state.draft(self.form)):
            self._note(f"Form {self.form} is not published. The raw cuts are those of its draft.")
            return draft.decisions
        if not state.steps:
            require_arrived(state.plan, self.form, state.waiting)
        loaded = load_samples(self.project.plan, folder)
        program = Program(loaded.plan, loaded.samples, load_tables(loaded.plan, folder, loaded.own_tables))
        decisions = Results(program, loaded.screenings).of(self.form).decisions
        self._note(f"Form {self.form} has no current draft. The raw cuts come from the plan and its files as they are.")
        return decisions


def write_table(
    title: str,
    table_of: Callable[[TechnicalReport], Columns],
    administration: str,
    paths: ProgramPaths,
    output_format: str | None,
    out: Path | None,
) -> None:
    """Print one of an administration's tables, or write it to `out`. `title` names a workbook's sheet."""
    protect_inputs(out, *paths)
    output_format = table_format(output_format, out)
    table = table_of(TechnicalReport(paths.open_project(), administration))
    write_result(table_bytes(table, output_format, title), out)
