"""Retrying, inside the server, a request that lost a race for SQLite's one writer.

Prefect answers 503 to these. Its Python client tries again, but its UI does not, so a click would do nothing.
"""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

PAUSES = (0.02, 0.1, 0.3, 1.0)


class RetryWhenBusy:
    def __init__(self, app: App) -> None:
        self.app = app

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        request: list[Message] = []
        for pause in PAUSES if scope["type"] == "http" else ():
            attempt = _Attempt(request, receive, send)
            try:
                await self.app(dict(scope), attempt.receive, attempt.send)
            except Exception:
                if not attempt.busy:  # Starlette raises an error again once it has answered it.
                    raise
            if not attempt.busy:
                return
            await asyncio.sleep(pause)
        await self.app(scope, _Attempt(request, receive, send).receive if request else receive, send)


class _Attempt:
    """Replays as much of the request as earlier attempts have read, and keeps a 503 from the client."""

    def __init__(self, request: list[Message], receive: Receive, send: Send) -> None:
        self._request, self._replay, self._receive, self._send = request, list(request), receive, send
        self.busy = False

    async def receive(self) -> Message:
        if self._replay:
            return self._replay.pop(0)
        self._request.append(message := await self._receive())
        return message

    async def send(self, message: Message) -> None:
        self.busy = self.busy or message.get("status") == 503
        if not self.busy:
            await self._send(message)
