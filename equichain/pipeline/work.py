"""What a form's steps compute and store. The numerical code loads only when one is done."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from equichain.pipeline.digests import fingerprint
from equichain.pipeline.steps import Work, stored
from equichain.pipeline.stored_program import Workbench
from equichain.program.checks.findings import Finding
from equichain.schemas.cuts import check_cuts
from equichain.schemas.links import Link
from equichain.storage.codec import put_result, value_digest
from equichain.storage.parquet import get_table, put_table
from equichain.storage.records import StepRecord
from equichain.storage.references import Ref
from equichain.storage.versions import output


def link(bench: Workbench, given: Link, views: Mapping[str, str], basis: str) -> Work:
    fit = bench.program.fit(given.label)
    facts = {"digest": value_digest(fit), "columns": given.columns(), "views": views, "basis": basis}
    return stored("fit", put_result(bench.store, fit)), facts


def chain(bench: Workbench, form: str, ingredients: object) -> Work:
    estimate = bench.program.estimate(form)
    trace = fingerprint([ingredients, value_digest(estimate)])
    return stored("estimate", put_result(bench.store, estimate)), {"trace": trace}


def errors(bench: Workbench, form: str) -> Work:
    from equichain.program.comparison import compare

    program, store = bench.program, bench.store
    # The conversion comes last, since it frees the reference forms' errors.
    results = {
        "drift": program.drift(form),
        "comparison": compare(program, form) if bench.plan.links_of[form] else None,
        "reporting": program.reporting,
    }
    conversion = program.conversion(form)
    outputs = {"table": put_table(store, conversion.columns)}
    for name, result in (results | {"shares": conversion.shares}).items():
        outputs |= {} if result is None else stored(name, put_result(store, result))
    numbers = {name: column for name, column in conversion.columns.items() if name != "flag"}
    return outputs, {"digest": value_digest([numbers, list(conversion.columns["flag"]), program.reporting])}


def checks(bench: Workbench, form: str, outgrown: Sequence[str]) -> Work:
    from equichain.program.checks.form_checks import form_checks

    result = form_checks(bench.program, form, bench.data)
    result = replace(result, findings=(*map(_outgrown, outgrown), *result.findings))
    outputs = stored("checks", put_result(bench.store, result))
    outputs |= stored("findings", put_result(bench.store, result.findings))
    return outputs, {"holds": [finding.message for finding in result.findings if finding.level == "hold"]}


def cuts(bench: Workbench, form: str, errors_step: Ref | None, in_force: Mapping[str, Mapping[str, float]]) -> Work:
    """Decisions by the stored table and its own scale, which for a published form need not be the plan's."""
    from equichain.equating.chain.conversions import Conversion, decide

    assert errors_step
    store = bench.store
    outputs = store.get(errors_step, StepRecord).outputs
    decisions = []
    if "reporting" in outputs:
        conversion = Conversion(form, get_table(store, outputs["table"]), ())
        reporting = output(store, errors_step, "reporting")
        for name, scores in in_force.items():
            # A kept table goes by the cuts of its stored plan, which nobody can correct.
            planned = bench.plan.scale.cuts_on(bench.plan.administrations[name].date) if bench.plan.scale else {}
            check_cuts(dict(sorted(scores.items() & planned.items())), form, conversion.columns["reported"])
        decisions = [
            decide(conversion, reporting, name, bench.data[name].sample.frequencies(), *cut)
            for name, scores in in_force.items()
            for cut in scores.items()
        ]
    return stored("decisions", put_result(store, decisions)), {}


def _outgrown(name: str) -> Finding:
    message = (
        f"The stored data of {name} were kept, but lack a column that a later link needs, so this form was linked "
        "to the changed file. Check that the file is sound before you override this."
    )
    return Finding("kept data", "hold", name, message, None, "the kept data have every column")
