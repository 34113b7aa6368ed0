"""Sending a run's lineage, if the plan asks for that."""

import sys

from prefect import get_run_logger

from equichain.audit.feed import send_lineage
from equichain.publishing.program_state import Survey


def send_run_lineage(done: Survey) -> None:
    if warning := send_lineage(done.project, done.history.entry):
        get_run_logger().warning("%s", warning)
        print(warning, file=sys.stderr)
