"""Sparing an embedded server the states that a task run only passes through.

Nobody watches that server, and recording three states for each task takes most of its time. Each state's event has the
whole task run, with its start, so the last is enough.
"""

import json

from equichain.service.busy import App, Message, Receive, Send

PASSING = ("prefect.task-run.Pending", "prefect.task-run.Running")


class LastTaskStates:
    """Drops a passing state if the next event is of the same task run. One that a killed run ended in is kept."""

    def __init__(self, app: App) -> None:
        self.app = app

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if (scope["type"], scope.get("path")) != ("websocket", "/api/events/in"):
            return await self.app(scope, receive, send)
        ahead: list[Message] = []

        async def next_kept() -> Message:
            kind, run = _subject(message := ahead.pop() if ahead else await receive())
            while kind in PASSING:
                kind, next_run = _subject(following := await receive())
                if next_run != run:
                    ahead.append(following)
                    break
                message = following
            return message

        return await self.app(scope, next_kept, send)


def _subject(message: Message) -> tuple[str | None, str | None]:
    """An event's name and what it is about. Any other message has neither."""
    try:
        event = json.loads(message["text"])
        return event["event"], event["resource"]["prefect.resource.id"]
    except (KeyError, TypeError, ValueError):
        return None, None
