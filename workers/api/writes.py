"""The routes that append to a ladder's log."""

from typing import Annotated

from litestar import Response, post
from litestar.params import Parameter

from ladderline.pipeline.entry.names import awaited_players, possible_names, refuse_names, with_ids
from ladderline.schemas.api import CommandReceipt, MatchReceipts
from ladderline.schemas.events import Match
from ladderline.workers.api.access import needs
from ladderline.workers.api.bodies import command_in, matches_in, read_body
from ladderline.workers.api.routing import AnyRequest, gateway, text

_Ladder = Annotated[str | None, text("For a body that names no ladder. Otherwise that is `default`.")]
_Wait = Annotated[bool, Parameter(description="Answer with the outcome, if it comes within 30 s.")]


@post("/matches", tags=["writes"], status_code=200, **needs("token"))
async def submit_matches(
    request: AnyRequest, ladder: _Ladder = None, wait: _Wait = False
) -> Response[MatchReceipts]:
    """Submits a match, or an array of up to 1,000. If one is not valid, none is taken. Safe to retry.

    A match may leave out `type` and `ladder`. After a 503 or a lost answer, send the same request again: what
    had arrived comes back as `repeat`. A write gets a 503 when Kafka has not confirmed it in 10 s.

    Once a match is `rated`, reads show its change. Two requests that wait for one match may both get the
    change, so a bot that announces results should drop repeats by id.
    """
    return await _submit(request, matches_in(await read_body(request), ladder, strict=False), wait)


@post("/record", tags=["writes"], status_code=200, **needs("operator_token"))
async def submit_by_hand(
    request: AnyRequest, ladder: _Ladder = None, wait: _Wait = False
) -> Response[MatchReceipts]:
    """As `/matches`, for results that an operator enters by hand. An unknown field is refused.

    A player's `id` may be their display name, unless it is someone's id or comes with a `name`. A name that
    several players have is refused, with their ids.
    """
    matches = matches_in(await read_body(request), ladder, strict=True)
    for name in {match.ladder for match in matches}:
        own = [match for match in matches if match.ladder == name]
        texts = list({text for match in own for text in possible_names(match)})
        bearers = await gateway(request).bearers(name, texts)
        for match in own:
            with_ids(match, bearers)
    return await _submit(request, matches, wait)


async def _submit(request: AnyRequest, matches: list[Match], wait: bool) -> Response[MatchReceipts]:
    receipts = await gateway(request).submit_matches(matches, wait=wait)
    queued = any(receipt.status == "queued" for receipt in receipts)
    return Response(MatchReceipts(receipts), status_code=202 if queued else 200)


@post("/commands", tags=["writes"], status_code=200, **needs("operator_token"))
async def submit_command(
    request: AnyRequest,
    ladder: _Ladder = None,
    wait: _Wait = False,
    dry_run: Annotated[bool, Parameter(description="Send nothing, and say who would move.")] = False,
) -> Response[CommandReceipt]:
    """Submits an operator's command. It is safe to retry with the same `command_id`.

    The API signs it. `delete-ladder` must name its ladder. A dry run copies the whole ladder into memory, one
    request at a time. An unknown field is refused, and so is a display name in place of an id.
    """
    command = command_in(await read_body(request), ladder)

    if named := awaited_players(command):
        refuse_names(await gateway(request).bearers(command.ladder, named))
    if dry_run:
        receipt = await gateway(request).try_command(command)
    else:
        receipt = await gateway(request).submit_command(command, wait=wait)
    return Response(receipt, status_code=202 if receipt.status == "queued" else 200)
