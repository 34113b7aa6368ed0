"""Paths, names and commands that were written on one system and are used on another."""

import shlex

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from equichain.arrivals.written_paths import with_portable_paths
from equichain.cli.main import main
from equichain.errors import PlanError
from equichain.shell import command_line, quoted
from tests.support.projects import Office, assert_same_table, drafted


def plans_with(path):
    rules = {"exclude": [{"ids": path}]}
    return [
        {"administrations": {"a": {"file": path}}},
        {"administrations": {"a": rules}},
        {"data": rules},
        {"links": [rules]},
        {"forms": {"A": {"conversion": path}}},
        {"forms": {"A": {"items": path}}},
        {"anchors": {"V": {"items": {"file": path}}}},
        {"arrivals": {"files": path}},
        {"collateral": [{"plan": path}]},
        {"scale": {"file": path}},
        {"restarts": [{"file": path}]},
        {"operations": {"scores": path}},
    ]


def test_a_backslash_between_double_quotes_is_refused_with_the_fix(tmp_path):
    (office := Office.new(tmp_path, 2)).project()
    office.path.write_text(office.path.read_text("utf-8").replace("data/A2.csv", r"data\form_b.csv"), "utf-8")
    result = CliRunner().invoke(main, ["run", "--plan", str(office.path)], catch_exceptions=False)
    assert result.exit_code == 2
    assert all(words in result.output for words in ("administrations.A2.file", r"\f is one", "data/form_b.csv"))


@pytest.mark.parametrize("path", ["data\new.csv", "data\b.csv", r"C:\data\b.csv", r"\\server\data\b.csv"])
def test_every_path_that_could_never_be_found_is_refused(path):
    for plan in plans_with(path):
        with pytest.raises(PlanError, match="as in"):
            with_portable_paths(plan, "plan")


def test_every_path_may_have_backslashes_and_other_text_keeps_its_own():
    assert [with_portable_paths(plan, "plan") for plan in plans_with(r"a\b.csv")] == plans_with("a/b.csv")
    others = {
        "data": {"missing": {"items": r"\N"}, "columns": {"file": "two\nlines"}},
        "forms": {"file": {"items": [r"part\1"], "rekey": {"file": r"\A"}}},
    }
    assert with_portable_paths(others, "plan") == others


def test_a_plan_from_windows_gives_the_same_table(tmp_path):
    office = Office.new(tmp_path, 2)
    expected = office.evaluated("F2")
    office.plan["administrations"]["A2"]["file"] = r"data\A2.csv"
    assert_same_table(office.evaluated("F2"), expected, 0)


@pytest.mark.parametrize(
    ("name", "file"), [("aux", "%61ux.csv"), ("COM1.b", "%43OM1.b.csv"), ("a:b", "a%3Ab.csv"), ("cone", "cone.csv")]
)
def test_released_scores_get_a_name_that_windows_allows(tmp_path, name, file):
    from equichain.publishing.releasing import DueScores

    assert DueScores(drafted(tmp_path).state())._target(name).name == file


@pytest.mark.parametrize("word", ["Form B", "O'Neil", "a,b", "R&D", r"C:\My plans\equating.toml", "é"])
def test_an_offered_command_has_the_quotes_that_cmd_knows(word):
    assert quoted(word) == f'"{word}"'


@given(st.lists(st.text("aé \\\"'$`!%\n#-")))
def test_a_posix_shell_reads_an_offered_command_back(words):
    assert shlex.split(command_line(words)) == words
