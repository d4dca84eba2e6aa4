"""Options that many commands share."""

import click

from schemas import limits


def _ladder_name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not 0 < len(name.encode(errors="replace")) <= limits.ID_BYTES:
        raise click.BadParameter(f"a ladder's name is 1 to {limits.ID_BYTES} bytes")
    return name


ladder_option = click.option(
    "--ladder", default="default", show_default=True, callback=_ladder_name, help="The ladder's name."
)
result_format = click.option(
    "--format", "output", type=click.Choice(["table", "json"]), default="table", show_default=True
)
list_format = click.option(
    "--format", "output", type=click.Choice(["table", "json", "csv"]), default="table", show_default=True
)
