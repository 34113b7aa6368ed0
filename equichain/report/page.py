"""The report as one HTML page. Tables and signatures are read from the store each time; only figures are cached."""

import json
from collections.abc import Collection
from dataclasses import asdict
from functools import cache, partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from equichain.equating.chain.conversions import CAVEAT
from equichain.errors import PlanError
from equichain.pipeline.digests import installed, source_digest
from equichain.publishing.program_state import ProgramState
from equichain.report import words
from equichain.report.charts import Chart
from equichain.report.conversion_table import csv_address, shown_table
from equichain.report.figure_cache import cached, drawn_from
from equichain.report.form_charts import form_charts, headline_chart
from equichain.report.form_views import stored_program
from equichain.report.link_charts import link_charts
from equichain.report.notices import notices
from equichain.report.plan_check import UNCHECKED, PlanCheck
from equichain.report.plan_graph import lane_count
from equichain.report.program_charts import graph_rows, program_charts
from equichain.report.sections import Section, sections
from equichain.report.stamp import stamp
from equichain.report.trends import trends
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.references import sha256
from equichain.storage.store import Store


def report_html(history: History, check: PlanCheck = UNCHECKED, forms: Collection[str] = ()) -> str:
    """`check` tells which drafts the plan and files have outdated. With `forms`, only those get a section."""
    program, store, state = stored_program(history), history.store, check.state
    assert history.head
    outdated = [form for form in program.forms if state and _outdated(state, history, form)]
    every = sections(history, program, outdated, state.removed if state else ())
    _require(history, forms)
    shown = [section for section in every if not forms or section.version.form in forms]
    current = {section.version.form: section for section in every if not section.replacement}
    newest = next(each for each in shown if not each.replacement) if forms else current[program.newest.name]
    rows, headline = graph_rows(program), headline_chart(newest.view)
    template = _templates().get_template("report.html")
    return template.render(
        stamp=str(stamp(history, check, whole=not forms)),
        check=check,
        now=log.now(),
        entry=history.entry,
        head=history.head.digest,
        equichain=installed("equichain"),
        plan=program.plan,
        program=program,
        newest=newest,
        chosen=bool(forms),
        notices=notices(history, every, trends(program), checked=not check.failure),
        headline=headline and _program_figure(store, "headline", headline),
        figures=[_program_figure(store, name, chart) for name, chart in program_charts(program).items()],
        rows=rows,
        lanes=lane_count(rows),
        current=current,
        anchors={section.version.form: section.anchor for section in shown if not section.replacement},
        sections=shown,
        evidence=_evidence,
    )


def _outdated(state: ProgramState, history: History, form: str) -> bool:
    return not state.recorded and state.refs.get(form) != history.snapshot.forms.get(form)


def _require(history: History, forms: Collection[str]) -> None:
    for form in forms:
        history.require_form(form)
        if not history.current(form):
            raise PlanError(f"Form {form} is waiting for {', '.join(history.snapshot.waiting[form])}. Leave it out.")


def _program_figure(store: Store, name: str, chart: Chart) -> Markup:
    described = json.dumps(asdict(chart), default=lambda values: values.tolist())
    macros: Any = _templates().get_template("figures.html").module
    return Markup(cached(store, name, described, lambda: str(macros.figure(chart, name))))


def _evidence(section: Section) -> Markup:
    view, version = section.view, section.version
    slot = f"{'replacement' if section.replacement else 'form'} {view.name}"
    focal_scores = [[focal.cut, focal.row] for focal in view.focal_scores]
    ingredients = [drawn_from(version), view.base, view.half_point, focal_scores]
    return Markup(
        cached(version.store, slot, ingredients, partial(_draw_evidence, section, slot)) + _technical(section, slot)
    )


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


def _draw_evidence(section: Section, slot: str) -> str:
    view, template = section.view, _templates().get_template("evidence.html")
    links = {label: link_charts(view, label) for label in view.result.links}
    return template.render(view=view, version=section.version, slot=slot, charts=form_charts(view), link_charts=links)


def _svg(chart: Chart, name: str) -> Markup:
    from equichain.report.drawing import plot_svg  # matplotlib loads only if something must be drawn

    return Markup(plot_svg(chart, sha256(name.encode())[:8]))


@cache
def _templates() -> Environment:
    loader = PackageLoader("equichain.report")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.lstrip_blocks = True
    filters = (words.fixed, words.score, words.percent, words.counted, words.listed, words.moment, words.method)
    templates.filters |= {each.__name__: each for each in filters}
    templates.globals.update(CAVEAT=CAVEAT, command=words.command, svg=_svg)
    templates.globals.update(shown_table=shown_table, csv_address=csv_address)
    return templates
