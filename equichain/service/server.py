"""Choosing the Prefect server for a command. Importing this module loads nothing of Prefect.

with prefect_server() as server:
    from equichain.flows.equate import ...   # imports overlap the server's start
    server.wait()
"""

import os
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from equichain.errors import EquichainError
from equichain.home import home, new_password, running_server, saved_password, sole_server
from equichain.service.launch import NO_USAGE_DATA, OwnServer, own_server
from equichain.tasks.pending_records import send_pending_records

LOOPBACK = ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Server:
    """The server to which this process's flows report."""

    api_url: str
    own: OwnServer | None = None
    """Its process, if this command started it."""
    embedded: bool = False

    @property
    def ui_url(self) -> str | None:
        """Where a person can watch, if anywhere."""
        return None if self.embedded else _without_credentials(self.api_url).rstrip("/").removesuffix("/api")

    def wait(self) -> None:
        """Block until the server answers, or say why it does not."""
        if self.own:
            self.own.wait()
        else:
            _greet(_without_credentials(self.api_url))


@contextmanager
def prefect_server() -> Iterator[Server]:
    """Use `PREFECT_API_URL`, else this user's running `serve`, else an embedded server for the block's length."""
    with ExitStack() as stack:
        if url := os.environ.get("PREFECT_API_URL"):
            server, password = Server(url), None
        elif url := running_server():
            server, password = Server(url), saved_password()
        else:
            _say_what_is_passed_over()
            password = new_password()
            embedded = stack.enter_context(own_server(password))
            server = Server(embedded.api_url, embedded, embedded=True)
        stack.enter_context(reporting_to(server.api_url, password))
        yield server


@contextmanager
def watched_server(port: int) -> Iterator[Server]:
    """For `serve`: use `PREFECT_API_URL`, or start a server with its UI that this user's other commands will find."""
    with ExitStack() as stack:
        address = stack.enter_context(sole_server())
        if url := os.environ.get("PREFECT_API_URL"):
            server, password = Server(url), None
        else:
            _say_what_is_passed_over()
            password = saved_password()
            own = stack.enter_context(own_server(password, port=port, embedded=False))
            server = Server(own.api_url, own)
            address.write_text(own.api_url, encoding="utf-8")  # Callers queue at the port until it answers.
            stack.callback(address.unlink, missing_ok=True)
        stack.enter_context(reporting_to(server.api_url, password))
        yield server


@contextmanager
def reporting_to(api_url: str, password: str | None) -> Iterator[None]:
    """Point this process and its children at a server. A password means that the server is one of ours."""
    settings: dict[str, str | None] = {**NO_USAGE_DATA, "PREFECT_API_URL": api_url}
    if _host(api_url) in LOOPBACK:
        direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), *LOOPBACK]))
        settings |= dict.fromkeys(("no_proxy", "NO_PROXY"), "*" if direct.startswith("*,") else direct)
    if password:
        settings |= {
            "PREFECT_API_AUTH_STRING": password,
            "PREFECT_HOME": str(home() / "prefect"),
            "PREFECT_PROFILES_PATH": str(home() / "prefect" / "profiles.toml"),
            "PREFECT_PROFILE": None,
            "PREFECT_API_KEY": None,
            "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
        }
    before = {name: os.environ.get(name) for name in settings.keys() - NO_USAGE_DATA.keys()}
    _set_environment(settings)
    if "prefect.context" in sys.modules and any(before[name] != settings[name] for name in before if "PREFECT" in name):
        sys.modules["prefect.context"].refresh_global_settings_context()
    try:
        yield
    finally:
        send_pending_records()
        _set_environment(before)


def _say_what_is_passed_over() -> None:
    """Settings of the user's own Prefect. Drafts go to another server or database only when that is asked for."""
    folder, notes = os.environ.get("PREFECT_HOME", "~/.prefect"), []
    with suppress(OSError, RuntimeError, ValueError, KeyError, TypeError):
        path = Path(os.environ.get("PREFECT_PROFILES_PATH", f"{folder}/profiles.toml")).expanduser()
        profiles = tomllib.loads(path.read_text(encoding="utf-8"))
        name = os.environ.get("PREFECT_PROFILE") or profiles["active"]
        url = _without_credentials(profiles["profiles"][name]["PREFECT_API_URL"])
        notes.append(f"The server of your Prefect profile '{name}' is not used. To use it, set PREFECT_API_URL={url}")
    if (old := "PREFECT_API_DATABASE_CONNECTION_URL") in os.environ:
        notes.append(f"{old} is not used. `equichain serve` takes {old.replace('API', 'SERVER')}.")
    sys.stderr.writelines(f"{note}\n" for note in notes)


def _set_environment(settings: Mapping[str, str | None]) -> None:
    for name, value in settings.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _host(api_url: str) -> str:
    try:
        parts = urlsplit(api_url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise EquichainError("PREFECT_API_URL is not a web address. It should look like http://127.0.0.1:4200/api.")


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _greet(shown: str) -> None:
    import httpx
    from prefect.client.orchestration import get_client

    otherwise = "or unset PREFECT_API_URL to use an embedded server"
    try:
        with get_client(sync_client=True) as client:
            client.hello().json()
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status in (401, 403):
            raise EquichainError(
                f"The Prefect server at {shown} refused the password (HTTP {status}). "
                f"Set PREFECT_API_AUTH_STRING (PREFECT_API_KEY for Prefect Cloud), {otherwise}."
            ) from None
        raise EquichainError(
            f"{shown} answered HTTP {status}. A Prefect address ends in /api. Correct it, {otherwise}."
        ) from None
    except httpx.HTTPError as error:
        raise EquichainError(
            f"The Prefect server at {shown} cannot be reached ({error}). Start it, {otherwise}."
        ) from None
    except ValueError:
        raise EquichainError(
            f"{shown} is not Prefect's API, whose address ends in /api. Correct it, {otherwise}."
        ) from None
    except RuntimeError as error:
        raise EquichainError(f"The Prefect server at {shown} cannot be used: {error}") from None
