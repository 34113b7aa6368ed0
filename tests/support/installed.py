"""Skipping a test, with the reason, where a program that it needs is not installed."""

import os

import pytest


def need(found, what):
    """Return what was found. Without it the test skips, or fails where EQUICHAIN_REQUIRE_SERVICES is set, as in CI."""
    if not found:
        stop = pytest.fail if os.environ.get("EQUICHAIN_REQUIRE_SERVICES") else pytest.skip
        stop(f"{what} is not installed (.ci/services installs it)")
    return found
