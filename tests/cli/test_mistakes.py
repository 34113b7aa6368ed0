"""Slips at the terminal lose nothing, and are named."""

import errno

import pytest
from click.testing import CliRunner

from equichain.cli.main import main
from equichain.cli.output import write_result
from equichain.errors import EquichainError
from tests.support.projects import drafted


def test_out_does_not_write_over_the_plan_its_data_or_the_store(tmp_path):
    office = drafted(tmp_path)
    stored = next(path for path in (office.folder / "store").rglob("*") if path.is_file())
    for path in (office.file("A1"), office.folder / "equating.toml", stored):
        before = path.read_bytes()
        result = office.command("table", "F3", "--out", path)
        assert (result.exit_code, "would write over" in result.stderr, path.read_bytes()) == (2, True, before)
    for _ in range(2):
        assert office.command("table", "F3", "--out", tmp_path / "mine.csv").exit_code == 0


def test_a_misnamed_file_is_pointed_out_but_another_administrations_is_not(tmp_path):
    office = drafted(tmp_path)
    misnamed = office.file("A3").rename(office.file("A3").with_stem("a3 "))
    assert f"{misnamed.name}?" in " ".join(office.command("status").stdout.splitlines())
    misnamed.unlink()
    assert "is it" not in office.command("status").stdout


def test_the_wrong_folder_is_not_an_empty_log(tmp_path):
    result = CliRunner().invoke(main, ["log", "--plan", str(tmp_path / "equating.toml")])
    assert (result.exit_code, "program's folder" in result.stderr) == (2, True)


@pytest.mark.parametrize("wrapped", [False, True])
def test_ctrl_c_gives_no_traceback_even_inside_a_library(monkeypatch, wrapped):
    def interrupted(*_):
        raise ValueError from KeyboardInterrupt()

    def plain(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("equichain.cli.running.run_and_summarize", interrupted if wrapped else plain)
    result = CliRunner().invoke(main, ["run"])
    assert (result.exit_code, result.stderr.strip()) == (130, "Interrupted.")


def test_a_full_disk_behind_stdout_is_named(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("click.echo", full)
    with pytest.raises(EquichainError, match="The output: No space"):
        write_result(b"raw,equated")


def test_init_names_a_missing_folder(tmp_path):
    result = CliRunner().invoke(main, ["init", str(tmp_path), "--plan", str(tmp_path / "nowhere" / "plan.toml")])
    assert (result.exit_code, "there is no folder" in result.stderr) == (2, True)


def test_a_version_is_not_compared_with_itself():
    result = CliRunner().invoke(main, ["diff", "F1", "--from", "1", "--to", "1"])
    assert (result.exit_code, "same version" in result.stderr) == (2, True)
