"""`podsize schema`."""

import click

from podsize._cli.output import print_json


@click.command("schema")
@click.argument(
    "name", type=click.Choice(["policy", "plan", "recommend", "diff", "verify", "nodes"])
)
def command(name: str) -> None:
    """Print the JSON Schema of the policy, or of a command's JSON.

    \b
    Example:
      podsize schema policy > podsize.schema.json
    """
    from podsize._reports.schemas import json_schema

    print_json(json_schema(name))
