"""Headless Chromium, driven by Playwright, that can reach nothing but loopback."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tests.support.installed import need

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@dataclass
class Browser:
    page: object
    outside_requests: list = field(default_factory=list)
    """Addresses off this machine that the page asked for. None of them is fetched."""
    errors: list = field(default_factory=list)
    """Uncaught script errors."""


def chromium_path():
    """Call this first in a test whose set-up is slow, so that it skips at once."""
    return need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")


@contextmanager
def browser(width=1400, height=1000, **context_options):
    """`with browser() as seen: seen.page.goto(path.as_uri())`. Options go to Playwright's `new_context`."""
    executable = chromium_path()
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable, args=QUIET)
        try:
            context = chromium.new_context(viewport={"width": width, "height": height}, **context_options)
            context.set_default_timeout(120_000)
            seen = Browser(context.new_page())
            context.route(_outside, lambda route: (seen.outside_requests.append(route.request.url), route.abort()))
            seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
            yield seen
        finally:
            chromium.close()


def _outside(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "data", "blob", "about") and parts.hostname != "127.0.0.1"
