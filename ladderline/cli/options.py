"""Options that many commands share."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import click

from ladderline.schemas import limits

Function = Callable[..., Any]


class Number(click.FloatRange):
    """Refuses NaN, which passes every range, ends no wait, and is null in JSON."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number", param, ctx)
        return number


def moment(text: str | None, zone: str, option: str = "--played-at") -> datetime | None:
    """The value of an option. `zone` is that of a time which names none."""
    from ladderline.pipeline.files.dates import time_zone

    if text is None:
        return None
    try:
        given = datetime.fromisoformat(text)
    except ValueError:
        raise click.UsageError(f"{option}: {text!r} is not a time such as 2026-03-01T18:04") from None
    return given if given.tzinfo else given.replace(tzinfo=time_zone(zone))


def _ladder_name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not 0 < len(name.encode(errors="replace")) <= limits.ID_BYTES:
        raise click.BadParameter(f"a ladder's name is 1 to {limits.ID_BYTES} bytes")
    return name


ladder_option = click.option(
    "--ladder", default="default", show_default=True, callback=_ladder_name, help="The ladder's name."
)
ladder_argument = click.argument("ladder", callback=_ladder_name, metavar="NAME")
result_format = click.option(
    "--format", "output", type=click.Choice(["table", "json"]), default="table", show_default=True
)
list_format = click.option(
    "--format", "output", type=click.Choice(["table", "json", "csv"]), default="table", show_default=True
)


def with_parameters(command: Function, parameters: Sequence[Callable[[Function], Function]]) -> Function:
    """Decorates the command with each, so that `--help` lists them in this order."""
    for parameter in reversed(parameters):
        command = parameter(command)
    return command
