"""What a run shows in Prefect's UI. It is all aggregate: no examinee's id, score or response."""

import base64
import datetime
import hashlib
import math
import re
from collections.abc import Sequence

from prefect.artifacts import create_markdown_artifact

from equichain import report
from equichain.publishing.attention import Attention
from equichain.publishing.program_state import ProgramState
from equichain.report.form_views import latest_decisions
from equichain.storage.versions import Version
from equichain.tasks.markdown import escaped, mermaid_label, table

TABLES_SHOWN = 3
FORMS_SHOWN = 40
COLUMNS = ("raw", "equated", "se", "lower", "upper", "scaled", "reported", "flag")
COLOURS = {"published": "#bbf7d0", "draft": "#dbeafe", "held": "#fde68a", "waiting": "#e5e7eb"}


def show_run(state: ProgramState, attention: Attention, changed: Sequence[str]) -> None:
    """The summary, findings and chain, and the tables of the latest forms that changed, or else of the very latest."""
    plan = state.plan
    by_date = sorted(plan.order, key=lambda form: max(map(plan.date, plan.links_of[form]), default=datetime.date.min))
    recent = [form for form in by_date if form in attention.holds or form in by_date[-FORMS_SHOWN:]]
    converted = [form for form in by_date if form in state.records and form != plan.base_of(form)]
    for form in [form for form in converted if form in changed][-TABLES_SHOWN:] or converted[-1:]:
        if version := state.history.current(form):
            _show(state, f"conversion {form}", f"form {form}", conversion(version, attention.states[form]))
            _show(state, f"plot {form}", f"form {form}, plotted", plot(version))
    _show(state, "chain", "the chain", chain(state, attention, recent))
    _show(state, "findings", "findings", findings(state, attention, recent))
    _show(state, "summary", "summary", summary(state, attention, recent))


def summary(state: ProgramState, attention: Attention, forms: Sequence[str]) -> str:
    plan, rows = state.plan, []
    for form in reversed(forms):
        version = state.history.current(form) if form in state.records else None
        latest = latest_decisions(version.decisions if version else ())
        cuts = [f"{each.cut}: raw {_number(each.raw_cut)}, se {_number(each.se)}" for each in latest]
        methods = " + ".join(link.method for link in plan.links_of[form]) or plan.without_link(form)
        rows.append([form, attention.states[form], methods, "; ".join(cuts), ", ".join(state.waiting.get(form, ()))])
    forms_table = table(["Form", "State", "Method", "Cuts", "Waiting for"], rows)
    return f"**{attention.name}.** {escaped(attention.message)}\n\n{escaped(plan.title)}.\n\n{forms_table}"


def findings(state: ProgramState, attention: Attention, forms: Sequence[str]) -> str:
    """Every hold and overdue file, and the drafts' warnings. Those of a published form were seen when it was signed."""
    rows = [[form, "hold", reason] for form, reasons in attention.holds.items() for reason in reasons]
    rows += [
        [state.plan.administrations[name].form, "hold", f"Administration {name} is held. {reason}"]
        for name, reasons in attention.held_administrations.items()
        for reason in reasons
    ]
    rows += [[state.plan.administrations[name].form, "overdue", text] for name, text in attention.overdue.items()]
    rows += [[state.plan.administrations[name].form, "hold", text] for name, text in attention.held_scores.items()]
    rows += [[form, "not published", why] for form, why in attention.not_published.items()]
    rows += [[form, "warning", each.message] for form in reversed(forms) for each in state.warnings(form)]
    return table(["Form", "Level", "Finding"], rows) if rows else "No hold, warning or overdue file."


def chain(state: ProgramState, attention: Attention, forms: Sequence[str]) -> str:
    plan = state.plan
    links = [link for form in forms for link in plan.links_of[form]]
    nodes = {
        form: f"f{number}" for number, form in enumerate(dict.fromkeys([*forms, *map(plan.reference_form, links)]))
    }
    lines = [
        f"classDef {form_state} fill:{colour},color:#111827,stroke:#6b7280" for form_state, colour in COLOURS.items()
    ]
    for form, node in nodes.items():
        form_state = attention.states[form]
        lines.append(f"{node}[{mermaid_label(f'{form} · {form_state}')}]:::{form_state}")
    for link in links:
        label = mermaid_label(" · ".join((link.method, *link.anchors)))
        lines.append(f"{nodes[plan.new_form(link)]} -->|{label}| {nodes[plan.reference_form(link)]}")
    return "\n".join(
        ["Each arrow points from a form to its reference form.\n\n```mermaid\nflowchart TB", *lines, "```"]
    )


def conversion(version: Version, form_state: str) -> str:
    columns = {name: version.table[name] for name in COLUMNS if name in version.table}
    label = f"Published, version {version.number}" if version.number else "Draft, not signed off"
    rows = ([_number(cell) for cell in row] for row in zip(*columns.values(), strict=True))
    held = " The form is held." if form_state == "held" else ""
    return f"**{label}.**{held} `equichain table` has full precision.\n\n{table(list(columns), rows)}"


def plot(version: Version) -> str:
    picture = base64.b64encode(report.main_plot_svg(version).encode()).decode()
    return f"![The conversion, with its 95% interval](data:image/svg+xml;base64,{picture})"


def _show(state: ProgramState, subject: str, title: str, markdown: str) -> None:
    """A key gathers an artifact's versions. It may hold only a to z, digits and dashes, so a digest keeps it unique."""
    name = state.plan.name
    digest = hashlib.sha256(ascii([name, str(state.project.folder.resolve()), subject]).encode()).hexdigest()[:6]
    key = "-".join(re.findall("[a-z0-9]+", f"{name[:40]} {subject[:40]} {digest}".lower()))
    heading = escaped(f"{name}: {title}")
    create_markdown_artifact(f"# {heading}\n\n{markdown}", key=key, description=heading)


def _number(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:z.3f}".removesuffix(".000")
    return "none" if cell is None else str(cell)
