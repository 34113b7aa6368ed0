"""`equichain serve`, as an operator meets it."""

import os
import socket
import subprocess

import httpx
import pytest
from click.testing import CliRunner

from equichain.audit.verify import verify_at
from equichain.cli.main import main
from equichain.storage.history import History
from equichain.storage.store import Store
from tests.support.browser import browser, chromium_path
from tests.support.operating import (
    data_file,
    deliver,
    equichain,
    gone,
    listening_addresses,
    save_plan,
    serving,
    webhook,
    write_program,
)
from tests.support.prefect_server import Api, environment_without_server, wait_for

NAME = "Nursing <i>&</i> *midwifery*"
ANCHOR = 'V"] <b>x</b> #1;'


def api_of(served, home):
    return Api(f"{served.url}/api", (home / "password").read_text().strip())


def in_state(api, name, state):
    def runs():
        return [run for run in api.flow_runs(name) if run["state_name"] == state]

    return wait_for(runs, f"a {state} run of {name}", 600)


def states(folder):
    history = History(Store(str(folder / "store")))
    return [history.state(form) for form in history.forms]


@pytest.mark.long
def test_a_dropped_file_is_equated_on_schedule_and_shown_in_the_ui(tmp_path):
    chromium_path()
    root, home = tmp_path / "programs", tmp_path / "home"
    program = write_program(nursing := root / "nursing", NAME, forms=3, withhold=["A3"])
    program.plan["anchors"][ANCHOR] = program.plan["anchors"].pop("V2_3")
    program.plan["links"][1]["anchor"] = ANCHOR
    program.plan["data"] = {"columns": {ANCHOR: "V2_3"}}
    save_plan(nursing, program)
    (root / "broken").mkdir()
    (root / "broken" / "equating.toml").write_text("base = ")
    environment = environment_without_server(home)

    with webhook() as (url, calls), serving(root, environment | {"EQUICHAIN_WEBHOOK": url}, "--every", 2) as served:
        api = api_of(served, home)
        assert httpx.post(f"{api.url}/flow_runs/filter", trust_env=False, timeout=120).status_code == 401
        assert (home / "password").stat().st_mode & 0o777 == 0o600
        assert api.password not in served.log.read_text()
        assert listening_addresses(served.family()) == {"127.0.0.1"}

        in_state(api, NAME, "Waiting")
        (first,) = in_state(api, NAME, "Unchanged")[-1:]
        wait_for(lambda: first["id"] not in {run["id"] for run in api.flow_runs(NAME)}, "the next quiet tick")
        assert len(served.family()) == 2, "a tick with no news starts no process"

        content = program.data["A3"].to_csv(index=False)
        with data_file(nursing, "A3").open("w") as copy:
            copy.write(content[: content.index("\n", len(content) // 2) + 1])
            copy.flush()
            (awaiting,) = in_state(api, NAME, "AwaitingFile")
            assert awaiting["state"]["message"] == "A3.csv is still open for writing."
            copy.write(content[copy.tell() :])
        (run,) = in_state(api, NAME, "Completed")
        assert run["id"] == awaiting["id"]
        assert History(Store(str(nursing / "store"))).current("F3").data["A3"].sample.n == 1500

        look_at_the_ui(served, api, run)
        assert len(in_state(api, "broken", "Failed")) == 1, "a bad plan is not retried"
        assert [(call["program"], call["event"]) for call in calls] == [("broken", "equichain.failed")]

        write_program(tmp_path / "elsewhere", "By hand", withhold=["A1", "A2"], overdue_days=3650)
        subprocess.run(equichain("run"), cwd=tmp_path / "elsewhere", env=environment, check=True)
        assert len(api.flow_runs("By hand")) == 1

        second = subprocess.run(equichain("serve", root), env=environment, capture_output=True, text=True)
        assert (second.returncode, f"already running at {served.url}" in second.stderr) == (2, True)

        family = served.family()
        served.process.terminate()
        assert served.process.wait(180) == 0
        assert all(map(gone, family))
        assert "Traceback" not in served.log.read_text()


def look_at_the_ui(served, api, run):
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    with browser() as seen:
        page = seen.page
        page.goto(served.url)
        page.locator("input[type=password]").fill(api.password)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Runs", exact=True).click()
        page.locator(f"a[href*='{run['id']}']", has_text=f"Equate {NAME}").first.click()
        expect(page.get_by_role("tab", name="Artifacts")).to_be_visible()  # The list of runs has a Task Runs tab too.
        page.get_by_role("tab", name="Task Runs").click()
        expect(page.get_by_role("link", name=f"{NAME}: validate A3")).to_be_visible()
        expect(page.get_by_text("Cached", exact=True).first).to_be_visible()
        page.get_by_role("tab", name="Artifacts").click()
        for title in ("summary", "findings", "the chain", "form F3", "form F3, plotted"):
            expect(page.get_by_text(f"{NAME}: {title}", exact=True)).to_be_visible()

        def open_artifact(key):
            (artifact,) = api.find("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}, "key": {"like_": key}})
            page.goto(f"{served.url}/artifacts/artifact/{artifact['id']}")

        open_artifact("-conversion-")
        expect(page.locator("tbody tr")).to_have_count(41)
        open_artifact("-chain-")
        expect(page.locator("svg .edgeLabel", has_text=f"tucker · {ANCHOR}").first).to_be_visible()
        open_artifact("-plot-")
        page.wait_for_function("document.querySelector('img[src^=\"data:image/svg\"][alt^=The]')?.naturalWidth > 300")

        page.goto(f"{served.url}/deployments/deployment/{run['deployment_id']}/run")
        with page.expect_response("**/create_flow_run") as submitted:
            page.get_by_role("button", name="Submit").click()
        assert submitted.value.status == 201
        assert (seen.outside_requests, seen.errors) == ([], [])
    wait_for(lambda: len(in_state(api, NAME, "Completed")) == 2, "the run started by hand")


@pytest.mark.long
def test_after_a_kill_in_mid_run_a_restart_finishes_the_work(tmp_path):
    root, home = tmp_path / "programs", tmp_path / "home"
    write_program(root, "Interrupted", forms=12)
    environment, yearly = environment_without_server(home), ("--cron", "0 0 29 2 *")

    with serving(root, environment, *yearly) as served:
        wait_for(lambda: list(root.glob("store/steps/*/*")), "the run's first step", 600)
        family = served.family()
        for process in family:
            process.kill()
    wait_for(lambda: all(map(gone, family)), "the killed processes to end")
    assert not (root / "store" / "log").exists()

    with serving(root, environment, *yearly) as served:
        api = api_of(served, home)
        in_state(api, "Interrupted", "Completed")
        assert len(in_state(api, "Interrupted", "Crashed")) == 1
        assert states(root) == ["draft"] * 12
        assert verify_at(str(root / "store")).lines == []

        (verify,) = api.find("deployments", flows={"name": {"any_": ["verify"]}})
        api.request("POST", f"/deployments/{verify['id']}/create_flow_run", {"state": {"type": "SCHEDULED"}})
        wait_for(lambda: len(served.family()) == 3, "the verification to start")
        family = served.family()
        served.process.kill()
    wait_for(lambda: all(map(gone, family)), "the server and the run to end with the command")


@pytest.mark.long
def test_on_a_shared_server_it_follows_the_folder_and_pauses_when_it_leaves(prefect_api, tmp_path):
    root = tmp_path / "shared-root"
    program = write_program(root / "joined" / "R&D", "Joined", withhold=["A2"])
    write_program(root / os.fsdecode(b"caf\xe9"), "Not UTF-8")
    environment = os.environ | {"EQUICHAIN_HOME": str(tmp_path / "home")}

    def deployments(name):
        return prefect_api.find("deployments", deployments={"name": {"like_": name}})

    with serving(root, environment, "--cron", "30 6 29 2 *", "--timezone", "America/Chicago") as served:
        (deployment,) = deployments("joined · R_D")
        schedule = deployment["schedules"][0]["schedule"]
        assert (schedule["cron"], schedule["timezone"]) == ("30 6 29 2 *", "America/Chicago")
        served.said("cannot take this folder's name")
        served.said("Joined: Waiting")

        deliver(root / "joined" / "R&D", program, "A2")
        path, body = f"/deployments/{deployment['id']}/create_flow_run", {"state": {"type": "SCHEDULED"}}
        asked = [prefect_api.request("POST", path, body)["id"] for _ in range(2)]
        one, other = wait_for(lambda: len(runs := in_state(prefect_api, "Joined", "Completed")) == 2 and runs)
        assert {one["id"], other["id"]} == set(asked)
        assert one["end_time"] < other["start_time"] or other["end_time"] < one["start_time"]

        write_program(root / "newcomer", "Newcomer", withhold=["A1", "A2"], overdue_days=3650)
        (root / "joined" / "R&D" / "equating.toml").unlink()
        wait_for(lambda: deployments("newcomer") and not deployments("joined · R_D"), "the deployments to follow")
    assert [each["paused"] for each in deployments("newcomer")] == [True]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--every", "5", "--cron", "* * * * *"], "not both"),
        (["--cron", "every day"], "--cron: 'every day' is not a cron expression"),
        (["--cron", "0 0 30 2 *"], "--cron: '0 0 30 2 *' never comes"),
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
