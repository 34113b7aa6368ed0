"""`equichain schema`."""

import json

import click


@click.command("schema")
def command() -> None:
    """Print the plan's JSON Schema, for editors to complete and check it."""
    from equichain.schemas.written_plan import WrittenPlan

    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **WrittenPlan.model_json_schema()}
    click.echo(json.dumps(schema, indent=2))
