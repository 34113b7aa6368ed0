import pytest

from equichain.flows.order import current_state
from equichain.pipeline.project import open_project
from equichain.report import drawing
from equichain.report.page import report_html
from equichain.report.plan_check import PlanCheck
from tests.support.awkward import write_awkward


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """The awkward program's folder, with its report."""
    plan = write_awkward(tmp_path_factory.mktemp("awkward"))
    state = current_state(open_project(plan))
    plan.with_name("report.html").write_text(report_html(state.history, PlanCheck(state, None)), encoding="utf-8")
    return plan.parent


@pytest.fixture
def blank_figures(monkeypatch):
    """Drawing takes most of a report's time, so tests of its words and links leave each figure an empty frame."""
    monkeypatch.setattr(drawing, "plot_svg", lambda *_: '<svg viewBox="0 0 5 3"></svg>')
