"""The report in headless Chromium, with the network blocked."""

from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from equichain.cli.main import main
from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from equichain.simulation.demo import write_demo
from tests.support.awkward import MARKUP, PROGRAM
from tests.support.browser import browser, chromium_path

SHOW_ALL = "document.querySelectorAll('.form').forEach(form => form.style.contentVisibility = 'visible')"
DEAD_REFERENCES = """() => {
    const ids = [...document.querySelectorAll('[id]')].map(each => each.id);
    const wanted = [...document.querySelectorAll('[href^="#"], [clip-path]')]
        .map(each => (each.getAttribute('href') || each.getAttribute('clip-path')).match(/#([^)]*)/)[1]);
    return [...wanted.filter(id => !ids.includes(id)), ...ids.filter((id, place) => ids.indexOf(id) < place)];
}"""
COLLISIONS = """() => [...document.querySelectorAll('figure > svg')].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll('text')].map(text => [text.textContent, text.getBoundingClientRect()]);
    const meet = (a, b) => a.left < b.right - 2 && b.left < a.right - 2 && a.top < b.bottom - 2 && b.top < a.bottom - 2;
    const outside = box => box.left < frame.left - 2 || box.right > frame.right + 2;
    return texts.filter(([, box], place) => outside(box) || texts.slice(0, place).some(([, other]) => meet(box, other)))
        .map(([text]) => svg.ariaLabel + ': ' + text);
})"""


@contextmanager
def opened(path):
    with browser(1366, 768) as seen:
        requests, messages = [], []
        seen.page.on("request", lambda request: requests.append(request.url))
        seen.page.on("console", lambda message: messages.append(message.text))
        seen.page.on("dialog", lambda dialog: (messages.append(dialog.message), dialog.dismiss()))
        seen.page.goto(path.as_uri())
        yield seen.page
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert seen.outside_requests + seen.errors + messages == []


def assert_tidy(page):
    page.evaluate(SHOW_ALL)
    assert page.evaluate(DEAD_REFERENCES) == []
    for width in (1366, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(COLLISIONS) == []


def downloaded(page, section):
    with page.expect_download() as waiting:
        page.locator(section).get_by_text("Download CSV").click()
    return waiting.value.suggested_filename, waiting.value.path().read_text()


def test_markup_in_names_shows_as_text(awkward):
    with opened(awkward / "report.html") as page:
        assert page.inner_text("h1") == PROGRAM
        assert page.title() == f"{PROGRAM}: equating report"
        assert page.locator("script, img, b, u, s, em, br").count() == 0
        page.locator(".plan").get_by_role("link", name=MARKUP).click()
        assert MARKUP in page.inner_text(":target h2")
        assert downloaded(page, ":target")[0] == "form--_img_src_x_onerror_alert_1_x_a_看-version-1.csv"
        assert_tidy(page)


@pytest.mark.long
def test_the_demos_report(tmp_path):
    chromium_path()
    plan, path = write_demo(tmp_path / "demo"), tmp_path / "report.html"
    run_steps(open_project(plan))
    assert CliRunner().invoke(main, ["report", "--plan", str(plan), "--out", str(path)]).exit_code == 0
    assert path.stat().st_size < 3_000_000
    with opened(path) as page:
        for answer in (".answers", ".verdict"):
            box = page.locator(answer).bounding_box()
            assert box["y"] + box["height"] < 600
        page.locator(".plan").get_by_role("link", name="J", exact=True).click()
        assert page.inner_text(":target h2").startswith("Form J")
        assert 0 < page.locator(":target").bounding_box()["y"] < 50
        table = CliRunner().invoke(main, ["table", "J", "--format", "csv", "--plan", str(plan)]).stdout
        assert downloaded(page, ":target") == ("form-J-draft.csv", table)
        assert_tidy(page)
