"""Players who shared matches: two players' record against each other, and a player's team-mates."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.lineups import DRAW, LOSS, WIN, lineups_of, outcomes_of, results_of
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.views.accounts import Account, distinct_accounts, map_number
from ladderline.pipeline.views.matches import read_lineups
from ladderline.pipeline.views.source import Source
from ladderline.schemas import limits
from ladderline.schemas.answers.players import HeadToHead, Record, TeamMate
from ladderline.schemas.errors import InputError

REACH = 5_000  # the most of a player's latest matches that a chart or a head to head reads
MEETINGS = 20
_BUSIER_REACH = 50_000  # of the other player's, to cover the same time
_STRIDE = 2_000
_TEAM_MATCHES, _TEAM_SEATS, _TEAM_MATES = 1_000, 20_000, 10
_DOUBT = 10  # imagined matches that went as expected, so that a lucky few do not lead the team-mates


def _record(outcomes: NDArray[np.integer]) -> Record:
    return Record(*np.bincount(outcomes, minlength=3)[[WIN, LOSS, DRAW]].tolist())


async def _back_to(source: Source, account: Account, match: int) -> tuple[NDArray[np.int32], Rows, bool]:
    """The player's appearances as far back as a match, and whether they got there."""
    parts = [await source.walk("appearances", int(account.row["last_appearance"]), _STRIDE)]
    while len(rows := parts[-1][1]) and rows["previous"][-1] != NONE and rows["match"][-1] > match:
        if len(parts) * _STRIDE >= _BUSIER_REACH:
            break
        parts.append(await source.walk("appearances", int(rows["previous"][-1]), _STRIDE))
    reached = not len(rows) or bool(rows["previous"][-1] == NONE or rows["match"][-1] <= match)
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts]), reached


async def _are_beside(source: Source, mates: list[Account], own: Rows, matches: Rows) -> NDArray[np.bool_]:
    """For each of a player's appearances and its match, whether these were all of their team-mates."""
    seats = await source.take("appearances", lineups_of(matches))
    match_of = np.arange(len(matches)).repeat(matches["participants"])
    beside = seats["side"] == own["side"][match_of]
    named = beside & np.isin(seats["player"], [one.number for one in mates])
    others, found = (np.bincount(match_of[mask], minlength=len(own)) for mask in (beside, named))
    return np.asarray((others - 1 == len(mates)) & (found == len(mates)))


async def head_to_head(
    source: Source,
    a: str | Sequence[str],
    b: str | Sequence[str],
    on_map: str | None = None,
    offset: int = 0,
    limit: int = MEETINGS,
) -> HeadToHead:
    """Two players have met whoever their team-mates were. Two line-ups have only as exactly those sides."""
    lineups = [[side] if isinstance(side, str) else list(side) for side in (a, b)]
    if not all(0 < len(lineup) <= limits.PARTICIPANTS for lineup in lineups):
        raise InputError(f"a line-up has 1 to {limits.PARTICIPANTS} players")
    accounts = await distinct_accounts(source, [*lineups[0], *lineups[1]])
    (first, *mates), (second, *their_mates) = accounts[: len(lineups[0])], accounts[len(lineups[0]) :]
    only = None if on_map is None else map_number(source, on_map)
    fewer, busier = sorted((first, second), key=lambda account: int(account.row["matches"]))
    numbers, own = await source.walk("appearances", int(fewer.row["last_appearance"]), REACH)
    oldest = int(own["match"][-1]) if len(own) else source.length("matches")
    others, theirs, complete = await _back_to(source, busier, oldest)
    complete &= not len(own) or bool(own["previous"][-1] == NONE)
    complete &= max(first.row["first_played"], second.row["first_played"]).item() >= source.notes.cut
    if fewer is not first:
        numbers, own, theirs = others, theirs, own

    shared, at, their_at = (
        part[::-1] for part in np.intersect1d(own["match"], theirs["match"], return_indices=True)
    )
    matches = await source.take("matches", shared)
    kept = (matches["status"] & UNCOUNTED == 0) & (only is None or matches["map"] == only)
    for others_of, seats in ((mates, own[at]), (their_mates, theirs[their_at])):
        if mates or their_mates:
            kept &= await _are_beside(source, others_of, seats, matches)
    numbers, own, theirs, sides = (
        numbers[at[kept]],
        own[at[kept]],
        theirs[their_at[kept]],
        matches["sides"][kept],
    )
    opposed = own["side"] != theirs["side"]
    # A leaver has lost, even to a side that finished behind their own.
    ahead = DRAW + np.sign(np.where(theirs["left"], 256, theirs["rank"].astype(int)) - own["rank"])
    against = _record(np.where(own["left"], np.where(theirs["left"], DRAW, LOSS), ahead)[opposed])
    page = np.flatnonzero(opposed)[offset : offset + limit]
    return HeadToHead(
        ",".join(account.id for account in (first, *mates)),
        ",".join(account.id for account in (second, *their_mates)),
        against.wins,
        against.losses,
        against.draws,
        (await read_lineups(source, own["match"][page])).seen_from(numbers[page]),
        complete,
        None if only is None else source.notes.maps[only - 1],
        offset + limit if offset + limit < opposed.sum() else None,
        _record(outcomes_of(own, sides)[~opposed]),
    )


async def team_mates(source: Source, account: Account) -> list[TeamMate]:
    """Those with whom the player has done best, against what was expected of their side."""
    if source.length("appearances") == 2 * source.length("matches"):  # nothing but duels
        return []
    _, own = await source.walk("appearances", int(account.row["last_appearance"]), _TEAM_MATCHES)
    matches = await source.take("matches", own["match"])
    in_teams = (matches["status"] & UNCOUNTED == 0) & (matches["participants"] > matches["sides"])
    in_teams &= np.cumsum(matches["participants"] * in_teams) <= _TEAM_SEATS
    own, matches = own[in_teams], matches[in_teams]
    seats = await source.take("appearances", lineups_of(matches))
    match_of = np.arange(len(matches)).repeat(matches["participants"])
    beside = (seats["side"] == own["side"][match_of]) & (seats["player"] != account.number)
    mates, mate_of = np.unique(seats["player"][beside], return_inverse=True)
    outcomes = outcomes_of(own, matches["sides"])[match_of[beside]]
    surprise = (results_of(own, matches["sides"]) - own["expected"])[match_of[beside]]
    together, over = np.bincount(mate_of), np.bincount(mate_of, surprise)
    best = np.argsort(-over / (together + _DOUBT), kind="stable")[:_TEAM_MATES].tolist()
    found = []
    for at, player, name in zip(best, *await source.names(mates[best].tolist()), strict=True):
        record, count = _record(outcomes[mate_of == at]), int(together[at])
        found.append(
            TeamMate(
                player,
                name or player,
                count,
                record.wins,
                record.losses,
                record.draws,
                float(over[at]) / count,
            )
        )
    return found
