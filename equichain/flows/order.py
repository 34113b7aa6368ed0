"""The order of a run's work, from files to drafts. The Prefect flow, `status` and `publish` all make this one pass.

`steps.reuse_or(task, step)` gives a step's stored result, and calls the task only if the step must be done.
docs/walk-through.md follows the pass with a diagram. Importing this loads nothing of Prefect.
"""

from equichain.errors import DataError, PlanError
from equichain.pipeline.administration_steps import RefusalStep, ScreeningStep
from equichain.pipeline.chain_steps import ChainStep, ShrinkStep, sample_digests
from equichain.pipeline.ingest import IngestStep
from equichain.pipeline.link_steps import CalibrationStep, LinkStep, MomentsStep
from equichain.pipeline.post_equating_step import PostEquatingStep
from equichain.pipeline.project import Project
from equichain.pipeline.resolved_inputs import ResolvedInputs
from equichain.pipeline.result_steps import ChecksStep, CutsStep, ErrorsStep
from equichain.pipeline.scoring_key import ScoringStep
from equichain.pipeline.stage_functions import Tasks
from equichain.pipeline.steps import StepCache
from equichain.pipeline.tables import TablesStep, check_tables, table_files
from equichain.program.needs import latest_forms, own_links
from equichain.publishing.deleted_files import checked_collateral, stand_in
from equichain.publishing.drafts import Conversions
from equichain.publishing.held_administrations import HeldAdministrations
from equichain.publishing.ownership import require_own_store
from equichain.publishing.program_state import ProgramState
from equichain.publishing.publication_status import PublicationStatus
from equichain.publishing.publications import Publications
from equichain.publishing.published_tables import published_tables
from equichain.readers.source_files import form_items
from equichain.schemas.calibrations import calibration_specs
from equichain.storage.history import History
from equichain.storage.stored_steps import StoredAdministration, StoredScoring

PLAIN_FUNCTIONS = Tasks()


def current_state(project: Project) -> ProgramState:
    """The program as its plan and files now have it, and what a run would do. It does no step and writes nothing."""
    return _make_pass(project, PLAIN_FUNCTIONS, dry_run=True)


def run_steps(project: Project, tasks: Tasks = PLAIN_FUNCTIONS) -> ProgramState:
    """Do every step that cannot be reused, and record the drafts. If someone publishes meanwhile, start again."""
    while not (state := _make_pass(project, tasks, dry_run=False)).record():
        pass
    return state


def _make_pass(project: Project, tasks: Tasks, dry_run: bool) -> ProgramState:
    """Every stage, in order. In a `dry_run` no task is called, and a step that must be done gives a pending result."""
    store, publications = project.store, Publications(History(project.store))
    require_own_store(project, publications.history)
    if not dry_run and any(form.rekey for form in project.plan.forms.values()):
        store.add_salt()
    steps = StepCache(store, publications.last_run.steps if publications.last_run else {}, dry_run)

    # Read and validate every file, before anything is computed.
    tables = steps.reuse_or(tasks.tables, TablesStep(store, "of the plan", project)) if table_files(project) else None
    check_tables(project, tables)
    tables = checked_collateral(publications, tables, dry_run)
    data, files_missing, refused = _ingest_and_validate(project, publications, steps, tasks)
    scoring = _scoring(project, publications, data, steps, tasks)

    # Check every administration. Links that arrived by themselves then pool those that are not held.
    held = HeldAdministrations(project.plan, publications, refused)
    as_read = ResolvedInputs(project.plan, data, tables, scoring)
    for name in (name for name in project.plan.timeline if name in data):
        earlier = {other: data[other] for other in held.earlier(name)}
        screening = steps.reuse_or(tasks.screening, ScreeningStep(store, name, project.plan, data[name], earlier))
        against_bank = None
        if project.plan.forms[project.plan.administrations[name].form].pre_equated:
            post_equating = PostEquatingStep(store, name, as_read, published_tables(publications, as_read, name))
            against_bank = steps.reuse_or(tasks.post_equating, post_equating)
        held.note(name, data[name], screening, against_bank)
    pooled = held.pooled(project.plan, data)

    # A published form whose data and settings are unchanged is used as it was signed. Every other form is drafted.
    status = PublicationStatus(publications, ResolvedInputs(pooled, data, tables, scoring))
    resolved, conversions = status.in_use, Conversions(status)
    plan, stored, samples = resolved.plan, conversions.stored, sample_digests(resolved)

    moments = {
        name: steps.reuse_or(tasks.moments, MomentsStep(store, name, each, plan.links_using[name]))
        for name, each in resolved.data.items()
    }
    latest = latest_forms(plan, conversions.waiting)
    for form in conversions.to_draft:  # Each comes after the forms that it rests on.
        for link in (link for link in own_links(plan, form) if link.label not in stored.links):
            for spec in (spec for spec in calibration_specs(plan, link) if spec.label not in stored.calibrations):
                calibration = CalibrationStep(store, spec.label, spec, resolved.data)
                stored.calibrations[spec.label] = steps.reuse_or(tasks.calibration, calibration)
            fit = LinkStep(store, link.label, resolved, moments, stored.calibrations)
            stored.links[link.label] = steps.reuse_or(tasks.link, fit)
        for label in (link.label for link in plan.links_of[form] if link.shrink):
            shrink = ShrinkStep(store, label, resolved, stored, samples[form])
            stored.shrunk[label] = steps.reuse_or(tasks.empirical_bayes, shrink)
        stored.chains[form] = steps.reuse_or(tasks.chain, ChainStep(store, form, resolved, stored, samples[form]))
        unsound = status.lacking_columns, list(held.reasons)
        checks = steps.reuse_or(tasks.checks, ChecksStep(store, form, resolved, stored, *unsound))
        errors = ErrorsStep(store, form, resolved, stored, with_comparison=True)
        if form not in latest and not steps.find(errors):  # An earlier form keeps a comparison that it has.
            errors = ErrorsStep(store, form, resolved, stored, with_comparison=False)
        conversions.add_draft(form, checks, steps.reuse_or(tasks.errors, errors))

    stored.free_program()

    # A published table gets new pass rates when it is given again, or when a cut changes.
    for form in conversions.errors:
        step = CutsStep(store, form, resolved, conversions.tables_for_cuts(form), status.scale_for_cuts(form))
        if any(step.cuts.values()):
            steps.reuse_or(tasks.cuts, step)
    return ProgramState(project, steps, status, conversions, files_missing, held)


def _ingest_and_validate(
    project: Project, publications: Publications, steps: StepCache, tasks: Tasks
) -> tuple[dict[str, StoredAdministration], list[str], list[str]]:
    """Each administration's data, those whose stored data stand in for files that have gone, and those refused.

    A bad file stops the run, with the faults of all files, unless it arrived by itself and nothing rests on it.
    """
    data, files_missing, refused, faults = {}, [], [], []
    for name, administration in project.plan.administrations.items():
        step = IngestStep(project.store, name, project)
        refusal = RefusalStep(project.store, name, step)
        dispensable = name in project.plan.arrived.administrations and not publications.forms_using[name]
        try:
            if stored := stand_in(project, publications, step.spec):
                data[name] = stored
                files_missing.append(name)
            elif dispensable and steps.find(refusal):
                steps.reuse_or(tasks.refusal, refusal)
                refused.append(name)
            elif administration.file and (project.folder / administration.file).exists():
                data[name] = steps.reuse_or(lambda step: tasks.validate(step, tasks.ingest(step)), step)
        except (DataError, PlanError) as error:
            if dispensable:
                steps.reuse_or(tasks.refusal, refusal)
                refused.append(name)
            elif isinstance(error, PlanError):
                raise
            else:
                faults.append(str(error))
    if faults:
        raise DataError("\n".join(dict.fromkeys(faults)))
    return data, files_missing, refused


def _scoring(
    project: Project, publications: Publications, data: dict[str, StoredAdministration], steps: StepCache, tasks: Tasks
) -> dict[str, StoredScoring]:
    """The key of each form that has items and is not still to be given. A published key stands in for a lost file."""
    plan, scoring = project.plan, {}
    for form, given in plan.forms.items():
        still_to_come = (plan.links_of[form] or given.waits_for) and data.keys().isdisjoint(
            plan.administrations_of[form]
        )
        if given.items is not None and not still_to_come and (items := form_items(plan, form, plan.data)):
            step = ScoringStep(project.store, form, project.folder, items)
            if all(step.sources.values()):
                scoring[form] = steps.reuse_or(tasks.scoring, step)
            elif form in publications.records and (published := publications.history.published(form).scoring):
                scoring[form] = published
    return scoring
