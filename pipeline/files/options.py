"""What a user can settle about a file that does not settle it by itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ladderline.schemas.errors import InputError

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = ("point", "comma")
MIRRORS = ("merge", "keep")
BEST_SCORES = ("high", "low")
SYSTEMS = ("elo", "glicko2", "trueskill", "openskill")


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # field to header; "" leaves the field unread
    date_order: str | None = None  # one of DATE_ORDERS
    time_zone: str = "UTC"  # of times that name none
    decimal: str | None = None  # one of DECIMAL_MARKS
    sheet: str | None = None
    encoding: str | None = None
    from_ladder: str | None = None  # whose events to take from a file that holds several ladders
    skip_bad_rows: bool = False
    team_separator: str | None = None  # between the players in one cell; "" keeps every cell whole
    mirrored: str | None = None  # one of MIRRORS: for rows that tell one match from its two sides
    keep_byes: bool = False  # whether "BYE" and the like are players
    best_score: str | None = None  # one of BEST_SCORES
    from_system: str | None = None  # one of SYSTEMS: the scale of seeds

    def __post_init__(self) -> None:
        for name, choices in (("mirrored", MIRRORS), ("best_score", BEST_SCORES), ("from_system", SYSTEMS)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{name}: must be one of {', '.join(choices)}")
