"""`equichain serve`, as an operator meets it."""

import subprocess
from types import SimpleNamespace

import httpx
import pytest

from equichain.pipeline.program_folders import one_at_a_time
from equichain.storage.history import History
from equichain.storage.store import Store
from tests.support.browser import browser, chromium_path
from tests.support.operating import (
    Row,
    data_file,
    equichain,
    gone,
    in_state,
    listening_addresses,
    published,
    save_plan,
    serving,
    states,
    told,
    webhook,
    write_program,
)
from tests.support.prefect_server import environment_without_server, wait_for

NAME = "Nursing <i>&</i> *midwifery*"
ANCHOR = 'V"] <b>x</b> #1;'


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """One `serve` with its own server, and a browser that is logged in to it. Each test adds its own programs."""
    chromium_path()
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    root, home = tmp_path_factory.mktemp("programs"), tmp_path_factory.mktemp("home")
    (root / "broken").mkdir()
    (root / "broken" / "equating.toml").write_text("base = ")
    environment = environment_without_server(home)
    with (
        webhook() as (url, calls),
        serving(root, environment | {"EQUICHAIN_WEBHOOK": url}, "--every", 2) as served,
        browser() as seen,
    ):
        seen.page.goto(served.url)
        seen.page.locator("input[type=password]").fill((api := served.api(home)).password)
        seen.page.keyboard.press("Enter")
        expect(seen.page.get_by_role("link", name="Runs", exact=True)).to_be_visible()
        yield SimpleNamespace(**locals(), page=seen.page)
        assert (seen.outside_requests, seen.errors) == ([], [])
        family = served.family()
        served.process.terminate()
        assert served.process.wait(180) == 0
        wait_for(lambda: all(map(gone, family)), "every process to end")
        assert "Traceback" not in served.log.read_text()


def see_row(office, name, state):
    office.page.goto(f"{office.served.url}/deployments")
    tag = office.page.get_by_role("row").filter(has_text=name).get_by_text(state, exact=True)
    office.expect(tag.filter(visible=True)).to_have_count(1)


def choose(office, run, action):
    """Use a run's menu, and confirm."""
    office.page.goto(f"{office.served.url}/runs/flow-run/{run['id']}")
    office.page.locator("main button[aria-haspopup=menu]").first.click()
    office.page.get_by_role("menuitem", name=action).click()
    with office.page.expect_response("**/set_state"):
        office.page.get_by_role("alertdialog").get_by_role("button").last.click()


@pytest.mark.long
def test_the_server_is_closed_to_others_and_open_to_this_users_commands(office, tmp_path):
    served, api = office.served, office.api
    assert httpx.post(f"{api.url}/flow_runs/filter", trust_env=False, timeout=120).status_code == 401
    assert (office.home / "password").stat().st_mode & 0o777 == 0o600
    assert api.password not in served.log.read_text()
    assert listening_addresses(served.family()[:2]) == {"127.0.0.1"}

    write_program(tmp_path, "By hand", withhold=["A1", "A2"], days_ago=30)
    subprocess.run(equichain("run"), cwd=tmp_path, env=office.environment, check=True)
    wait_for(lambda: ("By hand", "overdue") in told(office.calls), "the alert about a run in a terminal")

    second = subprocess.run(equichain("serve", office.root), env=office.environment, capture_output=True, text=True)
    assert (second.returncode, f"already running at {served.url}" in second.stderr) == (2, True)


@pytest.mark.long
def test_a_dropped_file_is_equated_on_schedule_and_shown_in_the_ui(office, tmp_path):
    program = write_program(tmp_path / "nursing", NAME, forms=3, withhold=["A3"])
    program.plan["anchors"][ANCHOR] = program.plan["anchors"].pop("V2_3")
    program.plan["links"][1]["anchor"] = ANCHOR
    program.plan["data"] = {"columns": {ANCHOR: "V2_3"}}
    save_plan(tmp_path / "nursing", program)
    row = Row(office.api, nursing := (tmp_path / "nursing").rename(office.root / "nursing"))
    row.shows("Waiting")

    content = program.data["A3"].to_csv(index=False)
    with data_file(nursing, "A3").open("w") as copy:
        copy.write(content[: content.index("\n", len(content) // 2) + 1])
        copy.flush()
        row.shows("AwaitingFile")
        see_row(office, "nursing", "AwaitingFile")
        assert row.bars() == ["Waiting"], "neither a tick with no news nor half a file starts a run"
        copy.write(content[copy.tell() :])
    row.shows("Completed")
    assert History(Store(str(nursing / "store"))).current("F3").data["A3"].sample.n == 1500
    assert row.runs()[-1]["tags"] == ["equichain"]

    look_at_the_run(office, row.runs()[-1])
    wait_for(lambda: row.bars() == ["Waiting", "Completed", "Completed"], "the run started by hand")


def look_at_the_run(office, run):
    page, expect, served, api = office.page, office.expect, office.served, office.api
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


@pytest.mark.long
def test_retry_runs_a_failed_program_again_and_it_stays_failed(office):
    row = Row(office.api, office.root / "broken")
    row.shows("Failed")
    (run,) = row.runs()
    choose(office, run, "Retry")
    wait_for(lambda: [(each["run_count"], each["state_name"]) for each in row.runs()] == [(2, "Failed")], "the retry")
    row.shows("Failed")
    see_row(office, "broken", "Failed")
    assert told(office.calls).count(("broken", "failed")) == 1


@pytest.mark.long
def test_cancel_pause_and_delete_do_what_they_say(office, tmp_path, monkeypatch):
    page, folder = office.page, office.root / "controlled"
    write_program(tmp_path / "controlled", "Controlled", publish="clean")
    monkeypatch.setenv("EQUICHAIN_HOME", str(office.home))
    with one_at_a_time(str(folder / "store")):  # The run waits here for its turn.
        row = Row(office.api, (tmp_path / "controlled").rename(folder))
        (run,) = in_state(office.api, "Equate Controlled", "Running")
        choose(office, run, "Cancel")
        row.shows("Cancelled")

    page.goto(f"{office.served.url}/deployments/deployment/{row.id}")
    page.get_by_role("switch").click()
    row.shows("Cancelled, Paused")
    row.retry(run)
    row.shows("Due, Paused")
    assert (row.bars(), states(folder)) == (["Completed"], ["draft", "draft"])

    office.api.request("DELETE", f"/deployments/{(deleted := row.id)}")
    row.shows("Due, Paused")
    assert (row.id != deleted, published(folder)) == (True, [])
    page.goto(f"{office.served.url}/deployments/deployment/{row.id}")
    page.get_by_role("switch").click()
    row.shows("Completed")
    assert published(folder) == ["F1", "F2"]
    assert "Controlled" not in dict(told(office.calls))
