"""The server that a command starts for itself, and the choice between servers."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
import pytest

from equichain import EquichainError, home
from equichain.service.server import prefect_server
from tests.support.operating import gone
from tests.support.prefect_server import environment_without_server, wait_for

FLOW = """
import json, os, sys
from equichain.service.server import prefect_server

with prefect_server() as server:
    assert "prefect" not in sys.modules
    from prefect import flow, task
    server.wait()
    print(json.dumps([server.api_url, os.environ["PREFECT_API_AUTH_STRING"]]), flush=True)
    input()
    step = task(lambda: None, name="step")
    flow(lambda: [step() for _ in range(int(sys.argv[1]))], name="steps")()
"""
GREET = """
from equichain import EquichainError
from equichain.service.server import prefect_server
try:
    with prefect_server() as server:
        server.wait()
except EquichainError as error:
    print(error)
"""


def start(tmp_path, tasks, **environment):
    environment |= environment_without_server(tmp_path) | {"PREFECT_LOGGING_LEVEL": "ERROR"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", FLOW, str(tasks)], env=environment, text=True, **pipes)


def completed_tasks(database):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("select count(*) from task_run where state_name = 'Completed'").fetchone()[0]


@pytest.mark.long
def test_is_closed_to_others_records_every_task_and_stops(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        with start(tmp_path, 120, **dict.fromkeys(["HTTP_PROXY", "http_proxy", "ALL_PROXY"], address)) as command:
            url, password = json.loads(command.stdout.readline())
            (server,) = psutil.Process(command.pid).children(recursive=True)

            assert {each.laddr.ip for each in server.net_connections()} == {"127.0.0.1"}
            assert password.split(":")[1] not in " ".join(server.cmdline())
            assert server.environ()["PREFECT_SERVER_ANALYTICS_ENABLED"] == "false"
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                assert client.post("/flows/filter").status_code == 401
                foreign = {"Origin": "https://elsewhere.example", "Access-Control-Request-Method": "POST"}
                assert "access-control-allow-origin" not in client.options("/flows/", headers=foreign).headers
            command.communicate("\n")

        assert command.returncode == 0
        assert gone(server)
        assert completed_tasks(tmp_path / "prefect" / "prefect.db") == 120
        assert not (tmp_path / "users-own-prefect").exists()
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


@pytest.mark.long
def test_two_commands_at_once_each_get_a_database_and_a_killed_one_leaves_no_server(tmp_path):
    with start(tmp_path, 3) as first, start(tmp_path, 3) as second, start(tmp_path, 3) as killed:
        assert len({json.loads(command.stdout.readline())[0] for command in (first, second, killed)}) == 3
        (server,) = psutil.Process(killed.pid).children()
        killed.kill()
        first.communicate("\n")
        second.communicate("\n")
        wait_for(lambda: gone(server), "the killed command's server to stop")

    assert (first.returncode, second.returncode) == (0, 0)
    assert sorted(map(completed_tasks, (tmp_path / "prefect").glob("*.db"))) == [0, 3, 3]


@pytest.mark.long
def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "prefect").mkdir()
    (tmp_path / "prefect" / "prefect.db").write_bytes(b"not a database" * 1000)
    done = subprocess.run(
        [sys.executable, "-c", GREET], env=environment_without_server(tmp_path), capture_output=True, text=True
    )
    assert "not a database" in done.stdout
    assert f"delete {tmp_path / 'prefect'}" in done.stdout


def test_an_event_that_the_server_of_serve_has_taken_is_in_its_database(prefect_api):
    event = {"id": str(uuid4()), "event": "equichain.test", "resource": {"prefect.resource.id": "test"}}
    for _ in range(2):  # The same event may be sent again.
        prefect_api.request("POST", "/events", [event | {"occurred": datetime.now(UTC).isoformat()}])
        database = Path(os.environ["EQUICHAIN_HOME"], "prefect", "prefect.db")
        with closing(sqlite3.connect(database)) as connection:
            assert connection.execute("select id from events where event = 'equichain.test'").fetchall() == [
                (event["id"],)
            ]


def test_an_unusable_server_is_a_clear_error(prefect_api, monkeypatch):
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    with closing(socket.socket()) as unused:
        unused.bind(("127.0.0.1", 0))
        for url, password, expected in [
            (f"http://127.0.0.1:{unused.getsockname()[1]}/api", "a:b", "cannot be reached"),
            (prefect_api.url, "a:b", "refused the password"),
            (prefect_api.url.removesuffix("/api"), prefect_api.password, "ends in /api"),
            ("127.0.0.1:4200", "a:b", "is not a web address"),
        ]:
            monkeypatch.setenv("PREFECT_API_URL", url)
            with (
                temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}),
                pytest.raises(EquichainError, match=expected),
                prefect_server() as server,
            ):
                server.wait()


def test_the_address_of_a_serve_that_died_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("EQUICHAIN_HOME", str(tmp_path))
    with home.sole_server() as address:
        address.write_text("http://127.0.0.1:1/api")
        assert home.running_server() == "http://127.0.0.1:1/api"
    address.write_text("http://127.0.0.1:1/api")
    assert home.running_server() is None


def test_the_password_is_kept_and_only_its_owner_can_read_it(tmp_path, monkeypatch):
    monkeypatch.setenv("EQUICHAIN_HOME", str(tmp_path))
    password = home.saved_password()
    home.password_file().chmod(0o644)
    assert home.saved_password() == password
    assert home.password_file().stat().st_mode & 0o777 == 0o600


def test_a_profile_and_a_database_that_are_passed_over_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as workspace:
        url = f"http://127.0.0.1:{workspace.getsockname()[1]}/api/accounts/a/workspaces/w"
        (tmp_path / "users-own-prefect").mkdir()
        (tmp_path / "users-own-prefect" / "profiles.toml").write_text(
            f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{url}"\nPREFECT_API_KEY = "hunter2"\n'
        )
        database = {"PREFECT_API_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{tmp_path}/hunter2.db"}
        script = "from equichain.service.server import prefect_server\nwith prefect_server(): pass"
        environment = environment_without_server(tmp_path) | database
        said = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True).stderr

    assert f"profile 'team' is not used. To use it, set PREFECT_API_URL={url}" in said
    assert "takes PREFECT_SERVER_DATABASE_CONNECTION_URL" in said
    assert "hunter2" not in said
