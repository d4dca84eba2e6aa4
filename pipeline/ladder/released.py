"""Until a ladder's upgrade, its log means what it meant to the first engine, which knew only duels."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from ladderline.pipeline.ladder.labels import fold
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.schemas import events
from ladderline.schemas.decoding import EXTRAS, decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Event, Participant, Result
from ladderline.schemas.model import ModelSettings

S = TypeVar("S", bound=msgspec.Struct)
R = TypeVar("R", bound=Result)

_MATCH_BYTES = 64 * 1024
_LATER_COMMANDS = (events.Unban, events.Unmerge, events.Rename, events.DeleteLadder)
_LATER_FIELDS = {*EXTRAS[Result], *EXTRAS[Participant], "soft_reset"}
_ABOUT_A_LATER_FIELD = re.compile(rf"(\S*\.)?({'|'.join(_LATER_FIELDS)})\b|players\[\d+\]\.matches")
_LATER_SETTINGS = {
    *("own_race_variance", "context_learner", "team_exponent", "uneven_variance", "party_variance"),
    *("leaver_relief", "margins", "statistics", "placement_matches", "rank_by", "ranked_days", "tiers"),
}
_UNTIL_UPGRADED = "until the ladder has been upgraded; send it again after that"
# Settings whose default has changed, as they were.
FIRST_DEFAULTS = {"prior_strength": 0.4, "anchor_half_life": 90.0}


def with_new_defaults(settings: ModelSettings) -> ModelSettings:
    """Stored settings name every value, so one that was the default follows it."""
    defaults = ModelSettings()
    return structs.replace(
        settings,
        **{
            name: getattr(defaults, name)
            for name, was in FIRST_DEFAULTS.items()
            if getattr(settings, name) == was
        },
    )


def decode_released(raw: bytes, sent_at_ms: int | None) -> Event:
    """As `decode_event`, for a record that the first release read: it is refused if it was then."""
    try:
        event = decode_event(raw, sent_at_ms)
    except InputError as error:
        if not _ABOUT_A_LATER_FIELD.match(str(error)):
            raise
        try:
            known = _without_later_fields(msgspec.json.decode(raw))
        except msgspec.DecodeError:
            raise error from None
        event = decode_event(msgspec.json.encode(known), sent_at_ms)
    if isinstance(event, events.Rerate | events.Settle):
        raise InputError(f"type: unknown type {event.__struct_config__.tag!r}")
    if isinstance(event, events.Configure | events.Rebuild) and event.settings:
        given = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])["settings"]
        if later := _LATER_SETTINGS & msgspec.json.decode(given).keys():
            raise InputError(f"settings: unknown field {min(later)!r}")
    return _as_first_read(event, len(raw))


def _without_later_fields(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_later_fields, value))
    if isinstance(value, dict):
        unknown = _LATER_FIELDS if "type" in value else {*_LATER_FIELDS, "matches"}
        return {name: _without_later_fields(inner) for name, inner in value.items() if name not in unknown}
    return value


def _as_first_read(event: Event, size: int) -> Event:
    """The event without the fields that were unknown. Raises InputError for one that was refused."""
    if isinstance(event, _LATER_COMMANDS) or (isinstance(event, events.Rerate) and not event.upgrade):
        raise InputError(f"type: unknown type {event.type!r} {_UNTIL_UPGRADED}")
    match event:
        case events.Match():
            if size > _MATCH_BYTES:
                raise InputError(
                    f"the match is {size:,} bytes; the limit is {_MATCH_BYTES:,} {_UNTIL_UPGRADED}"
                )
            return _as_duel(event)
        case events.Correct():
            return structs.replace(event, matches=list(map(_as_duel, event.matches)))
        case events.Seed():
            return structs.replace(event, players=[structs.replace(p, matches=None) for p in event.players])
        case events.Season():
            return structs.replace(event, soft_reset=None)
        case events.Solve():
            return structs.replace(event, corrections=events.Corrections())
    return event


def _as_duel(result: R) -> R:
    if not result.is_duel:
        raise InputError(f"sides: a match has two sides of one player {_UNTIL_UPGRADED}")
    sides = [
        structs.replace(side, players=[_without_extras(side.players[0], Participant)])
        for side in result.sides
    ]
    return structs.replace(_without_extras(result, Result), sides=sides)


class FirstRules:
    """For one batch of a ladder's records."""

    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self._labels: dict[str, set[str]] = {"map": set(), "race": set(), "format": set()}  # new in the batch

    def read(self, event: Event, size: int) -> Event:
        """The event without the fields that were unknown. Raises InputError for one that was refused."""
        event = _as_first_read(event, size)
        if isinstance(event, events.Match):
            self._check_labels([event])
        elif isinstance(event, events.Correct):
            self._check_labels(event.matches)
        return event

    def _check_labels(self, results: list[Result]) -> None:
        given = {
            "map": [result.map for result in results],
            "race": [side.players[0].race for result in results for side in result.sides],
            "format": [result.format for result in results],
        }
        wanted = {}
        for field, names in given.items():
            labels = self._ladder.labels[field]
            wanted[field] = {
                fold(name) for name in names if name and labels.find(name) is None
            } - self._labels[field]
            if len(labels.names) + len(self._labels[field]) + len(wanted[field]) > labels.limit:
                raise InputError(f"{field}: a ladder can have {labels.limit:,} {field}s")
        for field, new in wanted.items():
            self._labels[field] |= new


def _without_extras(fields: S, kind: type[msgspec.Struct]) -> S:
    return structs.replace(fields, **dict.fromkeys(EXTRAS[kind]))
