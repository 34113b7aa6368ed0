import pytest

from equichain.pipeline.project import open_store
from equichain.report.page import report_html
from equichain.storage.history import History
from tests.support.awkward import write_awkward


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """The awkward program's folder, with its report."""
    plan = write_awkward(tmp_path_factory.mktemp("awkward"))
    plan.with_name("report.html").write_text(report_html(History(open_store(plan))), encoding="utf-8")
    return plan.parent
