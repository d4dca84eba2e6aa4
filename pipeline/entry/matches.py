"""Makes a match event of a result as a person gives it: sides, and who came where."""

import math
import secrets
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from numbers import Integral, Real
from typing import Any, TypeVar

import msgspec

from ladderline.pipeline.entry.names import DisplayNames
from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.tables import NONE
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Match, Participant

T = TypeVar("T")
Player = str | int | Mapping[str, Any]  # an id, or the fields of a player in a match event
Sides = Iterable[Player | Iterable[Player]]

_ALL_SIDES = 'a list of sides, such as [["ann", "bob"], ["cy", "dee"]]'
_IDS = (str, Integral)
_FIELDS = frozenset(Participant.__struct_fields__)


def id_of(given: object) -> str:
    """A whole number is an id too, as a chat server's are."""
    if isinstance(given, _IDS) and not isinstance(given, bool):
        return str(given)
    raise InputError(f"an id is text or a whole number, and not {given!r:.60}")


def _player(given: Any) -> dict[str, Any]:
    if type(given) is str:
        return {"id": given}
    if not isinstance(given, (dict, Mapping)):
        return {"id": id_of(given)}
    if not _FIELDS.issuperset(given):
        fields = ", ".join(Participant.__struct_fields__)
        unknown = next(field for field in given if field not in _FIELDS)
        raise InputError(f"sides: a player has no field {unknown!r}; the fields are {fields}")
    if given.get("share") is not None:
        _finite(given["share"], "share")
    return {**given, "id": id_of(given.get("id"))}


def _is_list(given: object) -> bool:
    return type(given) is list or (
        isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    )


def _for_each(sides: Sequence[Any], values: Iterable[Any], field: str) -> list[Any]:
    listed = list(values) if _is_list(values) else []
    if len(listed) != len(sides):
        raise InputError(f"{field}: give one for each of the {len(sides)} sides")
    return listed


def _is_whole(number: object) -> bool:
    """A bool is not taken for a whole number, since True would mean second place."""
    if isinstance(number, int):
        return not isinstance(number, bool)
    return isinstance(number, Integral) or bool(getattr(number, "is_integer", bool)())


def _finite(number: Any, field: str) -> float:
    """JSON would turn any other into null, which means that none was given."""
    if not (isinstance(number, int) or (isinstance(number, float | Real) and math.isfinite(number))):
        raise InputError(f"{field}: {number!r:.60} is not a finite number")
    return number if isinstance(number, int) else float(number)


def _time(given: datetime | date | str | None) -> datetime:
    """A time that names no zone is in UTC, as in a file."""
    if given is None:
        return datetime.now(UTC)
    try:
        moment = datetime.fromisoformat(given.isoformat() if isinstance(given, date) else given)
    except (TypeError, ValueError):
        raise InputError(f"played_at: {given!r:.60} is not a time such as 2026-03-01T18:04") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def match_from(
    ladder: str,
    sides: Sides,
    ranks: Iterable[int] | None = None,
    scores: Iterable[float] | None = None,
    *,
    match_id: str | int | None = None,
    played_at: datetime | date | str | None = None,
    advantage: int | None = None,
    **more: Any,
) -> Match:
    """With neither ranks nor scores, the sides are in order of finish. Ranks may count from 0.

    `advantage` is a place in `sides`, and `more` are the event's other fields. Raises InputError for what a
    rater would reject.
    """
    if not _is_list(sides) or isinstance(sides, set | frozenset):  # a set has no order to tell who won
        raise InputError(f"sides: give {_ALL_SIDES}")
    made: list[dict[str, Any]] = [
        {"players": list(map(_player, side if _is_list(side) else [side]))}  # type: ignore[arg-type]
        for side in sides
    ]
    if ranks is not None or scores is None:
        places = _for_each(made, range(len(made)) if ranks is None else ranks, "ranks")
        if not all(map(_is_whole, places)):
            raise InputError(
                f"ranks: each is a whole number, and the lowest is best; the first argument is {_ALL_SIDES}"
            )
        for side, place in zip(made, places, strict=True):
            side["rank"] = int(place) + (0 in places)
    if scores is not None:
        for side, score in zip(made, _for_each(made, scores, "scores"), strict=True):
            side["score"] = _finite(score, "scores")
    if advantage is not None:
        if isinstance(advantage, bool) or advantage not in range(len(made)):
            raise InputError(f"advantage: the place of a side in the list, from 0 to {len(made) - 1}")
        made[int(advantage)]["advantage"] = True
    if more.get("importance") is not None:
        _finite(more["importance"], "importance")
    match_id = secrets.token_hex(8) if match_id is None else id_of(match_id)
    event = {
        "type": "match",
        "ladder": ladder,
        "match_id": match_id,
        "played_at": _time(played_at),
        "sides": made,
    }
    try:
        return decode_event(_ENCODER.encode(event | more), int(time.time() * 1000))  # type: ignore[return-value]
    except UnicodeEncodeError:
        raise InputError("some of the text is not UTF-8") from None
    except TypeError as error:  # a key that JSON cannot have
        raise InputError(str(error)) from None


def _plain(value: Any) -> Any:
    """A number or an array of numpy's, or of the libraries built on it."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"{value!r:.60} is not text, a number, a list or a dict")


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)


def converted(fields: Mapping[str, Any], kind: type[T]) -> T:
    """Raises InputError, with the field's name, for one that does not fit."""
    try:
        return msgspec.convert(msgspec.to_builtins(fields, enc_hook=_plain), kind)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$.")
        raise InputError(f"{field[:-1]}: {problem}" if field else problem) from None
    except (TypeError, UnicodeEncodeError) as error:
        raise InputError(str(error)) from None


def at_first_time(ladder: Ladder, match: Match) -> Match:
    """Gives the match any time that the ladder has stored under its id, so a retry is a repeat."""
    [row] = ladder.match_ids.find([match.match_id])
    if row != NONE:
        match.played_at = to_datetime(int(ladder.state.matches.rows["played_at"][row]))
    return match


def typed_match(
    ladder: Ladder,
    stranger: Callable[[str], str],
    *,
    sides: Sequence[str],
    ranks: list[int] | None,
    scores: list[float] | None,
    draw: bool,
    left: Sequence[str],
    race: Sequence[tuple[str, str]],
    advantage: str | None,
    unrated: bool,
    **more: Any,
) -> Match:
    """The match that `record`'s arguments give. `stranger` names a player whom the ladder lacks."""
    if draw and ranks:
        raise InputError("give --draw or --ranks, not both")
    seats: dict[str, tuple[int, dict[str, Any]]] = {}
    lineups: list[list[dict[str, Any]]] = []
    id_called = DisplayNames(ladder.roster).id_of
    for side in sides:
        lineups.append([])
        for name in [side] if id_called(side) else filter(None, map(str.strip, side.split(","))):
            lineups[-1].append({"id": id_called(name) or stranger(name)})
            seats[name] = seats[lineups[-1][-1]["id"]] = len(lineups) - 1, lineups[-1][-1]

    def seat_of(name: str, option: str) -> tuple[int, dict[str, Any]]:
        if name not in seats:
            raise InputError(f"{option}: {name!r} is on none of the sides")
        return seats[name]

    for name in left:
        seat_of(name, "--left")[1]["left"] = True
    for name, played in race:
        seat_of(name, "--race")[1]["race"] = played
    favoured = None if advantage is None else seat_of(advantage, "--advantage")[0]
    ranks = [1] * len(sides) if draw else ranks
    match = match_from(
        ladder.name, lineups, ranks, scores, advantage=favoured, rated=False if unrated else None, **more
    )
    return match if more["played_at"] else at_first_time(ladder, match)
