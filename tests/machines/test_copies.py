"""Stores, packages and data that have been through git, macOS or Windows."""

import subprocess
import zipfile

import pytest
from click.testing import CliRunner

from equichain.arrivals.unclaimed import unclaimed_files
from equichain.audit.export import export
from equichain.cli.main import main
from tests.support.projects import Office, drafted

STRAYS = (".DS_Store", "Thumbs.db", "desktop.ini", "._A1.csv", "._00000001.json", "__MACOSX/._A1.csv")


def verified(*arguments):
    return CliRunner().invoke(main, ["verify", *map(str, arguments)], catch_exceptions=False)


def litter(top):
    for folder in [top, *(path for path in top.rglob("*") if path.is_dir())]:
        (folder / "__MACOSX").mkdir()
        for name in STRAYS:
            (folder / name).write_bytes(b"\0\5\x16\7")


def git(folder, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "core.autocrlf=true"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)


def cloned(folder, *options):
    for arguments in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "All"]):
        git(folder, *arguments)
    git(folder, *options, "clone", ".", clone := folder.with_name(f"clone{len(options)}"))
    return clone


@pytest.fixture
def office(tmp_path):
    (office := drafted(tmp_path)).publish("F2")
    return office


def test_a_program_that_git_gave_windows_line_endings_is_still_published(office):
    clone = Office(cloned(office.folder), office.plan)
    assert b"\r\n" in clone.file("A1").read_bytes()
    assert clone.command("verify").exit_code == 0
    clone.run()
    assert {"F1", "F2"} <= set(clone.state().confirmed_valid)


def test_a_store_with_no_attributes_names_the_cause_and_the_advice_works(office):
    (office.folder / "store" / ".gitattributes").unlink()
    plan = str(cloned(office.folder) / "equating.toml")
    for command in ("verify", "status", "run"):
        result = CliRunner().invoke(main, [command, "--plan", plan], catch_exceptions=False)
        assert (result.exit_code, "-c core.autocrlf=false -c core.eol=lf" in result.output) == (4, True)
    assert verified("--store", cloned(office.folder, "-c", "core.autocrlf=false") / "store").exit_code == 0


def test_a_package_with_changed_line_endings_names_the_cause(office, tmp_path):
    export(office.project().store, tmp_path / "package")
    (clone := cloned(tmp_path / "package")).joinpath(".git").rename(tmp_path / "history")
    result = verified(clone)
    assert (result.exit_code, "autocrlf" in result.output) == (4, True)


def test_stray_system_files_change_nothing_in_a_program(office):
    litter(office.folder)
    assert office.command("verify").exit_code == 0
    assert not office.state().steps
    assert not unclaimed_files(office.project().plan, office.folder)


def test_a_package_may_have_stray_system_files_but_no_others(office, tmp_path):
    export(office.project().store, package := tmp_path / "package")
    litter(package)
    with zipfile.ZipFile(tmp_path / "again.zip", "w") as zipped:
        zipped.writestr("__MACOSX/package/._bagit.txt", b"\0")
        for path in package.rglob("*"):
            zipped.write(path, path.relative_to(tmp_path))
    assert [verified(each).exit_code for each in (package, tmp_path / "again.zip")] == [0, 0]
    (package / "data" / ".table.csv").write_bytes(b"raw,equated\n")
    assert verified(package).exit_code == 4
