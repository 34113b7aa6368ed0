"""What does each stage's steps. The flow replaces these plain functions with Prefect tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from equichain.pipeline.administration_steps import RefusalStep, ScreeningStep
from equichain.pipeline.chain_steps import ChainStep, ShrinkStep
from equichain.pipeline.ingest import IngestStep
from equichain.pipeline.link_steps import CalibrationStep, LinkStep, MomentsStep
from equichain.pipeline.post_equating_step import PostEquatingStep
from equichain.pipeline.result_steps import ChecksStep, CutsStep, ErrorsStep
from equichain.pipeline.scoring_key import ScoringStep
from equichain.pipeline.tables import TablesStep
from equichain.storage import stored_steps as stored

if TYPE_CHECKING:
    from equichain.schemas.rules import Ingested


@dataclass(frozen=True)
class Tasks:
    tables: Callable[[TablesStep], stored.StoredTables] = TablesStep.run
    scoring: Callable[[ScoringStep], stored.StoredScoring] = ScoringStep.run
    ingest: Callable[[IngestStep], "Ingested"] = IngestStep.read
    validate: Callable[[IngestStep, "Ingested"], stored.StoredAdministration] = IngestStep.validate
    refusal: Callable[[RefusalStep], stored.StoredRefusal] = RefusalStep.run
    screening: Callable[[ScreeningStep], stored.StoredScreening] = ScreeningStep.run
    post_equating: Callable[[PostEquatingStep], stored.StoredPostEquating] = PostEquatingStep.run
    moments: Callable[[MomentsStep], stored.StoredMoments] = MomentsStep.run
    calibration: Callable[[CalibrationStep], stored.StoredCalibration] = CalibrationStep.run
    link: Callable[[LinkStep], stored.StoredLink] = LinkStep.run
    empirical_bayes: Callable[[ShrinkStep], stored.StoredShrinkage] = ShrinkStep.run
    chain: Callable[[ChainStep], stored.StoredChain] = ChainStep.run
    checks: Callable[[ChecksStep], stored.StoredChecks] = ChecksStep.run
    errors: Callable[[ErrorsStep], stored.StoredErrors] = ErrorsStep.run
    cuts: Callable[[CutsStep], stored.StoredCuts] = CutsStep.run
