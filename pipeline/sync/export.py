"""A ladder as JSON Lines: its seeds, its matches and season ends in rating order, then its standings."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.matches.stored import stored_history
from ladderline.pipeline.ladder.sealing.seal import Page, pages_of
from ladderline.pipeline.ladder.standings.rows import standings
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import rating_order, turn_places
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.stands import is_listed
from ladderline.pipeline.rating.units import POINTS, to_points
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Id, Season, SeededPlayer

EXPORT_VERSION = 1
_CAUSES = {layouts.VOID: "void", layouts.BANNED: "ban", layouts.SELF_PLAY: "merge"}
_FIRST_LINE = re.compile(rb'[^\n]*"export_version"')
_COMMAND_LINE = re.compile(rb'^[^\n]{0,8}"type": ?"(?:seed|season)"[^\n]*', re.MULTILINE)
_VERSION = f',"export_version":{EXPORT_VERSION}}}\n'.encode()
_encode = msgspec.json.Encoder().encode


class _Line(msgspec.Struct):
    export_version: int
    type: str
    player: SeededPlayer | None = None
    name: Id | None = None
    before: str | None = None
    keep_floors: bool = True
    soft_reset: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None


def _line(fields: object, more: dict[str, Any] | None = None) -> bytes:
    text = _encode(fields)[:-1]
    return text + b"," + _encode(more)[1:-1] + _VERSION if more else text + _VERSION


def export_lines(ladder: Ladder, sealed: Iterable[Page] = ()) -> Iterator[bytes]:
    """The export, some thousands of lines at a time. Without `sealed`, it leaves the sealed matches out."""
    notes, players = ladder.notes, ladder.state.players.rows
    # With no match, the standings are the seeds.
    if len(ladder.state.matches) or notes.sealed:
        # The sealed matches of a player who was later banned or merged still count.
        is_rated = is_listed(players) | (players["matches"] > 0)
        seeds = seeds_of(ladder, np.flatnonzero(is_rated & ~np.isnan(players["seed"])))
        yield from (_line({"type": "seed", "player": player}) for player in seeds)
        pages = chain(sealed, pages_of(ladder, rating_order(ladder)))
        yield from _history_lines(ladder, pages, -notes.sealed_matches if sealed else 0)
    for standing in standings(ladder):
        yield _line({"type": "standing", "ladder": ladder.name}, msgspec.structs.asdict(standing))


def _history_lines(ladder: Ladder, pages: Iterable[Page], place: int) -> Iterator[bytes]:
    """The pages start at `place` in the rating order. A season ends before the next match that counts."""
    turns = [(turn.matches, turn) for turn in ladder.notes.turns if turn.is_sealed] + turn_places(ladder)
    ends = deque(zip([each for each in turns if each[1].settings is None], ladder.notes.seasons, strict=True))

    def ending(before: str | None) -> bytes:
        (_, turn), season = ends.popleft()
        reset = {"keep_floors": turn.keep_floors, "soft_reset": turn.soft_reset}
        return _line({"type": "season", "name": season.name, "before": before}, reset)

    for part, rows in pages:
        counted, start = np.flatnonzero(part.state.matches.rows["status"][rows] & layouts.STRUCK == 0), 0
        while ends and len(following := counted[place + counted >= ends[0][0][0]]):
            yield _matches(part, rows[start : (start := following[0])])
            yield ending(part.match_ids[rows[start]])
        yield _matches(part, rows[start:])
        place += len(rows)
    while ends:
        yield ending(None)


def seeds_of(ladder: Ladder, rows: NDArray[np.intp]) -> Iterator[SeededPlayer]:
    players = ladder.state.players.rows
    for row in rows.tolist():
        # Rounding undoes the trip through log-odds.
        deviation = round(POINTS * float(players["seed_variance"][row]) ** 0.5, 9)
        seed, shift = float(players["seed"][row]), float(players["seed_shift"][row])
        yield SeededPlayer(
            ladder.roster.ids[row],
            round(to_points(seed), 9),
            deviation if np.isfinite(deviation) else None,
            ladder.roster.names[row] or None,
            matches=int(players["seed_matches"][row]) or None,
            skill=round(to_points(seed + shift), 9) if shift else None,
        )


def _matches(ladder: Ladder, rows: NDArray[np.int64]) -> bytes:
    marks = [
        {"void": True, "void_cause": _CAUSES[status & -status]} if status else None
        for status in (ladder.state.matches.rows["status"][rows] & layouts.STRUCK).tolist()
    ]
    return b"".join(map(_line, stored_history(ladder, rows).events(ladder.name), marks))


class TurningPoints(NamedTuple):
    seeds: list[SeededPlayer]
    seasons: list[tuple[str | None, Season]]  # each with the id of the match after it, and no command id


def read_turning_points(raw: bytes, ladder: str) -> TurningPoints:
    """An export's seeds and season ends.

    Any other file has none. Raises InputError for an export of a newer format.
    """
    if not _FIRST_LINE.match(raw[: 2**17]):
        return TurningPoints([], [])
    try:
        version = msgspec.json.decode(raw[: 2**17].partition(b"\n")[0], type=dict).get("export_version", 0)
        if isinstance(version, int) and version > EXPORT_VERSION:
            raise InputError(f"the export has format {version}, which is newer than this Ladderline's")
        lines = [msgspec.json.decode(found[0], type=_Line) for found in _COMMAND_LINE.finditer(raw)]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"a line of the export is damaged: {error}") from None
    players = [line.player for line in lines if line.type == "seed" and line.player]
    seasons = [
        (
            line.before,
            Season(
                ladder=ladder,
                command_id="",
                name=line.name,
                keep_floors=line.keep_floors,
                soft_reset=line.soft_reset,
            ),
        )
        for line in lines
        if line.type == "season"
    ]
    return TurningPoints(players, seasons)
