"""The records on the `matches` topic. Unknown fields are ignored."""

from datetime import datetime
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct

from ladderline.schemas import limits
from ladderline.schemas.described import says
from ladderline.schemas.model import ModelSettings

T = TypeVar("T")

Id = Annotated[str, Meta(min_length=1, max_length=limits.ID_BYTES, description="Opaque, case-sensitive.")]
Label = Annotated[str, Meta(max_length=limits.ID_BYTES)]
Points = Annotated[float, Meta(ge=-limits.RATING, le=limits.RATING)]
WholePoints = Annotated[int, Meta(ge=-limits.RATING, le=limits.RATING)]
Items = Annotated[list[T], Meta(min_length=1, max_length=limits.COMMAND_ITEMS)]
_Finite = Annotated[float, Meta(ge=-limits.SIDE_SCORE, le=limits.SIDE_SCORE)]


class Participant(Struct, omit_defaults=True, gc=False):
    """A player as they appeared in one match."""

    id: Annotated[Id, says("Opaque, case-sensitive text. Send a number as a string.")]
    name: Annotated[Label | None, says("The display name. The latest is kept.")] = None
    race: Annotated[Label | None, says("The race, faction, class or hero played.")] = None
    party: Annotated[Label | None, says("The same for team-mates who queued together.")] = None
    stats: Annotated[
        Annotated[dict[Id, _Finite], Meta(max_length=limits.STATS)] | None,
        says("Up to 16 numbers by name. They inform predictions, and never the rating."),
    ] = None
    share: Annotated[
        Annotated[float, Meta(ge=0, le=1, description="The part of the match played.")] | None,
        says("The part of the match played. The default is 1."),
    ] = None
    left: Annotated[bool | None, says("A leaver has lost, whatever their side did.")] = None
    bot: Annotated[bool | None, says("A bot has a skill, and is never ranked.")] = None
    role: Annotated[Label | None, says("The position played, such as `tank`.")] = None
    group: Annotated[Label | None, says("A region, country or clan. The latest is kept.")] = None


class Side(Struct, omit_defaults=True, gc=False):
    """Every side gives a `score` (higher wins) or a `rank` (1 is best). Equal values are a draw."""

    players: list[Participant]
    score: Annotated[
        _Finite | None, says("It is stored to 7 digits, and who won is decided before rounding.")
    ] = None
    rank: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    advantage: Annotated[bool | None, says("True for the side at home, or moving first.")] = None


class Result(Struct, kw_only=True, omit_defaults=True, gc=False):
    """What happened in a match: 2 to 250 sides, with up to 250 players in all.

    Where sides give both, `rank` decides the result and `score` only the margin, unless `decided_by` is
    `score`.
    """

    match_id: Annotated[Id, says("Unique within the ladder. It is how a repeat is known.")]
    played_at: Annotated[
        datetime,
        Meta(
            tz=True,
            description="RFC 3339 with a zone, from the year 1000 to a day after the record's timestamp.",
        ),
    ]
    sides: list[Side]
    map: Annotated[
        Label | None, says("In a map, race or format, letter case and stray spaces make no difference.")
    ] = None
    format: Annotated[Label | None, says("Such as `bo3`.")] = None
    importance: Annotated[
        Annotated[float, Meta(ge=0, le=limits.IMPORTANCE)] | None,
        says("Scales the change in rating; by default 1."),
    ] = None
    rated: Annotated[bool | None, says("False stores and shows the match, and moves nothing.")] = None
    decided_by: Literal["rank", "score"] | None = None

    @property
    def size(self) -> int:
        """How many players it has."""
        return sum([len(side.players) for side in self.sides])

    @property
    def is_decided_by_score(self) -> bool:
        if self.decided_by == "score" and all(side.score is not None for side in self.sides):
            return True
        return None in [side.rank for side in self.sides]


class Match(Result, kw_only=True, tag="match"):
    """A finished match, as a game server publishes it.

    Where sides give both, `rank` decides the result and `score` only the margin, unless `decided_by` is
    `score`. Unknown fields are ignored.
    """

    ladder: Annotated[Id, says("The rating pool: a game, mode or region. It exists from its first match.")]


class Command(Struct, kw_only=True, omit_defaults=True):
    """What every operator's command has. A repeated `command_id` changes nothing.

    No one checks an event for typos: a void, correction or ban of something unknown waits for it to arrive.
    An applied command gives at least one message on `rating-changes`, and a refused one goes to `rejects`.
    No void, correction, ban or merge reaches a match that has been sealed into the archive.
    """

    ladder: Id
    command_id: Id
    reason: Annotated[str, Meta(max_length=1_000)] | None = None

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Void(Command, kw_only=True, tag="void"):
    """Takes matches out of every count. They stay in the history, marked void."""

    match_ids: Items[Id]


class Correct(Command, kw_only=True, tag="correct"):
    """Replaces what matches say. A void match stays void unless `restore` is set."""

    matches: Items[Result]
    restore: bool = False


class Ban(Command, kw_only=True, tag="ban"):
    """Takes players' matches, past and future, out of every count."""

    players: Items[Id]


class Merge(Command, kw_only=True, tag="merge"):
    """Gives the matches of `player`, past and future, to the account `into`."""

    player: Id
    into: Id


class Unban(Command, kw_only=True, tag="unban"):
    """Takes a ban back. The players' matches count again, those played meanwhile too."""

    players: Items[Id]


class Unmerge(Command, kw_only=True, tag="unmerge"):
    """Takes a merge back. `player` is the id that was merged away, and gets its own matches again."""

    player: Id


class Rename(Command, kw_only=True, tag="rename"):
    """Sets a display name, which no match then changes. An empty one lets matches name the player again."""

    player: Id
    name: Label


class DeleteLadder(Command, kw_only=True, tag="delete-ladder"):
    """Removes the ladder. For 7 days, a retry of one of its matches does not bring it back."""


class Erase(Command, kw_only=True, tag="erase"):
    """Swaps players' ids and names for anonymous ids. Their matches stay."""

    players: Items[Id]


class SeededPlayer(Struct, omit_defaults=True):
    """A rating brought from elsewhere, in points."""

    id: Id
    rating: Points
    deviation: Annotated[float, Meta(ge=1, le=1_000)] | None = None
    name: Label | None = None
    floor: WholePoints | None = None
    matches: Annotated[int, Meta(ge=0, le=10**7, description="How many it was earned over.")] | None = None
    skill: Annotated[Points | None, says("Unset, it is that of the ladder's players of this rating.")] = None


class Seed(Command, kw_only=True, tag="seed"):
    """Starts players who have not yet played from existing ratings."""

    players: Items[SeededPlayer]


class SetFloor(Command, kw_only=True, tag="set-floor"):
    """Moves a player's floor up or down, or removes it with `null`. A lower tier lowers the peak too."""

    player: Id
    floor: WholePoints | None


class Season(Command, kw_only=True, tag="season"):
    """Ends a season: keeps the standings under `name`, and resets context and season counts."""

    name: Id | None = None
    keep_floors: bool = True
    soft_reset: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        says("Pulls ratings this share of the way to the middle, clears floors, and starts placement."),
    ] = None


class Resort(Command, kw_only=True, tag="resort"):
    """Rates the history so far again in order of time, as `publish --backfill` asks."""


class Rebuild(Command, kw_only=True, tag="rebuild"):
    """Recreates the ladder from the log, under `settings` from its first match if they are given."""

    settings: Annotated[
        ModelSettings | None, says("A setting that is left out takes its built-in default.")
    ] = None


class Rerate(Command, kw_only=True, tag="rerate"):
    """Rates the stored history again, with solves on `rate`'s schedule, and raises the epoch.

    `publish` sends it after a first import. Peaks are worked out afresh, and seeded or set floors stay.
    """


class Configure(Command, kw_only=True, tag="settings"):
    """Changes the model's settings from here on. A rater sends it when its config has changed."""

    settings: ModelSettings


class Archive(Command, kw_only=True, tag="archive"):
    """Asks the rater to seal the matches dated `before` then, and to put a new snapshot in the archive."""

    before: Annotated[datetime, Meta(tz=True, description="It cannot be later than the record's timestamp.")]


class Corrections(Struct):
    """The gaps of those who played since the last solve or whose gap has moved, as columns."""

    player: Annotated[list[Id], Meta(max_length=limits.COMMAND_ITEMS)] = []
    gap: Annotated[
        list[Annotated[float, Meta(ge=-1e6, le=1e6)]], says("Smoothed less filtered skill, in log-odds.")
    ] = []


class Insights(Struct):
    """The metrics engine's new values, as columns."""

    player: Annotated[list[Id], Meta(max_length=limits.COMMAND_ITEMS)] = []
    poe: list[_Finite] = []
    clutch: list[_Finite | None] = []
    entropy: list[_Finite] = []
    activity_points: list[_Finite] = []
    farming: list[bool] = []
    smurf: list[bool] = []


class Solve(Struct, kw_only=True, tag="solve"):
    """One part of a solve. Only the solver sends these.

    It names its snapshot: the ladder's first `matches` matches, at `revision`.
    """

    ladder: Id
    solve_id: Id
    revision: int
    matches: Annotated[int, Meta(ge=0, le=limits.MATCHES)]
    part: Annotated[int, Meta(ge=0)]
    parts: Annotated[int, Meta(ge=1)]
    clock: Annotated[int, Meta(ge=-(2**62), le=2**62, description="Match time, in µs since 1970.")]
    centre: Annotated[float, Meta(ge=-1e6, le=1e6)]
    reference: Annotated[float, Meta(ge=-1e6, le=1e6)] | None
    corrections: Corrections
    insights: Insights
    retired: Annotated[
        list[Id], Meta(max_length=limits.COMMAND_ITEMS, description="Players who have stopped being active.")
    ] = []


class Settle(Struct, kw_only=True, tag="settle"):
    """Where postponed voids, bans and unbans take effect on ratings. Only a rater sends these."""

    ladder: Id
    through: Annotated[Id, says("The `command_id` of the last of them.")]


class Seal(Struct, kw_only=True, tag="seal"):
    """Drops a ladder's oldest matches, which an archive `file` now holds. Only a rater sends these.

    It is passed over if a command has changed any of those matches since the file was written.
    """

    ladder: Id
    epoch: int
    first: Annotated[int, says("How many matches had been sealed before.")]
    matches: Annotated[int, Meta(ge=1, le=limits.MATCHES)]
    before: Annotated[int, Meta(ge=-(2**62), le=2**62, description="The cut, in µs since 1970.")]
    digest: Annotated[str, says("Of what the matches say.")]
    file: Annotated[str, Meta(pattern=r"^[0-9a-f-]{1,100}\Z")]
    sha256: Annotated[str, says("Of the file.")]


class Upgrade(Struct, kw_only=True, tag="upgrade"):
    """One part of what a ladder had under an earlier release, and its log alone would not give again.

    Only a rater sends these. The upgrade takes effect at `offset`, and not where its parts lie.
    """

    ladder: Id
    upgrade_id: Id
    offset: Annotated[int, Meta(ge=0, le=2**62)]
    part: Annotated[int, Meta(ge=0)]
    parts: Annotated[int, Meta(ge=1, le=10_000)]
    kept: Annotated[bytes, says("Floors, past seasons, the audit and the ladder's counters, packed.")]


OperatorCommand = (
    Void
    | Correct
    | Ban
    | Merge
    | Erase
    | Seed
    | SetFloor
    | Season
    | Resort
    | Rebuild
    | Unban
    | Unmerge
    | Rename
    | DeleteLadder
    | Archive
)
Event = Match | OperatorCommand | Rerate | Configure | Solve | Settle | Seal | Upgrade
