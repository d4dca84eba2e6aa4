"""The parts of a ladder that are not arrays, and the layouts of its own tables. All of it is stored."""

from datetime import datetime

import numpy as np
from msgspec import Struct

from ladderline.pipeline.insight.metrics import TALLY
from ladderline.pipeline.rating.layouts import PLAYED_BYTES
from ladderline.pipeline.rating.units import NEVER
from ladderline.schemas.events import Result
from ladderline.schemas.model import ModelSettings

# Raise this with any change that makes a log give other messages. Raters then upgrade each ladder.
ENGINE = 3
# And this with any change to what is stored. `upgrades` then needs the layouts that it replaces.
FORMAT = 3

# What a command did to one player. `appearances` places it among the player's matches.
ADJUSTMENT = np.dtype(
    [
        ("player", "<i4"),
        ("previous", "<i4"),
        ("appearances", "<i4"),
        ("audit_start", "<u4"),  # the command's line in the audit log
        ("audit_end", "<u4"),
        ("rating_before", "<f4"),
        ("rating_after", "<f4"),
        ("skill_before", "<f4"),
        ("skill_after", "<f4"),
        ("peak_before", "<f4"),
        ("peak_after", "<f4"),
        ("granted_floor_before", "<i2"),
        ("granted_floor_after", "<i2"),
    ]
)

# A player's place when a season ended, in points. Each season's rows are in order of rank.
FINAL_STANDING = np.dtype(
    [
        ("player", "<i4"),
        ("score", "<f8"),
        ("skill", "<f8"),
        ("deviation", "<f8"),
        ("matches", "<i4"),
        ("wins", "<i4"),
        ("losses", "<i4"),
        ("draws", "<i4"),
        ("season_matches", "<i4"),
        ("floor", "<i2"),
        ("rating", "<f8"),
        ("season_wins", "<i4"),
        ("season_losses", "<i4"),
        ("season_draws", "<i4"),
        ("ranked", "?"),
        ("peak", "<f8"),
        ("held", "i1"),  # the number of their tier among the season's, or NONE
    ]
)

# A run of matches that were published from one file. The last three fields are a `publishing.Source`.
SOURCE = np.dtype([("first", "<i4"), ("end", "<i4"), ("series", "<i8"), ("name", "<i8"), ("files", "<i8")])

# The row that stands for a match since `publish --sync` corrected or voided it. A match's last entry holds.
SYNCED = np.dtype([("match", "<i4"), ("version", "<i8")])

# Of a match that a deleted ladder of this name had: a hash of its id and its fingerprint. They are in order.
DELETED_MATCH = np.dtype("S16")

# All that is left of a player's sealed matches: where they stood after the last, and some points for a chart.
OPENING_PLAYER = np.dtype(
    [
        ("played", "u1", (PLAYED_BYTES,)),  # the start of their PLAYER row
        ("tally", TALLY),
        ("granted_floor", "<i2"),
        ("rated", "<i4"),  # how many of those matches have a ledger
        ("first_point", "<i4"),  # among the CAREER_POINT rows
        ("points", "u1"),
    ]
)

# Where a player stood before one of their sealed matches. `number` counts from their first.
CAREER_POINT = np.dtype(
    [
        ("number", "<i4"),
        ("played_at", "<i8"),
        *((name, "<f8") for name in ("rating", "peak")),  # which may lie just at a tier's start
        *((name, "<f4") for name in ("skill", "deviation")),
        ("granted_floor", "<i2"),
        ("settled", "?"),
    ]
)


class Progress(Struct):
    """What changes with nearly every record."""

    offset: int = 0  # every record before this one in the home partition has been applied
    epoch: int = 1
    sequence: int = 0
    revision: int = 0  # counts solves and commands; a solve made at another revision is dropped
    unsolved: bool = False
    reference: float | None = None  # μ_ref, once a solve has set it
    solved_at: int | None = None  # in match time
    solve_id: str | None = None  # the solve whose parts are arriving
    next_part: int = 0
    smoothed_matches: int = 0  # with no solver: how many counted at the last smoothing,
    smoothed_revision: int = 0  # and the revision then
    last_match_sent: int = 0  # the latest timestamp of a new match's record, or else the first record's


class Turn(Struct):
    """A point in the history that a replay has to honour: new settings, or else a new season."""

    matches: int
    clock: int
    settings: ModelSettings | None
    keep_floors: bool = True
    soft_reset: float | None = None
    is_sealed: bool = False  # then `matches` counts back from the first match that is not


class Segment(Struct):
    """A run of sealed matches, and the archive's file that holds them."""

    file: str
    sha256: str
    matches: int
    before: int  # the cut


class EndedSeason(Struct):
    name: str
    clock: int
    first_row: int  # among the FINAL_STANDING rows
    players: int
    tier_width: int
    tiers: dict[str, int] = {}  # the setting, as it was


class Waiting(Struct):
    """What commands have asked for a match that has not yet arrived."""

    void: bool = False
    result: Result | None = None


class AuditRecord(Struct):
    """A command that was applied. Players are numbers, so that `erase` leaves no id here."""

    command_id: str
    type: str
    sent_at: datetime
    reason: str | None
    players: list[int]
    match_ids: list[str]
    moved: int
    fingerprint: int


class Postponed(Struct):
    """A void, ban or unban whose replay is yet to come."""

    record: AuditRecord
    voided: list[int]  # rows of matches
    accounts: list[int]  # those banned or unbanned, unless all of them were so already
    offset: int  # the ladder's, when the command came
    matches: int = 0  # and how many it had


class Undo(Struct):
    """Some players' kept peaks and granted floors, as they were before a command."""

    change: int  # a hash of what the command did
    players: list[int]
    peaks: list[float | None]
    floors: list[int]


class Notes(Struct):
    """What changes seldom."""

    first_settings: ModelSettings
    configured: ModelSettings  # what raters' config last said, which a rebuild may have overridden
    turns: list[Turn] = []
    seasons: list[EndedSeason] = []
    sorted_matches: int = 0  # this many matches, from the first, are rated in order of time
    maps: list[str] = []
    races: list[str] = []
    formats: list[str] = []
    waiting: dict[str, Waiting] = {}
    stats: list[str] = []
    roles: list[str] = []
    groups: list[str] = []
    dropped_labels: int = 0  # how often a match has lost a label that was past a limit
    deleted_at: int | None = None  # when a ladder of this name last was, in milliseconds
    margins_by_default: bool = True
    # So many matches, from the first, may have been stored without these, and a repeat may still have them.
    matches_without_extras: int = 0
    matches_without_heroes: int = 0
    undo: list[Undo] = []  # of the commands since the last match
    postponed: list[Postponed] = []
    # The range of matches in which a replay has rewritten a chance or a weight since the ledger was written.
    revised_matches: tuple[int, int] = (0, 0)
    sealed: list[Segment] = []
    # By id, the later time that a corrected match was first sent with, and that a retry would have.
    backdated: dict[str, int] = {}
    seal_before: tuple[int, int] = (0, NEVER)  # the offset of the latest `archive` command, and its cut
    snapshot_after: int | None = None  # the offset of the latest record that outdates the archive's snapshot

    @property
    def cut(self) -> int:
        """A new match that is dated before this time is refused, since it may be a retry of a sealed one."""
        return self.sealed[-1].before if self.sealed else NEVER

    @property
    def sealed_matches(self) -> int:
        return sum(segment.matches for segment in self.sealed)

    @property
    def opening_settings(self) -> ModelSettings:
        """Those in force after the last sealed match."""
        changes = (turn.settings for turn in reversed(self.turns) if turn.is_sealed and turn.settings)
        return next(changes, self.first_settings)

    @property
    def settings(self) -> ModelSettings:
        return next((turn.settings for turn in reversed(self.turns) if turn.settings), self.first_settings)
