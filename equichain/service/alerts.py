"""The automation that calls a webhook on a hold, a failure or an overdue file."""

from typing import cast
from uuid import UUID

from prefect.blocks.webhook import Webhook
from prefect.client.orchestration import SyncPrefectClient
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.types import SecretDict
from pydantic import SecretStr

from equichain.tasks.events import ALERTS

NAME = "equichain-alerts"
PAYLOAD = """{
  "text": {{ event.payload.text | tojson }},
  "event": {{ event.event | tojson }},
  "program": {{ event.resource.name | tojson }},
  "flow_run": {{ event.payload.flow_run | tojson }}
}"""


def install_alerts(client: SyncPrefectClient, url: str, name: str = NAME) -> UUID:
    """Create the automation, or point it at another address. Prefect keeps the address as a secret."""
    webhook = Webhook(url=SecretStr(url), headers=SecretDict({"Content-Type": "application/json"}))
    automation = AutomationCore(
        name=name,
        description="Calls the webhook when a form is held, a run fails or a file is overdue.",
        trigger=EventTrigger(expect=set(ALERTS), posture=Posture.Reactive),
        actions=[CallWebhook(block_document_id=cast(UUID, webhook.save(name, overwrite=True)), payload=PAYLOAD)],
    )
    if existing := client.read_automations_by_name(name):
        client.update_automation(existing[0].id, automation)
        return existing[0].id
    return client.create_automation(automation)
