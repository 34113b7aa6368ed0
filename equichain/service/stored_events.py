"""Answering a request that posts our events only once they are in the server's database.

Prefect answers at once and stores them a moment later. A run would note an alert as sent, and a kill would lose it.
"""

import asyncio
import json

import httpx

from equichain.service.busy import App, Message, Receive, Send

PATH = "/api/events"
LONGEST_WAIT = 30


class AnswerOnceStored:
    """If they are not stored in time, the request fails, and so the next run sends them again."""

    def __init__(self, app: App) -> None:
        self.app = app

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if (scope.get("method"), scope.get("path")) != ("POST", PATH):
            return await self.app(scope, receive, send)
        body, headers = bytearray(), [each for each in scope["headers"] if each[0] != b"content-length"]

        async def read() -> Message:
            body.extend((message := await receive()).get("body", b""))
            return message

        async def answer(message: Message) -> None:
            taken = json.loads(body) if message.get("status") == 204 else []
            if ids := {event["id"] for event in taken if event["event"].startswith("equichain.") and "id" in event}:
                await asyncio.wait_for(self._stored(ids, headers), LONGEST_WAIT)
            await send(message)

        return await self.app(scope, read, answer)

    async def _stored(self, ids: set[str], headers: list[tuple[bytes, bytes]]) -> None:
        query = {"filter": {"id": {"id": list(ids)}}, "limit": 1}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(self.app), headers=headers) as this_server:
            while (await this_server.post(f"http://127.0.0.1{PATH}/filter", json=query)).json()["total"] < len(ids):
                await asyncio.sleep(0.2)
