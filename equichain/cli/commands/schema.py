"""`equichain schema`."""

import json

import click


@click.command("schema")
def command() -> None:
    """Print the plan's JSON Schema, for editors to complete and check it."""
    from equichain.schemas.plan import Plan

    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Plan.model_json_schema()}
    click.echo(json.dumps(schema, indent=2))
