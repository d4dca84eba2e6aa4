"""What must hold once a flow has ended, whatever was done to it."""

import re
from collections import Counter, defaultdict, deque

import msgspec
import pytest

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.log import Entry, apply_batch, next_batch
from ladderline.pipeline.ladder.matches.play import play
from ladderline.pipeline.ladder.standings.rows import standings
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.events import Correct, DeleteLadder, Rename, Void
from ladderline.schemas.messages import RatingChange
from tests.faults.flow import CHEAT, GONE, LEAVER
from tests.support.published import Stamp, first_of_each_change, last_rows, rows_of


def check_flow(flow):
    """Returns how many changes were repeats."""
    live, settings = flow.live, flow.deployment.config.defaults
    changes, repeats = first_of_each_change(live)
    logs, rows = _logs(live), last_rows(live)
    floors = 0
    for name, sent in flow.matches.items():
        ladder, steps = live.ladder(name), flow.steps.get(name, [])
        table = standings(ladder) if ladder else []
        order = [ladder.match_ids[number] for number in range(len(ladder.state.matches))] if ladder else []
        assert Counter(order) == Counter({match.match_id for match in sent} - _deleted(logs[name]))
        assert bool(order) == (name != GONE)
        if order:
            _check_against_fresh_rating(table, _counted(sent, order, flow.commands.get(name, [])), settings)
        _check_steps(table, changes[name], steps)
        _check_against_log(table, changes[name], logs[name], settings)
        floors += _check_floors(table, changes[name], _corrected_players(sent, flow.commands.get(name, [])))
        assert rows[name] == rows_of(table)
    assert floors, "no floor was earned, so none could be lost"
    assert stray_keys(live, flow.matches) == set()
    return repeats


def stray_keys(live, ladders):
    known = set()
    for name in ladders:
        known.add(live.store.keys(name).head)
        if stored := live.call(live.store.head(name)):
            known |= set(stored.keys.every_key(stored.summary.lengths)) - {stored.keys.outbox}
    lasting = re.compile(
        r":(format|origin|ladders|changed|(checkpoint|marks):\d+|workers.*|survey|solver:(done|note|resting|lease))$"
    )
    return {key for key in live.redis_keys() - known if not lasting.search(key) or _never_expires(live, key)}


def _never_expires(live, key):
    return key.endswith(("resting", "lease")) and live.call(live.store.redis.pttl(key)) == -1


def _deleted(log):
    """The ids of the matches that came before the ladder's deletion, if it had one."""
    ids = set()
    for entry in log:
        if isinstance(entry.event, DeleteLadder):
            return ids
        ids.add(getattr(entry.event, "match_id", None))
    return set()


def _check_steps(table, changes, steps):
    """Each was applied once, in order."""
    applied = [msgspec.json.decode(change, type=Stamp).command_id for change in changes if steps]
    assert list(filter(None, applied)) == [step.command_id for step in steps]
    named = {(step.player, step.name) for step in steps if isinstance(step, Rename)}
    assert named <= {(row.player, row.name) for row in table}


def _counted(sent, order, commands):
    """The matches that were sent, in stored order, as the commands leave them."""
    by_id = {match.match_id: match for match in sent}
    for command in commands:
        if isinstance(command, Void):
            del by_id[command.match_ids[0]]
        elif isinstance(command, Correct):
            by_id[command.matches[0].match_id] = command.matches[0]
    banned = {CHEAT} if commands else set()
    matches = [by_id[match_id] for match_id in order if match_id in by_id]
    return [match for match in matches if not banned & set(_players(match))]


def _players(match):
    return [player.id for side in match.sides for player in side.players]


def _check_against_fresh_rating(table, matches, settings):
    fresh = Ladder.new("fresh", settings)
    play(fresh, History.of(matches))
    expected = {row.player: row for row in standings(fresh)}
    played = Counter(player for match in matches for player in _players(match))
    actual = {LEAVER if row.player.startswith("anonymous") else row.player: row for row in table}
    assert {player: row.matches for player, row in actual.items()} == played
    for player, row in actual.items():
        right = expected[player]
        assert (row.wins, row.losses, row.draws) == (right.wins, right.losses, right.draws)
        assert (row.skill, row.deviation) == pytest.approx((right.skill, right.deviation), abs=1e-6)


def _logs(live):
    """Each ladder's records in its home partition."""
    homes = {}
    for claim in live.messages("homes"):
        homes.setdefault(claim.get("ladder"), claim.get("partition"))
    logs = defaultdict(deque)
    for record in live.records("matches"):
        event = decode_event(record.value)
        if record.partition == homes[event.ladder]:
            logs[event.ladder].append(Entry(record.offset, record.timestamp, event, b""))
    return logs


def _check_against_log(table, changes, log, settings):
    """Scores, floors and messages are what the log gives when it is read once, with no fault."""
    ladder, expected = Ladder.new(log[0].event.ladder, settings), []
    while log:
        expected += map(msgspec.json.encode, apply_batch(ladder, next_batch(log, 777)).changes)
    assert len(changes) == len(expected)
    for published, right in zip(changes, expected, strict=True):
        assert published == right
    assert table == standings(ladder)


def _corrected_players(sent, commands):
    """By kind of command, those who played in the match that it voids or corrects."""
    by_id, players = {match.match_id: match for match in sent}, {}
    for command in commands:
        if isinstance(command, Void):
            players["void"] = _players(by_id[command.match_ids[0]])
        elif isinstance(command, Correct):
            players["correct"] = _players(command.matches[0])
    return players


def _check_floors(table, changes, corrected):
    """No match lowers one, and only a few commands take away one that a match gave. Returns how many did."""
    told, own, earned, rated = {}, {}, 0, Counter()
    for change in map(msgspec.json.Decoder(RatingChange).decode, changes):
        rated[change.match_id] += change.cause == "match"
        if change.cause == "delete-ladder":
            told, own = {}, {}
        for moved in change.players:
            player, before, after = moved.player, moved.before.floor or 0, moved.after.floor or 0
            if change.cause in ("set-floor", "merge", "unmerge", "rerate") or player in corrected.get(
                change.cause, ()
            ):
                own.pop(player, None)
            assert after >= own.get(player, 0), (change.cause, moved)
            if change.cause == "match":
                assert after >= before == told.get(player, 0), moved
                if after > before:
                    own[player], earned = after, earned + 1
            told[player] = after
    assert max(rated.values()) == 1
    assert all((row.floor or 0) == told.get(row.player, 0) for row in table)
    return earned
