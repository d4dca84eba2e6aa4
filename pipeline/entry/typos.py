"""Stops a command that names a ladder, player, match or field which is not there."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
from msgspec import Struct

from ladderline.pipeline.files.grid import quoted
from ladderline.pipeline.files.ids import is_derived
from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.tables import NONE
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import (
    Ban,
    Command,
    Correct,
    Erase,
    Merge,
    Rename,
    SetFloor,
    Unban,
    Unmerge,
    Void,
)

_ALIKE = 60  # of 100
_LISTED = 5
_ENVELOPE = ("type", "ladder")  # a whole match event may be given as a correction


def _nearest(wanted: str, spellings: dict[str, str]) -> str | None:
    """`spellings` leads from folded text to the id that it belongs to."""
    from rapidfuzz import fuzz, process

    folded = wanted.strip().casefold()
    near = process.extractOne(folded, spellings.keys(), scorer=fuzz.ratio, score_cutoff=_ALIKE)
    return spellings[near[0]] if near else None


def _hint(near: str | None) -> str:
    return f" (did you mean {quoted(near)}?)" if near else ""


def no_ladder(name: str, ladders: list[str]) -> InputError:
    hint = _hint(_nearest(name, {ladder.casefold(): ladder for ladder in ladders}))
    if not ladders:
        return InputError(f"there is no ladder {quoted(name)}, nor any other yet")
    return InputError(f"there is no ladder {quoted(name)}{hint}; --ladder takes {some_of(ladders)}")


def some_of(names: list[str]) -> str:
    shown = list(map(quoted, names[:_LISTED]))
    last = f"{len(names) - _LISTED:,} more" if len(names) > _LISTED else shown.pop()
    return f"{', '.join(shown)} and {last}" if shown else last


def _others(missing: list[str]) -> str:
    return f", nor {len(missing) - 1:,} more of those given" if len(missing) > 1 else ""


def nearest_player(ladder: Ladder, wanted: str) -> str | None:
    roster = ladder.roster
    spellings = {
        name.casefold(): player for player, name in zip(roster.ids, roster.names, strict=True) if name
    }
    return _nearest(wanted, spellings | {player.casefold(): player for player in roster.ids})


def check_players(ladder: Ladder, players: list[str], advice: str = "") -> None:
    if missing := [player for player in players if player not in ladder.roster.rows]:
        hint = _hint(nearest_player(ladder, missing[0]))
        raise InputError(
            f"ladder {quoted(ladder.name)} has no player {quoted(missing[0])}{hint}{_others(missing)}{advice}"
        )


def check_matches(ladder: Ladder, match_ids: list[str], advice: str = "") -> None:
    if missing := unseen_matches(ladder, match_ids):
        if is_derived(missing[0]):
            advice = "; for a file with no match_id column, use `publish --sync`"
        if ladder.notes.sealed:
            advice = f"; if it is from before {to_datetime(ladder.notes.cut):%Y-%m-%d}, it is sealed{advice}"
        raise InputError(
            f"ladder {quoted(ladder.name)} has no match {quoted(missing[0])}{_others(missing)}{advice}"
        )


def unseen_matches(ladder: Ladder, match_ids: list[str]) -> list[str]:
    return [match_ids[at] for at in np.flatnonzero(ladder.match_ids.find(match_ids) == NONE)]


def matches_named(command: Command) -> list[str]:
    if isinstance(command, Correct):
        return [result.match_id for result in command.matches]
    return command.match_ids if isinstance(command, Void) else []


def check_names(ladder: Ladder, command: Command) -> None:
    check_matches(ladder, matches_named(command), "; if it has yet to arrive, add --unseen")
    if isinstance(command, Correct):
        players = [each.id for result in command.matches for side in result.sides for each in side.players]
        check_players(ladder, list(dict.fromkeys(players)), "; if they are new, add --unseen")
    elif isinstance(command, Ban):
        check_players(ladder, command.players, "; to ban them before their first match, add --unseen")
    elif isinstance(command, Erase):
        check_players(ladder, command.players)
        kept = f"{command.reason or ''} {command.command_id}"
        if named := set(command.players) & {word.strip(".,:;'\"()") for word in kept.split()}:
            raise InputError(
                f"--reason and --command-id are kept for good, so leave {min(named)!r} out of them"
            )
    elif isinstance(command, Merge):
        check_players(ladder, [command.player, command.into])
    elif isinstance(command, Unban):
        check_players(ladder, command.players)
    elif isinstance(command, SetFloor | Unmerge | Rename):
        check_players(ladder, [command.player])


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint for a misspelt field, setting or parameter, if any of those that are known is near it."""
    return next((f"did you mean {near}?" for near in get_close_matches(name[:40], known, 1)), None)


def check_fields(given: object, decoded: object, path: str = "") -> None:
    """Raises InputError for a field of `given`, at any depth, that has no place in what it was decoded to."""
    if isinstance(given, Mapping) and isinstance(decoded, Struct):
        fields = decoded.__struct_fields__
        for name, value in given.items():
            if name in fields:
                check_fields(value, getattr(decoded, name), f"{path}{name}.")
            elif name not in _ENVELOPE:
                hint = did_you_mean(str(name), fields) or f"the fields are {', '.join(fields)}"
                raise InputError(f"{path}{name!s:.40}: there is no such field; {hint}")
    elif isinstance(given, list | tuple) and isinstance(decoded, list):
        for at, pair in enumerate(zip(given, decoded, strict=False)):
            check_fields(*pair, f"{path.removesuffix('.')}[{at}].")
