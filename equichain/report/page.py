"""The report as one HTML page. Tables and signatures are read from the store each time; only figures are cached."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from equichain.equating.chain.caveats import caveat, measured_in_words
from equichain.errors import PlanError
from equichain.pipeline.digests import installed, source_digest
from equichain.program.method_cuts import method_cuts, passing
from equichain.report import words
from equichain.report.charts import Chart
from equichain.report.consequences import change_in_words
from equichain.report.conversion_table import csv_address, shown_table
from equichain.report.figure_cache import cached, drawn_from
from equichain.report.form_charts import form_charts, headline_chart
from equichain.report.form_views import stored_program
from equichain.report.link_charts import link_charts
from equichain.report.notices import Notice, form_notices, held_administrations, program_notices, verdict
from equichain.report.plan_check import UNCHECKED, PlanCheck
from equichain.report.plan_graph import lane_count
from equichain.report.program_charts import graph_rows, program_charts
from equichain.report.sections import Section, forms_to_draw, sections
from equichain.report.stamp import stamp
from equichain.report.trends import trends
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.references import sha256
from equichain.storage.store import Store
from equichain.storage.stored_steps import StoredPostEquating


@dataclass(frozen=True)
class Summary:
    """A first screen: of the program or, in a report on chosen forms, of one of them."""

    anchor: str
    section: Section
    notices: list[Notice]
    verdict: str
    figure: Markup | None


def report_html(
    history: History, check: PlanCheck = UNCHECKED, forms: Collection[str] = (), all_figures: bool = False
) -> str:
    """`check` tells what the plan and files now say. With `forms`, the report is about those alone.

    A long program's earlier forms have no figures unless they need a decision, or `all_figures` is set.
    """
    program, store = stored_program(history), history.store
    assert history.head
    _require(history, forms)
    shown = [each for each in sections(history, program, check) if not forms or each.form in forms]
    current = {each.form: each for each in shown if not each.replacement}
    if forms:
        summaries = [_form_summary(history, check, [each for each in shown if each.form == form]) for form in current]
        summaries[0] = replace(summaries[0], anchor="summary")
    else:
        notices = program_notices(history, check, shown, trends(program))
        summaries = [_summary("summary", current[program.newest.name], check, notices, alone=False)]
    rows, charts = graph_rows(program), {} if forms else program_charts(program)
    drawn = set(current) if forms or all_figures else forms_to_draw(shown)
    template = _templates().get_template("report.html")
    return template.render(
        stamp=str(stamp(history, check, whole=not forms)),
        check=check,
        held_administrations=held_administrations(history, check),
        now=log.now(),
        entry=history.entry,
        head=history.head.digest,
        equichain=installed("equichain"),
        plan=program.plan,
        program=program,
        summaries=summaries,
        chosen=bool(forms),
        figures=[_program_figure(store, name, chart) for name, chart in charts.items()],
        rows=rows,
        lanes=lane_count(rows),
        current=current,
        anchors={form: each.anchor for form, each in current.items()},
        replacements={each.form: each.anchor for each in shown if each.replacement},
        sections=shown,
        drawn=drawn,
        evidence=partial(_evidence, drawn),
        other_methods=partial(_other_methods, history, check),
        bank_curves=_bank_curves,
        bank_displacement=_bank_displacement,
        has_workbook=lambda name: check.state and not check.behind and name in history.snapshot.files,
    )


def _form_summary(history: History, check: PlanCheck, own: list[Section]) -> Summary:
    notices = form_notices(history, check, own, only=own[0].form)
    return _summary(f"{own[0].anchor}-summary", own[0], check, notices, alone=True)


def _summary(anchor: str, section: Section, check: PlanCheck, notices: list[Notice], alone: bool) -> Summary:
    chart, slot = headline_chart(section.view), f"headline of {section.form}" if alone else "headline"
    figure = _program_figure(section.version.store, slot, chart) if chart else None
    return Summary(anchor, section, notices, verdict(check, notices, alone), figure)


def _require(history: History, forms: Collection[str]) -> None:
    for form in forms:
        history.require_form(form)
        if not history.current(form):
            raise PlanError(f"Form {form} is waiting for {', '.join(history.snapshot.waiting[form])}. Leave it out.")


def _program_figure(store: Store, name: str, chart: Chart) -> Markup:
    described = json.dumps(asdict(chart), default=lambda values: values.tolist())
    macros: Any = _templates().get_template("figures.html").module
    return Markup(cached(store, name, described, lambda: str(macros.figure(chart, name))))


def _slot(section: Section) -> str:
    return f"{'replacement' if section.replacement else 'form'} {section.form}"


def _other_methods(history: History, check: PlanCheck, section: Section) -> Markup:
    """The raw cuts and pass rates by other methods. They are cached apart, so a window redraws no figure."""
    view, version = section.view, section.version
    if not (version.record.links and view.focal_scores):
        return Markup()
    if "comparison" not in version.errors.record.outputs:
        command = check.command("compare", section.form)
        return Markup('<p class="caveat"><code>{}</code> sets other methods beside this one.</p>').format(command)
    # A form that is kept on an earlier reported scale goes by the plan that it was signed with.
    kept = history.register.kept.get(section.form, {})
    as_run = version.ref == history.snapshot.forms.get(section.form) and "scale" not in kept
    plan = (history.inputs if as_run else version.inputs).plan

    def draw() -> str:
        comparison = view.result.comparison
        assert comparison
        cuts = method_cuts(plan, view.result, comparison, view.frequencies)
        return _templates().get_template("methods.html").render(view=view, comparison=comparison, cuts=cuts)

    steps = [ref and ref.digest for ref in (version.record.steps["errors"], version.cuts)]
    rows = [focal.row for focal in view.focal_scores]
    return Markup(cached(version.store, f"methods of {_slot(section)}", [steps, rows, source_digest()], draw))


def _evidence(drawn: Collection[str], section: Section) -> Markup:
    view, version, slot = section.view, section.version, _slot(section)
    focal_scores = [[focal.cut, focal.row] for focal in view.focal_scores]
    ingredients = [drawn_from(version), view.base, view.half_point, focal_scores]
    if section.form in drawn:
        links = cached(version.store, slot, ingredients, partial(_draw_evidence, section, slot, True))
    else:
        # A copy of the version reads the fits and checks, so that those of many forms do not stay in memory.
        copy = replace(section, version=replace(version))
        draw = partial(_draw_evidence, copy, slot, False)
        links = cached(version.store, f"links of {slot}", ingredients, draw)
    return Markup(links + _technical(section, slot))


def _bank_curves(section: Section) -> Markup:
    """They are cached apart, since an administration moves only the cut."""
    version, slot = section.version, f"bank of {_slot(section)}"
    if not (tables := version.inputs.tables):
        return Markup()

    def draw() -> str:
        from equichain.report.bank_charts import bank_curves

        return _figures(bank_curves(section.view, version.inputs.plan, tables.tables), slot)

    cuts = [[focal.cut, focal.row] for focal in section.view.focal_scores]
    return Markup(cached(version.store, slot, [tables.ref.digest, cuts, source_digest()], draw))


def _bank_displacement(section: Section, step: StoredPostEquating) -> Markup:
    slot = f"against the bank at {step.record.subject}"

    def draw() -> str:
        from equichain.report.bank_charts import post_equating_charts

        return _figures(post_equating_charts(step.result, section.view.base), slot) if step.result else ""

    return Markup(cached(step.store, slot, [step.ref.digest, section.view.base], draw))


def _figures(charts: Mapping[str, Chart], slot: str) -> str:
    macros: Any = _templates().get_template("figures.html").module
    return "".join(str(macros.figure(chart, slot + name)) for name, chart in charts.items())


def _technical(section: Section, slot: str) -> str:
    """Reliability and items at the form's latest administration. It is cached apart, so a window redraws no figure."""
    if not (data := section.latest) or data.summary.get("reliability") is None:
        return ""
    decisions = [each for each in section.version.decisions if each.administration == data.name]

    def draw() -> str:
        from equichain.report.technical_summary import technical_summary

        template = _templates().get_template("technical.html")
        return template.render(summary=technical_summary(data, decisions), held=section.latest_held)

    cuts = [[each.cut, each.score, each.raw_cut] for each in decisions]
    return cached(data.store, f"items of {slot}", [data.ref.digest, cuts, section.latest_held, source_digest()], draw)


def _draw_evidence(section: Section, slot: str, figures: bool) -> str:
    view, template = section.view, _templates().get_template("evidence.html")
    links = {label: link_charts(view, label) if figures else {} for label in view.result.links}
    charts = form_charts(view) if figures else {}
    return template.render(view=view, version=section.version, slot=slot, charts=charts, link_charts=links)


def _svg(chart: Chart, name: str) -> Markup:
    from equichain.report.drawing import plot_svg  # matplotlib loads only if something must be drawn

    return Markup(plot_svg(chart, sha256(name.encode())[:8]))


@cache
def _templates() -> Environment:
    loader = PackageLoader("equichain.report")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.lstrip_blocks = True
    templates.optimized = False  # Each is compiled for one page, so folding its constants costs more than it saves.
    filters = (words.fixed, words.score, words.percent, words.counted, words.listed, words.moment, words.method)
    templates.filters |= {
        each.__name__: each for each in (*filters, words.day, words.css_string, passing, change_in_words)
    }
    templates.globals.update(caveat=caveat, measured_in_words=measured_in_words, svg=_svg)
    templates.globals.update(shown_table=shown_table, csv_address=csv_address)
    return templates
