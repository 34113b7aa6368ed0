"""OpenLineage events, to a file and to a server on loopback."""

import json
import socket
import threading
import tomllib
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from equichain.audit.feed import send_lineage
from equichain.storage import log
from equichain.storage.references import sha256
from tests.support.damage import command, contents
from tests.support.story import shared_story


@pytest.fixture
def story(tmp_path_factory, tmp_path, monkeypatch):
    folder = shared_story(tmp_path_factory).copy(tmp_path / "program")
    monkeypatch.chdir(folder.path)
    return folder


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            mock.received.append((self.path, self.headers["Authorization"], body))
            self.send_response(mock.status)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.received, mock.status, mock.url = [], 201, f"http://127.0.0.1:{mock.server_port}"
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


def printed(*arguments):
    return [json.loads(line) for line in command("lineage", *arguments).stdout.splitlines()]


def name_target(story, target):
    plan = tomllib.loads((story.path / "equating.toml").read_text())
    story.write(plan | {"operations": {"lineage": target}})


def test_events_lead_from_each_publication_back_to_the_files(story):
    events = printed()
    starts, ends = events[::2], events[1::2]
    assert {(a["eventType"], b["eventType"], a["run"] == b["run"]) for a, b in zip(starts, ends, strict=True)} == {
        ("START", "COMPLETE", True)
    }
    assert len({uuid.UUID(event["run"]["runId"]) for event in ends}) == len(ends)

    def versions(datasets):
        return [(each["name"], each["facets"]["version"]["datasetVersion"]) for each in datasets]

    made_from = {versions(event["outputs"])[0]: versions(event["inputs"]) for event in ends}

    def sources(dataset):
        return {each for part in made_from[dataset] for each in sources(part)} if dataset in made_from else {dataset}

    files = {(f"Story/administrations/{name}", sha256((story.path / f"{name}.csv").read_bytes())) for name in "ABC"}
    assert sources(("Story/published/C", "2")) == files
    assert len(sources(("Story/published/C", "1")) & files) == 2
    assert sum(event["job"]["name"].startswith("Story.publish.") for event in ends) == 6
    assert [event["job"]["name"] for event in printed("--since", 7)] == ["Story.publish.E"] * 2


def test_a_file_and_a_server_get_the_same_events(story, server, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_API_KEY", "test-key")
    assert command("lineage", "--to", "events.jsonl").exit_code == 0
    assert command("lineage", "--to", f"{server.url}/catalogue/api/v1/lineage").exit_code == 0
    written = [json.loads(line) for line in (story.path / "events.jsonl").read_text().splitlines()]
    assert [body for *_, body in server.received] == written
    assert [event["run"]["runId"] for event in written] == [event["run"]["runId"] for event in printed()]
    assert {each[:2] for each in server.received} == {("/catalogue/api/v1/lineage", "Bearer test-key")}


def test_nothing_is_sent_by_default_whatever_the_environment_says(story, server, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_URL", server.url)
    before = contents(story.path)
    assert send_lineage(story.project, None) is None
    assert printed()
    assert contents(story.path) == before
    assert command("lineage", "--to", "events.jsonl").exit_code == 0
    assert server.received == []


def test_failures_get_a_message_without_the_password(story, server):
    server.status = 401
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        causes = {
            server.url.replace("//", "//operator:secret@"): "answered 401",
            f"http://127.0.0.1:{closed.getsockname()[1]}": "did not take them",
            "absent/events.jsonl": "cannot be written",
            "memory://events": "http:// or https://",
        }
        for target, cause in causes.items():
            result = command("lineage", "--to", target)
            assert result.exit_code == 2
            assert cause in result.stderr
            assert "secret" not in result.stderr


def test_a_server_that_refuses_gives_a_warning_that_says_how_to_catch_up(story, server):
    server.status, last = 403, log.latest(story.store)
    name_target(story, server.url)
    story.publish("G")
    assert "equichain lineage --since 8" in send_lineage(story.project, last)


@pytest.mark.long
def test_runs_and_publications_go_where_the_plan_says(story, server, prefect_api):
    name_target(story.add_form("H", "E"), server.url)
    assert command("run").exit_code == 0
    assert command("publish", "H", "--by", "psychometrician", "--override", "--reason", "Reviewed").exit_code == 0
    jobs = [body["job"]["name"] for *_, body in server.received if body["eventType"] == "COMPLETE"]
    assert jobs[-2:] == ["Story.equate.H", "Story.publish.H"]
    assert "Story.publish.E" not in jobs
    assert not any(server.url.encode() in content for content in contents(story.path / "store").values())
