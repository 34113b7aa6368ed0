"""Whether a form's reported scores stay on the scale, and its examinees have a cut."""

from collections.abc import Iterator

import numpy as np

from equichain.program.checks.findings import Finding
from equichain.program.checks.scope import without_cuts
from equichain.program.program import Program


def scale_findings(program: Program, form: str) -> Iterator[Finding]:
    if not (scale := program.plan.scale_of(form)) or not (reporting := program.reporting(form)):
        return
    reported = reporting.report(reporting.scale(np.maximum.accumulate(program.estimate(form).curve.table))[0])
    reported = reported[scale.overrides.bottom is not None : -1 if scale.overrides.top is not None else None]
    if len(off := reported[reporting.off_scale(reported)]):
        low, high = reporting.ends
        limit = f"{low:g} to {high:g}"
        message = (
            f"{len(off)} of its raw scores report off the scale: it reports {reported[0]:g} to {reported[-1]:g} "
            f"(limit: {limit}). Add min = {low:g} and max = {high:g} to [scale]."
        )
        yield Finding("off the scale", "warning", form, message, len(off), limit)
    for name in without_cuts(program.plan, form):
        limit = "a cut in force"
        message = (
            f"{name} is dated before every cut, so nobody in it passes or fails (limit: {limit}). "
            "Correct a date, or leave from out of the cut's first score."
        )
        yield Finding("no cut", "warning", name, message, None, limit)
