"""What the page says, from a store that goes through the states of a real one."""

import json
import re
import shlex

import pytest
import tomli_w
from click.testing import CliRunner

from equichain.cli.main import main
from equichain.report import drawing, page, report_file
from equichain.storage.backend import LocalFiles, StorageFault
from equichain.storage.outcomes import Outcome, write_outcome
from tests.support.pages import download, part, text_of, undated
from tests.support.prefect_server import wait_for
from tests.support.projects import Office, drafted


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    office = drafted(tmp_path_factory.mktemp("reported"))
    report(office)
    return office


@pytest.fixture
def office(reported, tmp_path):
    return reported.copy(tmp_path / "program")


@pytest.fixture
def drawn(monkeypatch):
    """Each chart that is drawn."""
    calls, plot_svg = [], drawing.plot_svg
    monkeypatch.setattr(drawing, "plot_svg", lambda *given: (calls.append(given[0]), plot_svg(*given))[1])
    return calls


def report(office, *options):
    result = office.command("report", *options)
    assert result.exit_code == 0, result.output
    return beside(office)


def beside(office):
    return (office.folder / "report.html").read_text(encoding="utf-8")


def test_the_first_screen_gives_the_newest_form_at_its_cut(office):
    table, totals = office.evaluated("F3"), office.read("A3").total
    row = table[table.reported >= 210].iloc[0]
    first = text_of(part(beside(office), "summary"))
    assert "The newest form: F3 Draft, not signed" in first
    assert f"{row.raw:g} of 40 It is worth {row.equated:.1f} on form F1, and reports {row.reported:g}." in first
    assert f"worth {row.lower:.1f} to {row.upper:.1f}. The standard error is {row.se:.2f}." in first
    assert f"{(totals >= row.raw).mean():.1%} of 400" in first
    assert "3 conversions to review and sign: F3 , F2 , F1" in first
    assert "The error from the common items is not measured" in first


def test_the_table_and_its_download_are_those_of_the_table_command(office):
    section = part(beside(office), "form-3")
    assert download(section) == office.command("table", "F3", "--format", "csv").stdout
    shown = text_of(section).replace("−", "-")
    for row in office.table("F3").itertuples():
        numbers = f"{row.reported:g} {row.equated:z.2f} {row.se:.2f} {row.lower:z.2f} to {row.upper:z.2f}"
        assert f" {row.raw:g} {numbers} " in shown
    assert office.history().current("F3").data["A3"].sources["data/A3.csv"] in shown


def test_signing_renews_the_report_and_draws_nothing(office, drawn):
    office.command("publish", "F2", "--by", "psychometrician", "--reason", "Reviewed.")
    signed, draft = (part(beside(office), name) for name in ("form-2", "form-3"))
    assert "Version 1, signed by psychometrician" in text_of(signed)
    assert "not signed" not in signed.lower()
    assert download(signed).splitlines()[1].endswith(",published,1")
    assert "Published" not in draft
    assert download(draft).splitlines()[1].endswith(",draft,")
    assert not drawn


def test_a_changed_past_shows_the_signed_table_beside_its_replacement(office):
    office.publish("F2")
    signed = office.command("table", "F2", "--format", "csv").stdout
    office.add_late_records("A2")
    office.run()
    held = report(office)
    assert "Yes. Something is held for a person." in held
    assert download(part(held, "form-2")) == signed
    assert "This table stays in force, but the form is held." in part(held, "form-2")
    assert "proposed replacement Held draft, not signed" in text_of(part(held, "form-2-draft"))
    assert download(part(held, "form-2-draft")) == office.command("table", "F2", "--draft", "--format", "csv").stdout

    office.command("keep", "--by", "psychometrician", "--reason", "Late records wait.")
    assert "These are the last run's results." in text_of(beside(office))
    office.command("keep", "--withdraw", "--by", "psychometrician", "--reason", "They count.")
    office.command("publish", "F2", "--supersede", "--by", "director", "--reason", "Late records.")
    after = text_of(part(beside(office), "form-2"))
    assert "Version 2, signed by director" in after
    assert "Version 1 Superseded. Signed by psychometrician" in after
    assert "proposed replacement" not in beside(office)


def test_a_draft_is_outdated_while_its_file_differs(office):
    original = office.read("A3")
    office.add_late_records("A3")
    stale = report(office)
    assert "Outdated draft, not signed" in part(stale, "summary")
    assert download(part(stale, "form-3")).splitlines()[1].endswith(",outdated,")
    assert "Outdated" not in part(stale, "form-2")
    office.write("A3", original)
    assert "Nothing to do" in office.command("run").stdout
    assert "Outdated" not in beside(office)


def test_a_new_administration_redraws_no_other_form(office, drawn, monkeypatch):
    forms, draw = [], page._draw_evidence
    monkeypatch.setattr(page, "_draw_evidence", lambda *given: (forms.append(given[0].view.name), draw(*given))[1])
    office.add_form()
    office.run()
    with_cache = report(office)
    assert forms == ["F4"]
    assert len(drawn) == 5 + 4  # its own figures, and the program's

    for number, path in enumerate(sorted((office.folder / "store/cache/report").iterdir())):
        entry = json.loads(path.read_text())
        path.write_text([json.dumps(entry | {"html": "wrong"}), "[1]", "{"][number % 3])
    assert undated(report(office)) == undated(with_cache)
    assert office.command("verify").exit_code == 0


def test_a_moved_cut_is_drawn_where_it_now_is(office):
    office.plan["scale"]["cuts"]["pass"] = 240
    office.run()
    table = office.table("F2")
    assert f"Cut: pass at {table.raw[table.reported >= 240].min():g} " in text_of(part(report(office), "form-2"))


def test_the_store_alone_is_enough_even_if_it_cannot_be_written(office, tmp_path, monkeypatch):
    def refuse(*_):
        raise StorageFault("read-only")

    store = (office.folder / "store").rename(tmp_path / "archive")
    next((store / "cache/report").iterdir()).unlink()
    monkeypatch.setattr(LocalFiles, "replace", refuse)
    arguments = ["report", "--plan", tmp_path / "none.toml", "--store", store, "--out", tmp_path / "out.html"]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    alone = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "This report could not be checked." in alone
    assert download(part(alone, "form-3")) == download(part(beside(office), "form-3"))
    assert alone.count("<figure>") == beside(office).count("<figure>")


def test_one_form_can_be_reported_alone(office, tmp_path):
    report(office, "--form", "F2", "--out", tmp_path / "F2.html")
    alone = (tmp_path / "F2.html").read_text(encoding="utf-8")
    assert re.findall(r'class="form" id="(.*?)"', alone) == ["form-2"]
    assert "Form F2 Draft" in text_of(part(alone, "summary"))
    assert set(re.findall(r'<a [^>]*href="#(.*?)"', alone)) <= set(re.findall(r' id="(.*?)"', alone))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "data/A1.csv"], "End the name in .html"),
        (["--out", "notes.html"], "is not an Equichain report"),
        (["--out", "missing/report.html"], "No such file or directory"),
        (["--out", "x.html", "--form", "F9"], "no form 'F9'"),
        (["--form", "F2"], "give --out"),
        (["--store", "empty"], "Use `equichain run` first"),
    ],
)
def test_mistakes_get_a_message_and_lose_nothing(office, monkeypatch, options, message):
    monkeypatch.chdir(office.folder)
    (office.folder / "notes.html").write_text("<p>Mine</p>")
    before = {path: path.read_bytes() for path in office.folder.rglob("*") if path.is_file()}
    result = office.command("report", *options)
    assert result.exit_code == 2
    assert message in " ".join(result.output.split())
    assert {path: path.read_bytes() for path in office.folder.rglob("*") if path.is_file()} == before


def test_a_report_that_cannot_be_renewed_is_not_left_stale(office):
    office.publish("F2")
    table = office.history().current("F3").errors.record.outputs["table"]
    (office.folder / "store" / table.path).write_bytes(b"damaged")
    assert "is damaged" in report_file.refresh(office.folder, office.project().store)
    assert not (office.folder / "report.html").exists()
    assert office.command("report").exit_code == 4


def test_a_file_of_the_users_own_is_left_alone(office):
    (office.folder / "report.html").write_text("<p>Minutes</p>")
    result = office.command("publish", "F2", "--by", "psychometrician")
    assert result.exit_code == 0
    assert "The report was not written." in result.stderr
    assert beside(office) == "<p>Minutes</p>"


def test_a_program_with_no_scale_and_no_data_yet(tmp_path):
    office = Office.new(tmp_path, forms=0)
    del office.plan["scale"]
    office.add_form(arrived=False)
    office.add_form(arrived=False)
    office.run()
    assert "No data yet from A2 (20 January 2001), A1 (13 January 2001), for: F2" in text_of(report(office))


def test_awkward_forms_are_explained(awkward):
    whole = (awkward / "report.html").read_text(encoding="utf-8")
    expected = {
        "summary": ["Held draft", "No data yet from next"],
        "form-2": ["Delta plot", "<b>$i_$</b>", "Subgroups", "7 <s>voided</s>", "(limit: at most 1.5)"],
        "form-3": ["Its table was given", "Errors conditional on a given table"],
        "form-4": ["Rests on an identity link"],
        "form-5": [" 29.5 ", "Too few examinees for an error"],
        "form-6": ["Disagreement between the links", "Smoothing fit", "Shrinkage (synthetic)", "Routes disagree"],
    }
    for name, phrases in expected.items():
        for phrase in phrases:
            assert phrase in text_of(part(whole, name))
    assert not re.search(r"\bnan\b|examinee\dx", text_of(whole))
    assert "examinee0x" not in whole


def test_the_printed_commands_work_whatever_a_form_is_called(awkward, monkeypatch):
    monkeypatch.chdir(awkward)
    section = text_of(part((awkward / "report.html").read_text(encoding="utf-8"), "form-2"))
    result = CliRunner().invoke(main, shlex.split(section.partition("Reproduce it equichain ")[2]))
    assert result.exit_code == 0, result.output
    assert "onerror" in result.stdout


@pytest.mark.long
def test_a_run_leaves_a_report_and_points_to_it(tmp_path, prefect_api):
    office = Office.new(tmp_path, forms=2)
    office.plan["name"] = "Program that leaves a report"
    assert f"Report: {tmp_path / 'report.html'}" in office.command("run").stdout
    assert "The newest form: F2" in text_of(beside(office))
    [run] = prefect_api.flow_runs(office.plan["name"])
    wait_for(lambda: any(task["name"].endswith(": report") for task in prefect_api.task_runs(run["id"])))


def test_a_published_form_stays_after_it_leaves_the_plan(office):
    office.publish("F3")
    del office.plan["forms"]["F3"], office.plan["administrations"]["A3"], office.plan["links"][1]
    office.run()
    whole = text_of(report(office))
    assert "The newest form: F2 Published" in whole
    assert "Conversion table of form F3 Version 1, removed from the plan" in whole


def test_a_single_group_link_on_a_short_scale_below_zero(tmp_path):
    office = Office.new(tmp_path, forms=0)
    office.plan |= {
        "forms": {form: {"min": -1, "max": 1} for form in ("F1", "F2")},
        "administrations": {"A2": {"form": "F2", "date": "2026-01-01", "file": "data/A2.csv"}},
        "links": [{"new": "A2", "reference": "F1", "design": "single-group", "method": "mean"}],
        "scale": {"points": [[-1, -30], [1, -10]], "round": 0.5, "cuts": {"pass": -20}},
    }
    office.file("A2").write_text("total,F1\n-1,0\n0,0\n0,1\n1,1\n")
    office.run()
    whole = text_of(report(office))
    assert "0 of 1 It is worth 0.5 on form F1, and reports −15." in whole
    assert "by mean, in a single group" in whole


def assert_unchecked(page):
    assert "This report could not be checked." in text_of(page.partition("<main>")[0])
    assert not re.search("No check blocks it|equichain publish|review and sign|Reviewed by", text_of(page))


def test_after_a_failed_run_the_page_says_so_and_offers_no_signing(office):
    assert "No check blocks it" in beside(office)
    assert report_file.refresh(office.folder, office.history().store, failure="The last run failed.") is None
    assert_unchecked(beside(office))
    assert "The last run failed." in beside(office)
    assert "No check blocks it" in report(office)


def test_the_report_command_tells_of_a_failed_run_until_one_succeeds(office):
    office.add_late_records("A3")
    write_outcome(office.history().store.files, Outcome("Test program", "Failed", failures=1))
    assert "The last run failed." in report(office)
    assert_unchecked(beside(office))


@pytest.mark.parametrize("command", ["report", "run", "status", "diff", "publish F2 --by x", "keep --by x --reason y"])
def test_a_command_that_meets_a_broken_plan_leaves_a_banner(office, command):
    office.plan["links"][0]["method"] = "secret-typo"
    office.path.write_text(tomli_w.dumps(office.plan))
    CliRunner().invoke(main, [*command.split(), "--plan", str(office.path)])
    assert_unchecked(beside(office))
    assert "secret-typo" not in beside(office)


def test_a_mistyped_plan_name_leaves_the_report_alone(office):
    before = beside(office)
    assert CliRunner().invoke(main, ["diff", "--plan", str(office.folder / "typo.toml")]).exit_code == 2
    assert beside(office) == before
