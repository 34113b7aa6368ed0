"""What a tick makes of a program, without Prefect."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from equichain.flows.order import current_state, run_steps
from equichain.flows.pending_work import pending_work
from equichain.pipeline.program_folders import find_programs
from equichain.pipeline.project import open_project
from equichain.publishing import file_settling
from equichain.publishing.attention import clean_drafts
from equichain.publishing.signing import publish
from equichain.service import watch as watching
from equichain.service.watch import Watch
from tests.support.operating import data_file, deliver, save_plan, spoil_anchor, write_program
from tests.support.outcomes import record_outcome
from tests.support.prefect_server import wait_for


def found(folder):
    (program,) = find_programs(folder)
    return program


def run(folder):
    return run_steps(open_project(folder / "equating.toml"))


def test_programs_are_found_at_any_depth_and_their_stores_mirror_their_folders(tmp_path):
    for folder in ("a", "a/resit", "a/store/x", "b/c", ".trash/d", "store"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "equating.toml").touch()

    assert {each.label: each.store for each in find_programs(tmp_path, "s3://bucket/stores/")} == {
        label: f"s3://bucket/stores/{label}" for label in ("a", "a/resit", "b/c", "store")
    }
    assert [each.store for each in find_programs(tmp_path / "a" / "equating.toml")] == [str(tmp_path / "a" / "store")]


def test_a_tick_without_news_opens_no_data_file_and_a_rewritten_file_is_news(tmp_path, monkeypatch):
    program = write_program(tmp_path, "Quiet")
    run(tmp_path)
    watch = Watch(found(tmp_path))
    assert not watch.check().needs_run
    with monkeypatch.context() as patched:
        patched.setattr(watching, "open_project", None)
        assert (watch.check().needs_run, watch.check().all_clear) == (False, True)

    path = data_file(tmp_path, "A2")
    before = path.stat()
    program.data["A2"] = program.data["A2"][::-1]
    deliver(tmp_path, program, "A2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert watch.check().needs_run


def test_a_fresh_file_is_left_alone_even_if_the_copy_kept_an_old_time(tmp_path, monkeypatch):
    write_program(tmp_path, "Fresh", settle_seconds=600)
    os.utime(data_file(tmp_path, "A2"), (0, 0))
    assert "A2.csv changed in the last 600 seconds" in pending_work(found(tmp_path)).arriving.reason

    later = time.time() + 601
    monkeypatch.setattr(file_settling.time, "time", lambda: later)
    assert pending_work(found(tmp_path)).arriving is None


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux tells which files are open for writing")
def test_a_copy_that_has_stalled_is_not_taken_for_the_whole(tmp_path):
    write_program(tmp_path, "Stalled")
    with data_file(tmp_path, "A2").open("a"):
        arriving = wait_for(lambda: pending_work(found(tmp_path)).arriving)
    assert arriving.reason == "A2.csv is still open for writing."
    wait_for(lambda: not pending_work(found(tmp_path)).arriving)


def test_a_marker_file_vouches_only_for_what_came_before_it(tmp_path):
    program = write_program(tmp_path, "Marked", ready_suffix=".done")
    (tmp_path / "data" / "A1.csv.done").touch()
    assert pending_work(found(tmp_path)).arriving.reason == "A2.csv has no A2.csv.done that is at least as new."
    (marker := tmp_path / "data" / "A2.csv.done").touch()
    assert pending_work(found(tmp_path)).arriving is None

    path = data_file(tmp_path, "A2")
    wait_for(lambda: deliver(tmp_path, program, "A2") or path.stat().st_ctime > marker.stat().st_ctime)
    assert "A2.csv.done" in pending_work(found(tmp_path)).arriving.reason


def test_a_file_that_becomes_overdue_is_news_once(tmp_path):
    program = write_program(tmp_path, "Late", withhold=["A2"], days_ago=14)
    run(tmp_path)
    watch = Watch(found(tmp_path))
    assert (watch.check().needs_run, watch.check().state) == (False, "Waiting")

    program.plan["operations"]["overdue_days"] = 13
    save_plan(tmp_path, program)
    assert (watch.check().needs_run, watch.check().state) == (True, "Overdue")
    record_outcome(tmp_path / "equating.toml")
    assert (watch.check(afresh=True).needs_run, watch.check().state) == (False, "Overdue")


def test_only_drafts_with_nothing_against_them_or_their_chain_are_clean(tmp_path):
    program = write_program(tmp_path, "Clean", forms=3)
    assert clean_drafts(run(tmp_path)) == []

    program.plan["operations"]["publish"] = "clean"
    save_plan(tmp_path, program)
    project = open_project(tmp_path / "equating.toml")
    assert clean_drafts(current_state(project)) == ["F1", "F2", "F3"]

    program.data["A3"] = program.data["A3"][:45]
    deliver(tmp_path, program, "A3")
    done = run(tmp_path)
    assert {finding.level for finding in done.draft("F3").findings} - {"note"} == {"warning"}
    assert clean_drafts(done) == ["F1", "F2"]

    publish(current_state(project), "F2", "psychometrician")
    spoil_anchor(tmp_path, program)
    assert clean_drafts(run(tmp_path)) == []


def test_a_sweep_with_no_news_loads_neither_prefect_nor_great_expectations(tmp_path):
    write_program(tmp_path / "one", "Swept")
    script = """
import sys
from equichain.cli.main import main
main(["portfolio", sys.argv[1]], standalone_mode=False)
print({"prefect", "great_expectations"} & set(sys.modules))
"""
    run(tmp_path / "one")
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["1 program, of which 0 ran.", "set()"]
