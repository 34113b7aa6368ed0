"""What other machines give a process: a code page, Jupyter's settings, or no home folder."""

import os
import subprocess
import sys

import openpyxl
import pytest

from equichain.errors import DataError, PlanError
from equichain.service import launch
from tests.support.projects import Office, drafted

NO_USER = "import pwd\ndef unknown(uid): raise KeyError(uid)\npwd.getpwuid = unknown\n"


def python(*arguments, **changes):
    environment = {name: value for name, value in (os.environ | changes).items() if value is not None}
    return subprocess.run([sys.executable, *map(str, arguments)], env=environment, capture_output=True, check=False)


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    office = drafted(tmp_path)
    office.plan["name"] = "Egzamin końcowy ≥ 試験"
    office.project()
    result = python("-m", "equichain", "status", "--plan", office.path, PYTHONIOENCODING="cp1252")
    assert result.returncode == 0, result.stderr
    assert office.plan["name"] in result.stdout.decode()


def test_a_terminal_gets_escapes_for_what_its_code_page_lacks():
    script = (
        "import io, sys; from equichain.cli.main import main\n"
        "class Terminal(io.TextIOWrapper): isatty = lambda self: True\n"
        "sys.stdout = Terminal(sys.stdout.detach(), 'cp437')\n"
        "main.help = '\\xe9 \\u2192'; main(['--help'])"
    )
    assert b"\x82 \\u2192" in python("-c", script).stdout


@pytest.mark.parametrize(
    ("backend", "kept"), [("module://matplotlib_inline.backend_inline", False), ("inline", False), ("pdf", True)]
)
def test_figures_need_no_backend_and_one_that_is_installed_is_kept(backend, kept):
    script = "import os, equichain.report.drawing as d; print(os.environ['MPLBACKEND'], d.matplotlib.get_backend())"
    result = python("-c", script if kept else script.replace(", d.matplotlib.get_backend()", ""), MPLBACKEND=backend)
    assert result.stdout.decode().split() == [backend] * (1 + kept), result.stderr


@pytest.mark.long
def test_a_user_with_no_home_folder_is_told_what_to_set_and_that_works(tmp_path):
    (office := Office.new(tmp_path / "program", 2)).project()
    (tmp_path / "sitecustomize.py").write_text(NO_USER, encoding="utf-8")
    homeless = {"HOME": None, "PREFECT_API_URL": None, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    run = ("-m", "equichain", "run", "--plan", office.path)
    refused = python(*run, **homeless, EQUICHAIN_HOME=None)
    assert (refused.returncode, b"Set EQUICHAIN_HOME" in refused.stderr) == (2, True), refused.stderr
    done = python(*run, **homeless, EQUICHAIN_HOME=str(tmp_path / "home"))
    assert (done.returncode, (office.folder / "report.html").exists()) == (0, True), done.stderr


@pytest.mark.long
def test_validating_from_python_needs_no_home_folder(tmp_path):
    script = "import sys, pathlib; from tests.support.projects import Office\n"
    script += "print(len(Office.new(pathlib.Path(sys.argv[1]), 1).run().steps) > 0)"
    result = python("-c", NO_USER + script, tmp_path, HOME=None, PYTHONPATH=os.pathsep.join(sys.path))
    assert result.stdout.strip() == b"True", result.stderr


def test_the_server_loads_its_libraries_while_nothing_reads_standard_input():
    script = (
        "import os; from equichain.service import server_process as s\n"
        "s._serve = lambda *given: print(os.path.samestat(os.fstat(0), os.stat(os.devnull)), file=given[2])\n"
        "s.main(0, True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read().split()[1:] == [b"True"]


def test_on_windows_the_server_has_its_own_process_group(tmp_path, monkeypatch):
    def started(*_, creationflags, **__):
        raise LookupError(creationflags)

    monkeypatch.setenv("EQUICHAIN_HOME", str(tmp_path))
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(subprocess, "Popen", started)
    with pytest.raises(LookupError, match="512"), launch.own_server("name:secret"):
        pass


@pytest.mark.parametrize(
    ("row", "number", "shown"), [(2, 1e12, "[h]:mm:ss"), (300, 1e12, "[h]:mm:ss"), (2, -1e12, "yyyy-mm-dd")]
)
def test_a_time_out_of_range_is_refused_and_the_advice_works(tmp_path, row, number, shown):
    office, workbook = Office.new(tmp_path, 2), openpyxl.Workbook()
    expected, frame = office.evaluated("F2"), office.read("A2").assign(time=1)
    for cells in [list(frame), *frame.to_numpy().tolist()]:
        workbook.active.append(cells)
    (cell := workbook.active.cell(row, frame.shape[1], number)).number_format = shown
    workbook.save(tmp_path / "A2.xlsx")
    office.plan["administrations"]["A2"]["file"] = "A2.xlsx"
    with pytest.raises(DataError, match=r"A2.xlsx: sheet 'Sheet' .* General format"):
        office.evaluated("F2")
    cell.number_format = "General"
    workbook.save(tmp_path / "A2.xlsx")
    assert office.evaluated("F2").equals(expected)


def test_a_parameter_in_an_expectation_is_refused(tmp_path):
    office = Office.new(tmp_path, 1)
    mean = {"type": "expect_column_mean_to_be_between", "column": "total", "min_value": {"$PARAMETER": "least"}}
    office.plan["data"] = {"expect": [mean]}
    with pytest.raises(PlanError, match="Write the value itself"):
        office.run()
