"""Which of a run's events an embedded server is given."""

import asyncio
import json

from equichain.service.last_task_states import LastTaskStates


def event(run, state):
    return {"text": json.dumps({"event": f"prefect.task-run.{state}", "resource": {"prefect.resource.id": run}})}


def test_only_a_passing_state_that_its_own_run_follows_is_dropped():
    sent = [{"text": '{"type": "auth"}'}, event("a", "Pending"), event("a", "Running"), event("a", "Retrying")]
    sent += [event("a", "Completed"), event("b", "Running"), event("c", "Pending"), event("c", "Running"), {}]
    queue, received = list(sent), []

    async def receive():
        return queue.pop(0)

    async def server(scope, receive, send):
        while not received or received[-1]:
            received.append(await receive())

    asyncio.run(LastTaskStates(server)({"type": "websocket", "path": "/api/events/in"}, receive, None))
    assert received == [sent[place] for place in (0, 3, 4, 5, 7, 8)]
