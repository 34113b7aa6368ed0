"""What the page says of each decision, and the commands that it offers for it."""

import io
import json
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import equichain
from equichain.cli.main import main
from equichain.flows.last_run import LastRun
from equichain.publishing.attention import Attention
from equichain.publishing.releasing import release_scores
from equichain.report.form_views import evaluated_form
from equichain.report.link_charts import link_charts
from equichain.storage.backend import StorageFault
from tests.support.arrivals import Desk
from tests.support.pages import offered, part, rows, text_of
from tests.support.projects import Office, drafted

pytestmark = pytest.mark.usefixtures("blank_figures")


@pytest.fixture
def office(tmp_path):
    return drafted(tmp_path)


def report(office):
    assert office.command("report").exit_code == 0
    return (office.folder / "report.html").read_text(encoding="utf-8")


def raw_cut(table, score=210):
    return table.raw[table.reported >= score].min()


def raise_totals(office, name):
    frame = office.read(name)
    office.write(name, frame.assign(total=np.minimum(frame.total + 2, 26 + frame.filter(like="V").min(axis=1))))


def typed(folder, command, monkeypatch):
    monkeypatch.chdir(folder)
    result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_a_signature_covers_the_cut_that_was_signed_and_not_a_later_one(office):
    office.publish("F3")
    assert "changed since signing" not in report(office)
    office.plan["scale"]["cuts"]["pass"] = 240
    office.run()
    page, table = report(office), office.table("F3")
    for name in ("summary", "form-3"):
        said = text_of(part(page, name))
        assert f"as signed: at 210, a raw cut of {raw_cut(table):g}," in said
        assert f"Now: at 240, a raw cut of {raw_cut(table, 240):g}," in said
    assert f"Signed at 210, a raw cut of {raw_cut(table):g}. It has changed since" in said
    assert "Every conversion is signed" not in page


def test_a_form_that_rests_on_a_held_one_says_so_and_offers_an_override_that_works(office, monkeypatch):
    frame, anchor = office.read("A2"), office.plan["links"][0]["anchor"]
    office.write("A2", frame.assign(**{anchor: np.clip(frame.index % 15, frame.total - 26, frame.total)}))
    assert list(office.run().holds) == ["F2"]
    page = report(office)
    assert "1 conversion to review and sign: F1" in text_of(part(page, "summary"))
    assert "It is blocked by held form F2" in text_of(part(page, "form-3"))
    [command] = [each for each in offered(part(page, "form-3")) if " publish " in each]
    assert command == "equichain publish F3 --override --by NAME --reason REASON"
    typed(office.folder, command, monkeypatch)


def test_changed_data_lead_with_the_raw_cut_and_who_passes_and_keeping_leaves_its_trace(office):
    office.publish("F2")
    was, before = raw_cut(office.table("F2")), office.read("A2").total
    raise_totals(office, "A2")
    office.run()
    now, totals = raw_cut(office.evaluated("F2")), office.read("A2").total
    lost = totals.between(was, now - 1).sum()
    assert lost > 0
    page = report(office)
    assert (
        f"moves from {was:g} to {now:g}: {(totals >= now).sum()} of 400 would pass, against {(before >= was).sum()} "
        f"before (by the table alone, {lost} who passed would fail)."
    ) in text_of(part(page, "summary"))
    passing = f"{(before >= was).sum()} → {(totals >= now).sum()}"
    assert rows(part(page, "form-2"), "change") == [["“pass” at A2", f"{was:g} → {now:g}", passing, "0", str(lost)]]
    assert [row[1:3] for row in rows(page, "plan")] == [
        ["F3", "Held draft"],
        ["F2", "Signed, held"],
        ["F1", "Published"],
    ]

    office.command("keep", "--by", "director", "--reason", "Scores were reported.")
    at_once = (office.folder / "report.html").read_text(encoding="utf-8")
    office.run()
    for page in (at_once, report(office)):
        said = text_of(part(page, "form-2"))
        assert re.search(
            r"Kept as signed by director .* Scores were reported\. Set aside: The data of A2 changed", said
        )
        assert "director kept these as signed" in text_of(part(page, "summary"))
        assert not [each for each in offered(page) if "--supersede" in each]

    office.plan["scale"]["cuts"] = {"pass": {"raw": 12, "form": "F2"}}
    office.run()
    assert {row[1] for row in rows(part(report(office), "form-2"), "methods")} == {"12"}


def test_new_totals_that_pass_more_under_the_same_raw_cut_are_not_said_to_change_nothing(office):
    office.plan["scale"]["cuts"] = {"pass": {"raw": 22, "form": "F2"}}
    office.run()
    office.publish("F2")
    before = (office.read("A2").total >= 22).sum()
    raise_totals(office, "A2")
    office.run()
    after, said = (office.read("A2").total >= 22).sum(), text_of(report(office))
    assert after > before
    assert f"stays at 22: {after} of 400 would pass, against {before} before." in said
    assert "nobody would pass or fail differently" not in said


def test_a_draft_behind_a_draft_names_the_signed_form_whose_past_has_changed(office):
    office.publish("F2")
    office.add_form()
    raise_totals(office, "A2")
    holds = office.run().holds
    assert holds["F3"] == holds["F4"] == ["It rests on form F2, whose past has changed."]


def test_a_run_that_failed_after_its_drafts_were_stored_is_not_forgotten(office):
    office.publish("F3")
    LastRun(office.path, None, office.project()).fail(StorageFault("Full."), "Full.", "")
    said = text_of(part(report(office), "summary"))
    assert "The last run failed" in said
    assert "No, but something needs a look" in said


@pytest.mark.long
def test_what_ends_a_run_as_held_is_held_on_the_page(tmp_path):
    desk, held = Desk(tmp_path), "Yes. Something is held for a person."
    desk.plan["operations"] = {"scores": "released", "settle_seconds": 0}
    desk.sign("A")
    release_scores(desk.state())
    assert "No. Every conversion is signed." in report(desk)

    stray = shutil.copy(desk.file("A_2025-01-10"), desk.file("Smith_2025-03-10"))
    assert "Nothing to do" in desk.command("run").output
    said = text_of((desk.folder / "report.html").read_text(encoding="utf-8"))
    assert f"{held} Held 1 file arrived, and could not be placed." in said
    assert "Smith" not in said
    stray.unlink()
    desk.command("run")
    assert held not in (desk.folder / "report.html").read_text(encoding="utf-8")

    desk.write("A_2025-02-10", desk.read("A_2025-02-10")[1:])
    desk.run()
    release_scores(desk.state())
    told = "The scores of A_2025-02-10 need a person. They were released"
    assert told in Attention.of(desk.state()).message
    assert f"{held} Held {told}" in text_of(report(desk))
    desk.command("report", "--form", "A", "--out", tmp_path / "A.html")
    assert told in text_of((tmp_path / "A.html").read_text(encoding="utf-8"))


@pytest.mark.long
def test_what_was_set_aside_is_told_in_words(tmp_path):
    office = Office.new(tmp_path, forms=2)
    office.add_form(shrink="pointwise")
    office.run()
    office.publish("F2")
    raise_totals(office, "A2")
    office.run()
    office.command("keep", "--by", "director", "--reason", "Reported.")
    office.run()
    said = text_of(part(report(office), "form-3"))
    assert "Prior A2 -> A1 changed." in said
    assert not re.search(r"\b(prior|data|link):\w", said)


def test_each_other_method_has_the_raw_cut_and_pass_rate_that_choosing_it_would_give(office):
    found, totals = rows(part(report(office), "form-3"), "methods")[1:], office.read("A3").total
    for method, cut, rate, *_ in (row for row in found if row[0] != "chained-equipercentile"):
        office.plan["links"][1]["method"] = method
        expected = raw_cut(office.evaluated("F3"))
        assert (cut, rate) == (f"{expected:g}", f"{(totals >= expected).mean():.1%}")
    assert len(found) == 4


def test_compare_leads_with_each_methods_raw_cut_and_pass_rate(office):
    chosen, totals = raw_cut(office.table("F3")), office.read("A3").total
    text = office.command("compare", "F3", "--method", "circle-arc").stdout.splitlines()
    written = pd.read_csv(io.StringIO(office.command("compare", "F3", "--format", "csv").stdout))
    pd.testing.assert_frame_equal(written, equichain.evaluate(office.path).compare("F3"), check_dtype=False)
    assert list(written)[:5] == ["method", "raw", "equated", "difference", "se"]
    office.plan["links"][1]["method"] = "circle-arc"
    table, found = office.evaluated("F3"), written[written.method == "circle-arc"]
    cut, rate = raw_cut(table), (totals >= raw_cut(table)).mean()
    assert found.reported.tolist() == table.reported.tolist()
    assert found.iloc[0, 6:].tolist() == pytest.approx([cut, rate, chosen, (totals >= chosen).mean()])
    assert text[0] == "A3, cut 'pass' at 210, for 400 examinees:"
    assert text[3].split()[:3] == ["circle-arc", f"{cut:g}", f"{rate:.1%}"]


def test_compare_gives_the_raw_cut_in_force_for_a_form_that_is_kept_on_an_earlier_scale(office):
    office.publish("F2")
    signed = [office.command("compare", "F2", "--format", each).stdout for each in ("text", "csv")]
    office.plan["scale"] = {"points": [[0, 0], [40, 1000]], "cuts": {"pass": 700}}
    office.run()
    assert "cut 'pass' at 700" in office.command("compare", "F2").stdout
    office.command("keep", "--by", "director", "--reason", "Reported.")
    office.run()
    assert [office.command("compare", "F2", "--format", each).stdout for each in ("text", "csv")] == signed


@pytest.mark.long
def test_a_held_administration_is_offered_an_override_which_renews_the_page(tmp_path, monkeypatch):
    desk = Desk(tmp_path)
    desk.give("B", "2025-03-10")
    desk.sign("B")
    desk.give("B", "2025-04-10")
    key = desk.windows.keys["B"].set_index("item")["key"]
    desk.write("B_2025-04-10", desk.read("B_2025-04-10").assign(**key[desk.items("B")[:20]]))
    desk.run()
    page = report(desk)
    assert "Administration B_2025-04-10 is held, so this may be wrong" in text_of(part(page, "summary"))
    assert [row[0] for row in rows(page, "cuts")] == ["B_2025-03-10", "B_2025-04-10 Held"]
    assert "B_2025-04-10 is held" in desk.command("compare", "B").stderr
    [command] = [each for each in offered(page) if " override " in each]
    typed(desk.folder, command, monkeypatch)
    assert "gets no scores" not in (desk.folder / "report.html").read_text(encoding="utf-8")


def test_commands_name_another_plan_and_store(office, tmp_path, monkeypatch):
    plan = office.path.rename(office.folder / "my plan.toml")
    store = (office.folder / "store").rename(tmp_path / "the store")
    typed(tmp_path, f"equichain report --plan '{plan}' --store 'the store'", monkeypatch)
    commands = offered(part((office.folder / "report.html").read_text(encoding="utf-8"), "form-1"))
    assert [each.split()[1] for each in commands] == ["publish", "reproduce"]
    for command in commands:
        assert f'"--plan=my plan.toml" "--store={store}"' in command
        typed(office.folder, command, monkeypatch)


def test_diff_and_the_page_list_a_form_whose_raw_cut_moves_with_the_cuts_form(office):
    office.plan["scale"]["cuts"] = {"pass": {"raw": 22, "form": "F3"}}
    office.run()
    office.publish("F3")
    was = raw_cut(office.table("F2"), office.table("F3").reported[22])
    raise_totals(office, "A3")
    office.run()
    now = raw_cut(office.table("F2"), office.evaluated("F3").reported[22])
    gained = office.read("A2").total.between(now, was - 1).sum()
    assert gained > 0
    listed = {each["form"]: each for each in json.loads(office.command("diff", "--format", "json").stdout)}
    assert list(listed) == ["F3", "F1", "F2"]
    [outcome] = listed["F2"]["outcomes"]
    assert (outcome["raw_cut_before"], outcome["raw_cut_after"], outcome["now_pass"]) == (was, now, gained)
    assert f"moves from {was:g} to {now:g}" in " ".join(office.command("diff", "F2").stdout.split())
    page = report(office)
    assert f"moves from {was:g} to {now:g}: of 400, {gained} who failed would pass" in text_of(part(page, "form-2"))
    assert {row[1] for row in rows(part(page, "form-3"), "methods")} == {"22"}


@pytest.mark.long
def test_the_opening_names_each_base_form(tmp_path):
    desk = Desk(tmp_path)
    desk.give("B", "2025-03-10")
    desk.plan["restarts"] = [{"from": "2025-06-01", "form": "B", "points": [[0, 0], [40, 1000]]}]
    desk.run()
    opening = text_of(report(desk).partition("<main>")[0])
    assert "base form A" in opening
    assert "From 1 June 2025 the scale starts afresh on base form B" in opening


def test_the_account_of_a_shrunk_link_fits_its_plot(tmp_path):
    office, seen = Office.new(tmp_path, forms=4), set()
    office.add_form()
    office.write("A5", office.read("A5").head(25))
    for kind in ("hierarchical", "pointwise", "synthetic"):
        office.plan["links"][-1]["shrink"] = kind
        office.project()
        view = evaluated_form(equichain.evaluate(office.path), "F5")
        chart = link_charts(view, next(iter(view.result.links)))["shrinkage"]
        lines = {mark.label: mark for mark in chart.marks}
        own, target, result = (np.asarray(lines[name].y) for name in ("Its own data", "Target", "Result"))
        said = chart.caption.replace("−", "-")
        assert f"{kind} shrinkage, to steady a link that rests on 25 new" in said
        places = re.findall(
            r"raw (\d+), its own data give (\S+), the target (\S+) and the result (\S+): (.*?)\.(?: |$)", said
        )
        assert places
        for raw, *numbers, move in places:
            row = int(raw)
            assert list(map(float, numbers)) == pytest.approx([own[row], target[row], result[row]], abs=0.005)
            assert ("beyond its own data" in move) == ((result - own)[row] * (target - own)[row] < 0)
        outside = (result > np.maximum(own, target) + 0.05) | (result < np.minimum(own, target) - 0.05)
        assert ("not between the two" in said) == outside.any()
        seen.add(outside.any())
    assert seen == {True, False}
