"""Until a ladder's upgrade, its log means what it meant to the first engine, which knew only duels."""

from typing import TypeVar

import msgspec
from msgspec import structs

from ladderline.pipeline.ladder.labels import fold
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.schemas import events
from ladderline.schemas.decoding import EXTRAS
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Event, Participant, Result
from ladderline.schemas.model import ModelSettings

S = TypeVar("S", bound=msgspec.Struct)

_MATCH_BYTES = 64 * 1024
_LATER_COMMANDS = (events.Unban, events.Unmerge, events.Rename, events.DeleteLadder)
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


class FirstRules:
    """For one batch of a ladder's records."""

    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self._labels: dict[str, set[str]] = {"map": set(), "race": set(), "format": set()}  # new in the batch

    def read(self, event: Event, size: int) -> Event:
        """The event without the fields that were unknown. Raises InputError for one that was refused."""
        if isinstance(event, _LATER_COMMANDS) or (isinstance(event, events.Rerate) and not event.upgrade):
            raise InputError(f"type: unknown type {event.type!r} {_UNTIL_UPGRADED}")
        match event:
            case events.Match():
                if size > _MATCH_BYTES:
                    raise InputError(
                        f"the match is {size:,} bytes; the limit is {_MATCH_BYTES:,} {_UNTIL_UPGRADED}"
                    )
                return self._duels([event])[0]  # type: ignore[return-value]
            case events.Correct():
                return structs.replace(event, matches=self._duels(event.matches))
            case events.Seed():
                return structs.replace(
                    event, players=[structs.replace(p, matches=None) for p in event.players]
                )
            case events.Season():
                return structs.replace(event, soft_reset=None)
            case events.Solve():
                return structs.replace(event, corrections=events.Corrections())
        return event

    def _duels(self, results: list[Result]) -> list[Result]:
        if not all(result.is_duel for result in results):
            raise InputError(f"sides: a match has two sides of one player {_UNTIL_UPGRADED}")
        self._check_labels(results)
        return [
            structs.replace(
                _without_extras(result, Result),
                sides=[
                    structs.replace(side, players=[_without_extras(side.players[0], Participant)])
                    for side in result.sides
                ],
            )
            for result in results
        ]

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
