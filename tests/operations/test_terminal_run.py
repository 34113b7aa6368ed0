"""When `equichain run` has something to do."""

from click.testing import CliRunner

from equichain.cli.main import main
from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from equichain.storage.history import History
from tests.support.operating import data_file, deliver, write_program


def test_a_run_after_a_file_is_restored_ends_the_failure(prefect_api, tmp_path):
    def run():
        done = CliRunner().invoke(main, ["run", "--plan", str(plan)], catch_exceptions=False)
        return done.exit_code, History(open_project(plan).store).entry.action, "Nothing to do" in done.stdout

    program, plan = write_program(tmp_path, "Restored"), tmp_path / "equating.toml"
    run_steps(open_project(plan))
    data_file(tmp_path, "A2").write_text("total,V1_2\n999,1\n")
    assert run() == (2, "fail", False)
    deliver(tmp_path, program, "A2")
    assert [run(), run()] == [(0, "recover", False), (0, "recover", True)]
