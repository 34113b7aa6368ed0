"""Sending OpenLineage events, with the official client, to the one place that a user names."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import RunEvent
from openlineage.client.transport import Transport
from openlineage.client.transport.file import FileConfig, FileTransport
from openlineage.client.transport.http import HttpConfig, HttpTransport

from equichain.errors import PlanError
from equichain.storage.permissions import NEW_FILE

ENDPOINT = "api/v1/lineage"


def emit(events: Iterable[RunEvent], target: str, folder: Path = Path()) -> int:
    """Append the events to a file, relative to `folder`, or post them to a server. Returns how many went."""
    count = 0
    try:
        transport = _transport(target, folder)
        client = OpenLineageClient(transport=transport)
        if client.transport is not transport:
            raise PlanError("OPENLINEAGE_DISABLED is set, so no lineage was sent. Unset it.")
        for event in events:
            client.emit(event)
            count += 1
        client.close()
    except (OSError, RuntimeError, ValueError) as error:
        raise PlanError(f"Lineage stopped after {count:,} events: {_cause(target, error)}.") from None
    return count


def _transport(target: str, folder: Path) -> Transport:
    if "://" not in target:
        if not (path := (folder / target).absolute()).exists():
            path.touch(NEW_FILE)
        return FileTransport(FileConfig(str(path), append=True))
    if urlsplit(target).scheme not in ("http", "https"):
        raise PlanError("Lineage goes to a file, or to an http:// or https:// address. Name one of those.")
    url = target.rstrip("/").removesuffix(f"/{ENDPOINT}") + "/"
    key = os.environ.get("OPENLINEAGE_API_KEY")
    auth = {"auth": {"type": "api_key", "apiKey": key}} if key else {}
    return HttpTransport(HttpConfig.from_dict({"url": url, "retry": {"total": 2}, **auth}))


def _cause(target: str, error: Exception) -> str:
    """An address may hold a password, so neither it nor the library's message is repeated."""
    if "://" not in target:
        return f"{target} cannot be written. Name another file"
    response = getattr(error, "response", None)
    what = f"did not take them ({type(error).__name__})" if response is None else f"answered {response.status_code}"
    return f"the server {what}. Check its address, and OPENLINEAGE_API_KEY if it needs a key"
