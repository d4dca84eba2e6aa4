"""Turns a record's bytes into a valid event, or says which field is wrong."""

import json
import re
from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import (
    Archive,
    Command,
    Correct,
    Event,
    Id,
    Match,
    Merge,
    Result,
    Seed,
    Side,
    Solve,
)

T = TypeVar("T")

_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_SURELY_SHORT = limits.ID_BYTES // 4  # UTF-8 takes at most four bytes a character
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # +1 and −1
_REASON_LENGTH = 400


class _Addressed(msgspec.Struct):
    ladder: Id


def decode_event(raw: bytes, sent_at_ms: int | None = None) -> Event:
    """Raises InputError for a bad record. `sent_at_ms` is the record's timestamp, if it has one."""
    event = parse(raw, _DECODER)
    if type(event) is Match:
        if len(raw) > limits.MATCH_BYTES:
            raise InputError(f"the match is {len(raw):,} bytes; the limit is {limits.MATCH_BYTES:,}")
        _check_result(event, sent_at_ms, "")
    elif isinstance(event, Solve):
        _check_solve(event)
    elif isinstance(event, Command):
        _check_command(event, sent_at_ms)
    if not raw.isascii() or (b"\\" in raw and b"\\u" in raw):  # one byte is far quicker to look for
        _check_text(event, "")
    return event


def ladder_named_in(raw: bytes) -> str | None:
    """The ladder of a record that may be bad in every other way."""
    try:
        _check_size(raw)
        addressed = msgspec.json.decode(raw, type=_Addressed)
        _check_text(addressed, "")
        return addressed.ladder
    except ValueError:
        return None


def _check_size(raw: bytes) -> None:
    if len(raw) > limits.COMMAND_BYTES:
        raise InputError(
            f"the record is {len(raw):,} bytes; the limit is {limits.MATCH_BYTES:,} for a match "
            f"and {limits.COMMAND_BYTES:,} for a command"
        )
    if raw.count(b"[") + raw.count(b"{") > limits.NESTING:
        outside_strings = b"".join(_ESCAPE.sub(b"", raw).split(b'"')[::2])
        steps = array("b", outside_strings.translate(_STEPS, _NOT_BRACKETS))
        if max(accumulate(steps), default=0) > limits.NESTING:
            raise InputError(f"the record is nested more than {limits.NESTING} levels deep")


def parse(raw: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """Checks only the size, the nesting and the types. Raises InputError."""
    if not raw:
        raise InputError("the record is empty")
    _check_size(raw)
    try:
        return decoder.decode(raw if raw.isascii() else raw.decode())
    except UnicodeDecodeError as error:
        raise InputError(f"the record is not UTF-8 (byte {error.start})") from None
    except msgspec.ValidationError as error:
        raise InputError(_plainly(error)) from None
    except msgspec.DecodeError as error:
        raise InputError(_not_finite(raw) or f"the record is not JSON: {error}") from None


def _plainly(error: msgspec.ValidationError) -> str:
    problem, _, field = str(error).rpartition(" - at `$")
    if not problem:
        return field[:_REASON_LENGTH]
    field = field.strip(".`")
    if field == "type":
        problem = problem.replace("Invalid value", "unknown type")
    problem = problem.replace("Expected `datetime` with a timezone component", "has no time zone")
    return f"{field}: {problem}"[:_REASON_LENGTH]


def _not_finite(raw: bytes) -> str | None:
    """Names the field where a writer such as Python's has put NaN or Infinity, which JSON lacks."""
    if len(raw) > limits.MATCH_BYTES:  # not worth a second, slower reading
        return None
    marker = object()
    fields: list[str] = []

    def note_fields(pairs: list[tuple[str, Any]]) -> None:
        fields.extend(name for name, value in pairs if value is marker)

    try:
        json.loads(raw.decode(), parse_constant=lambda _: marker, object_pairs_hook=note_fields)
    except ValueError:
        return None
    return f"{ascii(fields[0][:64])[1:-1]}: not a finite number" if fields else None


def _check_text(value: object, path: str) -> None:
    """The schema counts characters, and the limit on ids and labels is in bytes."""
    if isinstance(value, str):
        if len(value) > _SURELY_SHORT and len(value.encode()) > limits.ID_BYTES and path != ".reason":
            raise InputError(f"{path[1:]}: longer than {limits.ID_BYTES} bytes")
    elif isinstance(value, list):
        for at, item in enumerate(value):
            _check_text(item, f"{path}[{at}]")
    elif isinstance(value, dict):
        _check_text(list(value), path)
    elif isinstance(value, msgspec.Struct):
        for name in value.__struct_fields__:
            _check_text(getattr(value, name), f"{path}.{name}")


def _check_sides(sides: list[Side], path: str) -> None:
    if not 2 <= len(sides) <= limits.PARTICIPANTS:
        raise InputError(f"{path}sides: a match has 2 to {limits.PARTICIPANTS} sides, not {len(sides):,}")
    ids = [player.id for side in sides for player in side.players]
    if len(ids) > limits.PARTICIPANTS:
        raise InputError(f"{path}sides: a match has up to {limits.PARTICIPANTS} players, not {len(ids):,}")
    scored = ranked = 0
    for at, side in enumerate(sides):
        if not side.players:
            raise InputError(f"{path}sides[{at}].players: a side needs at least one player")
        if side.score is None and side.rank is None:
            raise InputError(f"{path}sides[{at}]: every side needs a score, or every side a rank")
        scored, ranked = scored + (side.score is not None), ranked + (side.rank is not None)
    if max(scored, ranked) < len(sides):
        raise InputError(f"{path}sides: every side needs a score, or every side a rank")
    if len(set(ids)) < len(ids):
        twice = Counter(ids).most_common(1)[0][0]
        raise InputError(
            f"{path}sides: the player {twice!r} is listed twice, and no one plays against themself"
        )


def _check_result(result: Result, sent_at_ms: int | None, path: str) -> None:
    _check_sides(result.sides, path)
    if result.played_at.year < limits.EARLIEST_YEAR:
        raise InputError(f"{path}played_at: before the year {limits.EARLIEST_YEAR}")
    if sent_at_ms is not None and result.played_at.timestamp() > sent_at_ms / 1000 + limits.FUTURE_SECONDS:
        raise InputError(f"{path}played_at: in the future, more than a day after the record's timestamp")


def _check_distinct(ids: Iterable[str], field: str) -> None:
    repeated, times = Counter(ids).most_common(1)[0]
    if times > 1:
        raise InputError(f"{field}: {repeated!r} is listed {times} times")


def _check_command(command: Command, sent_at_ms: int | None) -> None:
    if isinstance(command, Correct):
        for at, result in enumerate(command.matches):
            _check_result(result, sent_at_ms, f"matches[{at}].")
        _check_distinct((result.match_id for result in command.matches), "matches")
    elif isinstance(command, Seed):
        _check_distinct((player.id for player in command.players), "players")
    elif isinstance(command, Merge) and command.player == command.into:
        raise InputError("into: an account cannot be merged into itself")
    elif isinstance(command, Archive) and sent_at_ms and command.before.timestamp() > sent_at_ms / 1000:
        raise InputError("before: in the future, so matches that are yet to be played would be refused")


def _check_solve(solve: Solve) -> None:
    for field, columns in (
        ("corrections", structs.astuple(solve.corrections)),
        ("insights", structs.astuple(solve.insights)),
    ):
        if len(set(map(len, columns))) > 1:
            raise InputError(f"{field}: the columns differ in length")
