"""After any sequence of sign-off actions, the page agrees with `status` and `diff`, and each of its commands works."""

import json
import random
import shlex
import shutil
from functools import partial

import numpy as np
import pytest
import tomli_w
from click.testing import CliRunner

from equichain.cli import running
from equichain.cli.main import main
from equichain.flows.order import run_steps
from tests.support.pages import offered, part, rows, text_of
from tests.support.projects import drafted

FORMS = ["F1", "F2", "F3"]
EXPLAINED = ["--by", "director", "--reason", "Reviewed."]
SHOWN_AS = {"Signed, held": "held", "Held draft": "held", "Published": "published", "Draft": "draft"}


def call(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


class Actions:
    """Each ends with the command that a person would type. An edit alone cannot renew a page."""

    def __init__(self, office, seed):
        self.office, self.random, self.broken = office, random.Random(seed), False
        self.sound = {name: office.read(name) for name in ("A2", "A3")}

    def any(self):
        edits = [self.change_data, self.change_data, self.spoil_anchor, self.restore_data, self.change_cut]
        flags = ([], ["--supersede"], ["--override"], ["--supersede", "--override"])
        decisions = [*(partial(self.publish, *each) for each in flags), self.keep, self.keep, self.withdraw]
        if self.broken and self.random.random() < 0.6:
            return self.break_or_mend
        return self.random.choice([*edits, *decisions, *[self.run] * 3, self.break_or_mend])

    def run(self):
        call("run")

    def publish(self, *flags):
        call("publish", self.random.choice(FORMS[1:]), *flags, *EXPLAINED)

    def keep(self):
        call("keep", *self.random.choice([[], ["F2"], ["F3"]]), *EXPLAINED)

    def withdraw(self):
        call("keep", "--withdraw", *EXPLAINED)

    def change_data(self):
        self.office.add_late_records(self.random.choice(["A2", "A3"]), 60)
        self.edited()

    def spoil_anchor(self):
        frame, anchor = self.office.read("A2"), self.office.plan["links"][0]["anchor"]
        self.office.write("A2", frame.assign(**{anchor: np.clip(frame.index % 15, frame.total - 26, frame.total)}))
        self.edited()

    def restore_data(self):
        for name, frame in self.sound.items():
            self.office.write(name, frame)
        self.edited()

    def change_cut(self):
        self.office.plan["scale"]["cuts"]["pass"] = self.random.choice([190, 210, 240, {"raw": 22, "form": "F2"}])
        self.edited()

    def break_or_mend(self):
        self.broken = not self.broken
        self.edited()

    def edited(self):
        self.office.path.write_text("[[" * self.broken + tomli_w.dumps(self.office.plan), encoding="utf-8")
        call(self.random.choice(["report", "run"]))


def assert_agrees_with_status(page, status):
    assert ('id="banner"' in page) != status["up_to_date"]
    forms = {each["form"]: each for each in status["forms"]}
    for _, form, shown, *_ in rows(page, "plan"):
        if shown.startswith("Outdated"):
            assert not status["up_to_date"] and not forms[form]["version"]
            continue
        [label] = [label for label in SHOWN_AS if shown.startswith(label)]
        assert SHOWN_AS[label] == forms[form]["state"]
        assert (label in ("Signed, held", "Published")) == bool(forms[form]["version"])
    states = {each["state"] for each in forms.values()}
    clear = status["up_to_date"] and "held" not in states and not status["held_administrations"]
    assert ("No check blocks it" in page) == (clear and "draft" in states)
    if status["up_to_date"]:
        signable = {shlex.split(each)[2] for each in offered(page) if each.startswith("equichain publish")}
        assert signable == {form for form, each in forms.items() if each["state"] != "published"}


def assert_agrees_with_diff(page, status):
    signed = [each["form"] for each in status["forms"] if each["version"]]
    changes = [each for each in json.loads(call("diff", "--format", "json").stdout) if each["form"] in signed]
    for each in changes:
        [one], [row] = each["outcomes"], rows(part(page, f"form-{each['form'][1]}"), "change")
        assert row[1] == f"{one['raw_cut_before']:g} → {one['raw_cut_after']:g}"
        assert row[3:] == [str(one["now_pass"]), str(one["now_fail"])]
    return len(changes)


def assert_works_on_a_copy(command, folder, monkeypatch):
    copy = shutil.copytree(folder, folder.with_name("copy"), ignore=shutil.ignore_patterns("report.html"))
    (copy / "report.html").write_text("Not a report, so no time is spent on renewing it.")
    with monkeypatch.context() as patch:
        patch.chdir(copy)
        result = call(*shlex.split(command)[1:])
    assert result.exit_code in ((0, 3) if command == "equichain run" else (0,)), f"{command}: {result.output}"
    shutil.rmtree(copy)


@pytest.mark.long
@pytest.mark.parametrize("seed", [1, 2])
def test_the_page_is_true_after_any_sign_off_actions(tmp_path, monkeypatch, blank_figures, seed):
    monkeypatch.setattr(running, "_run_flow", lambda state, *_: run_steps(state.project))  # with no Prefect server
    office = drafted(tmp_path)
    monkeypatch.chdir(office.folder)
    actions, tried, compared, last = Actions(office, seed), set(), 0, None
    call("report")
    for step in range(24):
        (action := actions.any() if step else actions.publish)()
        print(step, action)
        page = (office.folder / "report.html").read_text(encoding="utf-8")
        if actions.broken:
            assert "could not be checked" in text_of(page.partition("<main>")[0])
            assert "No check blocks it" not in page
            assert {each.split()[1] for each in offered(page)} == {"reproduce"}
            continue
        status = json.loads(call("status", "--format", "json").stdout)
        assert_agrees_with_status(page, status)
        compared += assert_agrees_with_diff(page, status) if status["up_to_date"] else 0
        for command in offered(page) if page != last else ():
            if "reproduce" not in command or command not in tried:
                assert_works_on_a_copy(command, office.folder, monkeypatch)
                tried.add(command)
        last = page
    assert compared
    assert {each.split()[1] for each in tried} >= {"publish", "keep", "diff", "status"}
