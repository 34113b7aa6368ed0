"""The report in headless Chromium, with the network blocked."""

import re
from contextlib import contextmanager

import pytest
import tomli_w
from click.testing import CliRunner

from equichain.cli.main import main
from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from equichain.simulation.demo import write_demo
from equichain.simulation.programs import simulated_program
from tests.support.awkward import MARKUP, PROGRAM
from tests.support.browser import browser, chromium_path
from tests.support.projects import SCALE, drafted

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
RUNNING_HEADS = """() => {
    const rules = [...document.styleSheets[0].cssRules].filter(rule => rule instanceof CSSPageRule);
    const head = name => [...rules.findLast(rule => rule.selectorText == name).cssRules]
        .find(box => box.name == 'top-left').style.content;
    return [...document.querySelectorAll('header, section, footer')]
        .map(block => head(getComputedStyle(block).page.replace(/^auto$/, '')));
}"""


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
        assert any("onerror" in head and "Published, version 1" in head for head in page.evaluate(RUNNING_HEADS))


def in_view(locator):
    """Whether it is on the screen, and neither clipped nor covered."""
    return locator.evaluate("""each => {
        const box = each.getBoundingClientRect(), y = box.top + box.height / 2;
        return [box.left + 2, box.right - 2].every(x => each.contains(document.elementFromPoint(x, y)));
    }""")


@pytest.mark.long
def test_the_first_screen_and_a_printout_say_what_is_true(tmp_path, blank_figures):
    chromium_path()
    office, alone = drafted(tmp_path), tmp_path / "F2.html"
    office.publish("F2")
    office.plan["scale"]["cuts"]["pass"] = 240
    office.add_late_records("A3", 300)
    office.run()
    office.command("report", "--form", "F2", "--out", alone)
    with opened(alone) as page:
        assert page.inner_text("h1") == "Form F2"
        assert in_view(page.get_by_text("A cut has changed since signing.").first)
        assert "F3" not in page.inner_text("body")
        assert page.locator("#program").count() == 0
        page.emulate_media(media="print")
        [head] = set(page.evaluate(RUNNING_HEADS))
        assert "Form F2 · Published, version 1 · Cut changed since signing" in head
        assert len(re.findall(rb"/Type /Page\b", page.pdf())) <= 4
    office.command("report")
    office.path.write_text("name = ")
    assert CliRunner().invoke(main, ["diff", "--plan", str(office.path)]).exit_code == 2
    with opened(office.folder / "report.html") as page:
        page.set_viewport_size({"width": 390, "height": 700})
        assert in_view(page.locator("#banner"))
        assert "could not be checked" in page.inner_text("#banner")
        assert all("NOT CHECKED" in head for head in page.evaluate(RUNNING_HEADS))


@pytest.mark.long
def test_any_of_60_tables_is_two_clicks_away_and_reads_on_a_phone(tmp_path, blank_figures):
    chromium_path()
    program = simulated_program(60, 150, seed=3, items=40, anchor_items=14)
    plan = program.write(tmp_path)
    plan.write_text(tomli_w.dumps(program.plan | {"scale": SCALE}), encoding="utf-8")
    run_steps(open_project(plan))
    assert CliRunner().invoke(main, ["report", "--plan", str(plan)]).exit_code == 0
    with opened(tmp_path / "report.html") as page:
        page.set_viewport_size({"width": 390, "height": 700})
        for form in ("F1", "F37", "F60"):  # Each starts from wherever the last one ended.
            every = page.locator("nav").get_by_text("All forms")
            assert in_view(every)
            every.click()
            page.locator(f'.plan tr:has(th a:text-is("{form}"))').get_by_text("Table").click()
            assert page.inner_text(":target h3").startswith(f"Conversion table of form {form} ")
            headings = page.locator(":target table").first.locator("th")
            assert "Reported" in headings.all_inner_texts()
            assert all(in_view(heading) for heading in headings.all())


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
