"""What only the HTTP API takes and gives: its limits, problems, requests and receipts."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ladderline.schemas.answers.board import PastSeason
from ladderline.schemas.described import says
from ladderline.schemas.events import Id
from ladderline.schemas.messages import (
    PlayerChange,
    RatingChange,
)

BATCH = 1_000  # matches in a submission, and players in a look-up or a queue
BODY_BYTES = 4 * 2**20
PAGE = 200  # rows, or entries of a history
GAMES = 99  # in a series
ENTRANTS = 128  # in a bracket


class Problem(Struct, omit_defaults=True):
    """The body of every answer with a status of 400 or more."""

    error: str
    code: Annotated[
        Literal["catching_up"] | None, says("Only on the 503 of a ladder that is being refilled or upgraded.")
    ] = None


class LadderNames(Struct):
    ladders: list[str]


class Version(Struct):
    version: Annotated[str, says("Opaque. It changes whenever the ladder may have.")]


class Access(Struct):
    """What the request's token opens."""

    record: Annotated[bool, says("`POST /v1/matches`, or with `operate`, `POST /v1/record`.")]
    operate: Annotated[bool, says("Commands, flags and `POST /v1/record`.")]


class Players(Struct, forbid_unknown_fields=True):
    players: Annotated[list[Id], Meta(max_length=BATCH)]


class Queue(Struct, forbid_unknown_fields=True):
    players: Annotated[list[Id], Meta(max_length=BATCH, description="Longest wait first, each once.")]
    seed: Annotated[int, Meta(ge=0, le=2**53, description="The same seed gives the same pairs.")] | None = (
        None
    )


class Skill(Struct):
    player: str
    skill: float
    deviation: float
    matches: int
    known: Annotated[bool, says("False for an id that the ladder has not seen. It has a newcomer's skill.")]
    banned: bool


class Skills(Struct):
    players: Annotated[list[Skill], says("In the order asked.")]


class Pairs(Struct):
    pairs: list[list[str]]
    waiting: Annotated[list[str], says("Left over for the next round.")]
    banned: Annotated[list[str], says("Not paired, since their matches would not count.")]
    sorting: Annotated[float, says("How tightly the policy pairs. At 0, or with no policy, at random.")]


class Advice(Struct):
    """The policy in paragraphs of plain words."""

    advice: list[str]
    health: list[str]
    out_of_date: Annotated[
        bool, says("Whether the ladder has changed by a tenth since this was worked out.")
    ] = False


class Seasons(Struct):
    seasons: list[PastSeason]


class PlayerRank(Struct):
    player: str
    rank: Annotated[int | None, says("Null for a player who is not listed.")]
    ranked: bool


class MatchReceipt(Struct):
    ladder: str
    match_id: str
    status: Annotated[
        Literal["queued", "rated", "repeat", "rejected"],
        says(
            "`queued` (HTTP 202): Kafka has it. That is the answer without `wait`, after 30 s, or when "
            "20,000 events are being waited for. `repeat`: the ladder had it already."
        ),
    ]
    change: Annotated[
        RatingChange | None,
        says(
            "The message on `rating-changes`, once rated. It has no players if the match is unrated, or was"
            " voided in advance."
        ),
    ] = None
    reason: Annotated[str | None, says("Why it was rejected.")] = None
    ranks: Annotated[
        list[PlayerRank], says("Of the players in `change`, in its order, as of the answer.")
    ] = []


class MatchReceipts(Struct):
    matches: Annotated[list[MatchReceipt], says("In the order sent.")]


class CommandReceipt(Struct):
    ladder: str
    command_id: str
    status: Literal["queued", "applied", "repeat", "rejected", "dry-run"]
    moved: Annotated[int, says("How many players it changed, or would.")] = 0
    players: Annotated[
        list[PlayerChange], says("The first 1,000. A dry run lists changes of tier first, then the greatest.")
    ] = []
    reason: str | None = None
    names: Annotated[dict[str, str], says("In a dry run, the display names of `players`, by id.")] = {}
    sealed_before: Annotated[
        datetime | None, says("The ladder's cut. No void, correction, ban or merge reaches a sealed match.")
    ] = None
