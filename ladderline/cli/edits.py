"""Turns `correct`'s flags into the whole of a match, starting from what the ladder has stored."""

from dataclasses import dataclass
from datetime import datetime

from ladderline.cli.typos import check_matches
from ladderline.pipeline.files.dates import time_zone
from ladderline.pipeline.files.grid import quoted
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.snapshots import stored_history
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Result, Side


@dataclass(frozen=True)
class Edits:
    winner: str | None
    draw: bool
    reverse: bool
    score: tuple[tuple[str, float], ...]
    replace_player: tuple[tuple[str, str], ...]
    race: tuple[tuple[str, str], ...]
    played_at: str | None
    map: str | None
    match_format: str | None
    importance: float | None

    def __post_init__(self) -> None:
        if sum([self.winner is not None, self.draw, self.reverse, bool(self.score)]) > 1:
            raise InputError("give one of --winner, --draw, --reverse and --score")

    def __bool__(self) -> bool:
        return any(not (value is None or value is False or value == ()) for value in vars(self).values())


def results_of(history: History) -> list[Result]:
    return [
        Result(**{field: getattr(match, field) for field in Result.__struct_fields__})
        for match in history.events("")
    ]


def edited(ladder: Ladder, match_id: str, edits: Edits, zone: str, *, again: bool) -> Result:
    """`again` says that the ladder has had this very command, so its swaps are already made."""
    check_matches(ladder, [match_id], "; to correct one that has yet to arrive, give a file and --unseen")
    stored = stored_history(ladder, ladder.match_ids.find([match_id]))
    [result] = results_of(stored.with_participants(name=[""] * len(stored.participants)))
    a, b = result.sides

    def side_of(player: str, option: str) -> Side:
        account = ladder.roster.rows.get(player)
        for side in result.sides:
            if side.players[0].id in (player, player if account is None else ladder.roster.ids[account]):
                return side
        players = " and ".join(quoted(side.players[0].id) for side in result.sides)
        raise InputError(f"{option}: match {quoted(match_id)} is between {players}, not {quoted(player)}")

    if not again:
        for side, new in [(side_of(old, "--replace-player"), new) for old, new in edits.replace_player]:
            side.players[0].id = new
    if edits.reverse and not again:
        if a.score == b.score:
            raise InputError(f"--reverse: match {quoted(match_id)} is a draw; name the winner with --winner")
        a.score, b.score = b.score, a.score
    if edits.winner is not None:
        winner = side_of(edits.winner, "--winner")
        scores = sorted([a.score or 0.0, b.score or 0.0]) if a.score != b.score else [0.0, 1.0]
        (b if winner is a else a).score, winner.score = scores
    if edits.draw and a.score != b.score:
        a.score = b.score = 0.5
    for player, score in edits.score:
        side_of(player, "--score").score = score
    for player, race in edits.race:
        side_of(player, "--race").players[0].race = race or None
    if edits.played_at is not None:
        result.played_at = _moment(edits.played_at, zone)
    if edits.map is not None:
        result.map = edits.map or None
    if edits.match_format is not None:
        result.format = edits.match_format or None
    if edits.importance is not None:
        result.importance = edits.importance
    return result


def _moment(text: str, zone: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"--played-at: {quoted(text)} is not a time such as 2026-03-01T18:04") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=time_zone(zone))
