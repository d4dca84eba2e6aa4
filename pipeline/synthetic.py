"""A made-up ladder's history, with the truth behind it. The same arguments give the same history."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY, History, Stats

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

RACES = ("Human", "Machine", "Swarm")
MAPS = ("Basin", "Canyon", "Crossing", "Delta", "Glacier", "Harbour", "Mesa", "Quarry")
SKILL_SPREAD = 0.9  # standard deviation, in log-odds
SKILL_MEMORY_DAYS = 700.0  # the correlation of a skill with its past falls by a factor of e in this time
PARTY_EDGE = 0.3  # of a side whose players all came in parties, in log-odds

_IMBALANCE_SPREAD = 0.25  # of one matchup on one map, in log-odds
_ACTIVITY_SPREAD = 0.9  # of the logarithm of how much a player plays
_RATING_NOISE = 0.4  # the error of the ratings that the matchmaker goes by
_PAIRING_WIDTH = 0.25  # of the distance between opponents, as a share of the queue
_LATE_JOINERS = 0.3
_OFF_RACE = 0.05
_BEST_OF_THREE = 0.08
_IMPORTANT = 0.03
_LOBBY_BLUR = 0.8  # added to ratings before the queue is cut into lobbies, in log-odds
_LARGEST_PARTY = 3
_WITH_FRIENDS = 0.3  # how often a circle of friends queues as a party
_ONLINE = 3  # one player in this many is in the queue at a time
_MOST_PERIODS = 200  # skill is constant within a period
_PLAYER_PERIODS = 20_000_000  # fewer periods for a huge ladder, since each sorts every player
_SECOND = 1_000_000

_ADJECTIVES = (
    "Amber Arctic Ashen Azure Bold Brave Brisk Calm Cobalt Copper Cosmic Crimson Dusky Eager Fabled Frosty "
    "Gentle Golden Hidden Iron Ivory Jade Keen Lucky Lunar Mellow Misty Nimble Noble Onyx Polar Quiet Rapid "
    "Rusty Silent Silver Solar Swift Velvet Wild"
)
_CREATURES = (
    "Badger Beetle Bison Cobra Condor Coyote Crane Dingo Falcon Ferret Finch Fox Gecko Heron Hornet Ibis "
    "Jackal Kestrel Koala Lemur Lynx Mantis Marten Moose Moth Newt Ocelot Orca Osprey Otter Owl Panda Puffin "
    "Raven Seal Stoat Tapir Viper Walrus Wren"
)


@dataclass(frozen=True)
class Synthetic:
    history: History
    players: list[str]
    skill: Floats  # each player's at the end, in log-odds
    main_race: Indices  # each player's, in RACES
    imbalance: Floats  # [map, race, opposing race]: the first race's edge, in log-odds
    win_chance: Floats  # each match's true chance that its first side finishes ahead of its last


def _handles(count: int, random: np.random.Generator) -> list[str]:
    stems = [first + second for first in _ADJECTIVES.split() for second in _CREATURES.split()]
    stems = [stems[at] for at in random.permutation(len(stems))]
    return [f"{stems[at % len(stems)]}{at // len(stems) or ''}" for at in range(count)]


def _times(matches: int, days: int, end: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Whole seconds, busiest in the evening."""
    of_day = (random.normal(0.8, 0.16, matches) % 1 * 86_399).astype(np.int64) * _SECOND
    day = random.integers(days, size=matches) - days
    return np.sort(end // DAY * DAY + day * DAY + of_day)


def _pairs(
    rating: Floats, activity: Floats, a: Indices, random: np.random.Generator
) -> tuple[Indices, Indices]:
    """Draws each side a that is -1, and an opponent from nearby in a queue sorted by rating."""
    present = np.flatnonzero(activity)
    queue = present[np.argsort(rating[present])]
    ends = np.cumsum(activity[queue]) / activity.sum()
    place = np.empty(len(rating), np.intp)
    place[queue] = np.arange(len(queue))
    first = np.where(a < 0, np.searchsorted(ends[:-1], random.random(len(a))), place[a])
    wanted = (
        ends[first] - activity[queue[first]] / activity.sum() / 2 + random.normal(0, _PAIRING_WIDTH, len(a))
    )
    second = np.searchsorted(ends[:-1], 1 - np.abs(1 - wanted % 2))  # reflected at the queue's two ends
    neighbour = first + random.choice([-1, 1], len(a))
    neighbour = np.where((neighbour < 0) | (neighbour == len(queue)), 2 * first - neighbour, neighbour)
    return queue[first], queue[np.where(second == first, neighbour, second)]


def _periods(
    players: int, matches: int, days: int, random: np.random.Generator
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Each period's matches, its true skills, and the ratings that the matchmaker goes by."""
    skill = random.normal(0, SKILL_SPREAD, players)
    periods = max(1, min(days, _MOST_PERIODS, _PLAYER_PERIODS // players))
    kept = np.exp(-days / periods / SKILL_MEMORY_DAYS)
    for period in range(periods):
        skill = kept * skill + random.normal(0, SKILL_SPREAD * np.sqrt(1 - kept**2), players)
        rows = slice(matches * period // periods, matches * (period + 1) // periods)
        yield rows, skill, skill + random.normal(0, _RATING_NOISE, players)


def _play(
    players: int, matches: int, days: int, random: np.random.Generator
) -> tuple[Indices, Indices, Floats, Floats]:
    """Each match's two players and their difference in skill, and the skills at the end."""
    a, b, lead = np.full(matches, -1, np.intp), np.empty(matches, np.intp), np.empty(matches)
    # Every player is given one match, if there are enough. A late joiner starts with theirs.
    given = random.choice(matches, min(players, matches), replace=False)
    a[given] = np.arange(len(given))
    joins = np.zeros(players, np.intp)
    joins[2 : len(given)] = np.where(random.random(len(given)) < _LATE_JOINERS, given, 0)[2:]
    activity = random.lognormal(0, _ACTIVITY_SPREAD, players)
    for rows, skill, rating in _periods(players, matches, days, random):
        a[rows], b[rows] = _pairs(rating, activity * (joins <= rows.stop), a[rows], random)
        lead[rows] = skill[a[rows]] - skill[b[rows]]
    return a, b, lead, skill


def _spelled(names: tuple[str, ...] | list[str], picks: Indices) -> list[str]:
    spelled: list[str] = np.array(names, object)[picks].tolist()
    return spelled


def _duels(handles: list[str], ids: list[str], days: int, end: int, random: np.random.Generator) -> Synthetic:
    players, matches = len(handles), len(ids)
    main_race = random.integers(len(RACES), size=players)
    edges = np.triu(random.normal(0, _IMBALANCE_SPREAD, (len(MAPS), len(RACES), len(RACES))), 1)
    imbalance = edges - edges.transpose(0, 2, 1)

    a, b, lead, skill = _play(players, matches, days, random)
    race_a, race_b = (
        np.where(
            random.random(matches) < _OFF_RACE, random.integers(len(RACES), size=matches), main_race[side]
        )
        for side in (a, b)
    )
    maps = random.integers(len(MAPS), size=matches)
    game = 1 / (1 + np.exp(-lead - imbalance[maps, race_a, race_b]))
    occasion = random.random(matches)  # the important matches are among the series
    series = occasion < _BEST_OF_THREE
    win_chance = np.where(series, game**2 * (3 - 2 * game), game)
    result = (random.random(matches) < win_chance).astype(np.float64)

    history = History.of_duels(
        match_id=ids,
        played_at=_times(matches, days, end, random),
        player_a=_spelled(handles, a),
        player_b=_spelled(handles, b),
        score_a=result,
        score_b=1 - result,
        name_a=[""] * matches,
        name_b=[""] * matches,
        race_a=_spelled(RACES, race_a),
        race_b=_spelled(RACES, race_b),
        map=_spelled(MAPS, maps),
        format=_spelled(("bo1", "bo3"), series.astype(np.intp)),
        advantage=np.zeros(matches, np.int8),
        importance=np.where(occasion < _IMPORTANT, 2.0, 1.0),
    )
    return Synthetic(history, handles, skill, main_race, imbalance, win_chance)


def _queue_once(
    rating: Floats, eagerness: Floats, circle: Indices, lobbies: int, size: int, random: np.random.Generator
) -> tuple[Indices, Indices]:
    """A row of players for each lobby, and the ticket that each came on. Friends sit side by side."""
    players = len(rating)
    ticket = np.where(random.random(players)[circle] < _WITH_FRIENDS, circle, np.arange(players))
    keenness = eagerness + random.gumbel(size=players)[ticket]
    online = np.argpartition(-keenness, lobbies * size - 1)[: lobbies * size]
    level = np.bincount(ticket, rating)[ticket] / np.bincount(ticket)[ticket]
    blurred = level + random.normal(0, _LOBBY_BLUR, players)[ticket]
    seated = random.permutation(online[np.argsort(blurred[online])].reshape(lobbies, size))
    seated = np.take_along_axis(seated, np.argsort(random.random(players)[ticket[seated]]), 1)
    return seated, ticket[seated]


def _fill_lobbies(
    players: int, shape: tuple[int, int, int], days: int, random: np.random.Generator
) -> tuple[Indices, Indices, Floats, Floats]:
    """Each seat's player, ticket and skill, by [match, side, seat], and the skills at the end."""
    matches, size = shape[0], shape[1] * shape[2]
    seated, tickets = np.empty((2, matches, size), np.intp)
    skills = np.empty((matches, size))
    largest = min(shape[2], _LARGEST_PARTY)
    circle = np.arange(players) // largest * largest
    joins = random.integers(matches // 2 + 1, size=players) * (random.random(players) < _LATE_JOINERS)
    joins[:size] = 0
    activity, unseen = random.normal(0, _ACTIVITY_SPREAD, players), np.ones(players, np.bool_)
    for rows, skill, rating in _periods(players, matches, days, random):
        present = joins <= rows.stop
        at_once = max(1, int(present.sum()) // size // _ONLINE)
        for start in range(rows.start, rows.stop, at_once):
            now = slice(start, min(start + at_once, rows.stop))
            eagerness = np.where(present, activity + 100 * unseen, -np.inf)  # so that everyone gets a match
            seated[now], tickets[now] = _queue_once(rating, eagerness, circle, now.stop - start, size, random)
            unseen[seated[now]] = False
        skills[rows] = skill[seated[rows]]
    return seated.reshape(shape), tickets.reshape(shape), skills.reshape(shape), skill


def _kills_and_deaths(form: Floats, random: np.random.Generator) -> Stats:
    lead = 0.2 * (form - form.mean((1, 2), keepdims=True)).ravel()
    counts = random.poisson(15 * np.exp(np.column_stack([lead, -lead])))
    return Stats(np.full(len(lead), 2, np.uint8), ["kills", "deaths"] * len(lead), counts.ravel() * 1.0)


def _lobbies(
    handles: list[str],
    ids: list[str],
    days: int,
    end: int,
    random: np.random.Generator,
    sides: int,
    team_size: int,
) -> Synthetic:
    """Sides finish in order of strength plus Gumbel luck, so any two compare as a logistic duel."""
    matches = len(ids)
    seated, tickets, skills, skill = _fill_lobbies(len(handles), (matches, sides, team_size), days, random)
    beside = np.pad(tickets[..., 1:] == tickets[..., :-1], ((0, 0), (0, 0), (1, 1)))
    in_party = beside[..., 1:] | beside[..., :-1]
    strength = np.sqrt(team_size) * skills.mean(2) + PARTY_EDGE * in_party.mean(2)
    luck = random.gumbel(size=strength.shape)
    played = strength + luck
    rank = 1 + np.argsort(np.argsort(-played))
    score = np.round(4 * (played - played.min(1, keepdims=True))) + sides - rank
    score += random.integers(3, 10, size=(matches, 1))
    history = History.of_columns(
        ids,
        _times(matches, days, end, random),
        sides * team_size,
        _spelled(handles, seated.ravel()),
        np.tile(np.repeat(np.arange(sides), team_size), matches),
        rank=np.repeat(rank, team_size),
        score=np.repeat(score, team_size),
        party=_spelled([*handles, ""], np.where(in_party, tickets, -1).ravel()),
        stats=_kills_and_deaths(skills + luck[..., None] / np.sqrt(team_size), random),
        map=_spelled(MAPS, random.integers(len(MAPS), size=matches)),
    )
    no_races = np.zeros(len(handles), np.intp), np.zeros((len(MAPS), len(RACES), len(RACES)))
    return Synthetic(history, handles, skill, *no_races, 1 / (1 + np.exp(strength[:, -1] - strength[:, 0])))


def generate(
    *, players: int, matches: int, days: int, seed: int, end: int, team_size: int = 1, sides: int = 2
) -> Synthetic:
    """Matches over the `days` whole UTC days before `end`, which is in microseconds since 1970.

    Duels have races, series and important matches. Any other shape has scores and statistics, and
    teams have parties.
    """
    if matches < 0 or days < 1 or team_size < 1 or sides < 2:
        raise ValueError("a history needs at least one day, and two sides of one player")
    if players < sides * team_size:
        raise ValueError(f"{sides} sides of {team_size} need at least {sides * team_size} players")
    random = np.random.default_rng(seed)
    handles, ids = _handles(players, random), [f"s{seed}-{number}" for number in range(1, matches + 1)]
    if sides * team_size == 2:
        return _duels(handles, ids, days, end, random)
    return _lobbies(handles, ids, days, end, random, sides, team_size)
