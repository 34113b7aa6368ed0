"""The options of `equichain serve`, and what it refuses at start-up."""

import datetime
import socket
import subprocess

import pytest
from click.testing import CliRunner

from equichain.cli.main import main
from equichain.service import schedules
from tests.support.operating import (
    equichain,
)
from tests.support.prefect_server import environment_without_server


def test_cron_is_read_as_prefects_scheduler_reads_it():
    friday = datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC)
    mondays = schedules.cron("--cron", "0 6 ? * MON", "America/Chicago")
    first = schedules.next_tick(mondays, friday)
    assert first == datetime.datetime(2027, 1, 4, 12, tzinfo=datetime.UTC)
    assert schedules.next_tick(mondays, first) == first + datetime.timedelta(days=7)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--every", "5", "--cron", "* * * * *"], "not both"),
        (["--cron", "every day"], "--cron: 'every day' is not a cron expression"),
        (["--cron", "0 0 30 2 *"], "--cron: '0 0 30 2 *' never comes"),
        (["--cron", "0 0 6 * * *"], "is not a cron expression of five fields"),
        (["--timezone", "America/Chicgo"], "Did you mean 'America/Chicago'?"),
        (["--webhook", "hooks.example"], "starts with https://"),
    ],
)
def test_bad_options_are_refused(tmp_path, monkeypatch, options, expected):
    monkeypatch.setenv("EQUICHAIN_HOME", str(tmp_path / "home"))
    (tmp_path / "equating.toml").touch()
    result = CliRunner().invoke(main, ["serve", str(tmp_path), *options], catch_exceptions=False)
    assert (result.exit_code, expected in result.stderr) == (2, True), result.stderr


def test_a_folder_without_programs_and_a_port_in_use_are_refused(tmp_path):
    def refusal(port):
        command, environment = equichain("serve", tmp_path, "--port", port), environment_without_server(tmp_path / ".h")
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 2
        return done.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "there is no equating.toml" in refusal(port := taken.getsockname()[1])
        (tmp_path / "equating.toml").touch()
        assert f"port {port}: Address already in use. Choose another with --port." in refusal(port)
