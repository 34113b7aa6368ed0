"""A Prefect task for each stage of a run. `flows/order.py` calls them, for the steps that cannot be reused."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from prefect import State, Task, task
from prefect.states import Completed

from equichain.pipeline.administration_steps import RefusalStep, ScreeningStep
from equichain.pipeline.chain_steps import ChainStep, ShrinkStep
from equichain.pipeline.ingest import IngestStep
from equichain.pipeline.link_steps import CalibrationStep, LinkStep, MomentsStep
from equichain.pipeline.post_equating_step import PostEquatingStep
from equichain.pipeline.result_steps import ChecksStep, CutsStep, ErrorsStep
from equichain.pipeline.scoring_key import ScoringStep
from equichain.pipeline.stage_functions import Tasks
from equichain.pipeline.steps import Step
from equichain.pipeline.tables import TablesStep
from equichain.schemas.rules import Ingested
from equichain.storage import stored_steps as stored
from equichain.tasks.private import call, private_task

progress = logging.getLogger("equichain.progress")
"""Gets each task's name and subject as it starts, at level INFO."""


@private_task
def tables(step: TablesStep) -> stored.StoredTables:
    """Read the plan's given conversions, scale file and collateral equatings."""
    return step.run()


@private_task
def scoring(step: ScoringStep) -> stored.StoredScoring:
    """Store a form's key, for publishing to freeze."""
    return step.run()


@private_task
def ingest(step: IngestStep) -> Ingested:
    """Read an administration's files, and score its items."""
    return step.read()


@private_task
def validate(step: IngestStep, ingested: Ingested) -> stored.StoredAdministration:
    """Validate an administration with Great Expectations, and store it as Parquet."""
    return step.validate(ingested)


@private_task
def refusal(step: RefusalStep) -> stored.StoredRefusal:
    """Note that an arrived file was refused, so that the other administrations go on."""
    return step.run()


@private_task
def screening(step: ScreeningStep) -> stored.StoredScreening:
    """Check an administration against its key and its form's history. A finding may hold it."""
    return step.run()


@private_task
def post_equating(step: PostEquatingStep) -> stored.StoredPostEquating:
    """Check a pre-equated form's items against the bank, and post-equate it. A finding may hold the administration."""
    return step.run()


@private_task
def moments(step: MomentsStep) -> stored.StoredMoments:
    """Compute an administration's means, variances and covariances, and their sampling covariance."""
    return step.run()


@private_task
def calibration(step: CalibrationStep) -> stored.StoredCalibration:
    """Estimate a group's item parameters by marginal maximum likelihood, for its IRT links."""
    return step.run()


@private_task
def link(step: LinkStep) -> stored.StoredLink:
    """Equate a new form to a reference form, without shrinkage."""
    return step.run()


@private_task
def empirical_bayes(step: ShrinkStep) -> stored.StoredShrinkage:
    """Shrink a small sample's link toward earlier links, or toward the identity."""
    return step.run()


@private_task
def chain(step: ChainStep) -> stored.StoredChain:
    """Follow a form's links to the base form."""
    return step.run()


@private_task
def checks(step: ChecksStep) -> stored.StoredChecks:
    """Check a form's data and links. A finding may hold the form."""
    return step.run()


@private_task
def errors(step: ErrorsStep) -> stored.StoredErrors:
    """Sum the standard errors along a form's chain, and make its table."""
    return step.run()


@private_task
def cuts(step: CutsStep) -> stored.StoredCuts:
    """Find a form's raw cuts, and the pass rates of its administrations."""
    return step.run()


def prefect_tasks(program: str) -> Tasks:
    """The tasks, with runs named like `Nursing: link 2026-04 -> 2025-10`, each after those that made its inputs.

    Each field of `Tasks` gets the task of its name in this file.
    """

    def for_steps(task: Task[..., Any]) -> Callable[..., Any]:
        def run(step: Step[Any], *read: Ingested) -> Any:
            progress.info("%s %s", task.name, step.subject)
            title = f"{program}: {task.name} {step.subject}"
            return call(task, title, step, *read, after=[*step.inputs().values(), *read])

        return run

    return Tasks(**{field.name: for_steps(globals()[field.name]) for field in fields(Tasks)})


def show_reuse(program: str, reused: Mapping[str, Sequence[str]]) -> None:
    """One Cached task for each stage, however many of its steps were reused."""
    for stage, subjects in reused.items():
        subject = subjects[0] if len(subjects) == 1 else f"{len(subjects)} unchanged"
        for name in (stage, "validate") if stage == "ingest" else (stage,):
            call(_cached.with_options(name=name), f"{program}: {name} {subject}", subjects)


@task(persist_result=False)
def _cached(subjects: Sequence[str]) -> State[Any]:
    return Completed(name="Cached", message=f"Reused from the store: {', '.join(subjects)}"[:2000])
