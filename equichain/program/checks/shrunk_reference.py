"""An unshrunk link that rests on a shrunk one. With one anchor their errors would cancel, and now they do not."""

from collections.abc import Iterator

from equichain.program.checks.findings import Finding
from equichain.program.program import Program
from equichain.schemas.links import Link
from equichain.schemas.plan import Plan


def shrunk_reference_findings(program: Program, link: Link) -> Iterator[Finding]:
    if link.shrink or not link.anchor or link.method == "identity" or not (run := _shrunk_behind(program.plan, link)):
        return
    limit, joint = "both shrunk or neither", _shrink_together(link, run)
    around = _large_reference(program, link, run[-1])
    message = (
        f"It shares anchor {link.anchor} with shrunk link {run[0].label}, so their errors no longer cancel "
        f"(limit: {limit}). {f'Give it reference = {around}. Or shrink' if around else 'Shrink'} them together: "
        f"{joint}. Later links through this anchor then need the same."
    )
    yield Finding("shrunk reference", "warning", link.label, message, None, limit)


def _shrunk_behind(plan: Plan, link: Link) -> list[Link]:
    """The unbroken run of shrunk links that share a sample and the anchor, nearest first."""
    run = [link]
    while behind := [
        each
        for each in plan.links_of[plan.reference_form(run[-1])]
        if each.shrink and each.anchor == link.anchor and not set(each.new).isdisjoint(run[-1].reference)
    ]:
        run.append(behind[0])
    return run[1:]


def _large_reference(program: Program, link: Link, first: Link) -> str | None:
    """The reference at which the run starts, as the plan would write it, if the link can do better to use that."""
    plan = program.plan
    taken = any(each.reference == first.reference for each in plan.links_of[plan.new_form(link)])
    if taken or program.fit(first.label).reference.n < plan.checks.linear_n:
        return None
    names = ", ".join(f'"{name}"' for name in first.reference)
    return names if len(first.reference) == 1 else f"[{names}]"


def _shrink_together(link: Link, run: list[Link]) -> str:
    """The edits that make all these links lines or arcs, shrunk in one way, so that they are estimated jointly."""
    kind = "bayes-synthetic" if all(each.shrink == "bayes-synthetic" for each in run) else "hierarchical"
    edits = []
    for each in (link, *run):
        if each.shrink == kind:
            continue
        curved = not (each.definition.straight or each.definition.line)
        options = ["synthetic_weight"] * (each.synthetic_weight is not None) + each.options_given * curved
        keys = [f'shrink = "{kind}"', *['method = "chained-linear"'] * curved]
        keys += [f"no {option}" for option in options]
        edits.append(f"give {each.label} {', '.join(keys)}")
    return "; ".join(edits)
