"""A request that finds SQLite busy is tried again inside the server."""

import asyncio

import httpx
import pytest
from fastapi import FastAPI
from fastapi.responses import JSONResponse

from equichain.service import busy


@pytest.mark.parametrize(("faults", "status", "attempts"), [(0, 200, 1), (2, 200, 3), (9, 503, 5)])
def test_the_whole_request_is_replayed_a_few_times(monkeypatch, faults, status, attempts):
    monkeypatch.setattr(busy, "PAUSES", (0,) * 4)
    app, bodies = FastAPI(exception_handlers={Exception: lambda *_: JSONResponse({}, 503)}), []

    @app.post("/")
    async def create(body: dict):
        bodies.append(body)
        if len(bodies) <= faults:
            raise RuntimeError("database is locked")

    async def post():
        transport = httpx.ASGITransport(busy.RetryWhenBusy(app), raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.post("http://127.0.0.1/", json={"name": "run"})

    assert asyncio.run(post()).status_code == status
    assert bodies == [{"name": "run"}] * attempts
