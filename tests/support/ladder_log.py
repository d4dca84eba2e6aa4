"""A ladder and its log, in memory, fed through the decoder as a rater feeds it."""

import random
from collections import deque
from datetime import UTC, datetime, timedelta

import msgspec

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.commands.apply import is_repeat
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.log import Entry, Outcome, apply_batch, next_batch
from ladderline.pipeline.ladder.rebuild import Rebuilding
from ladderline.pipeline.ladder.standings import standings
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Rebuild
from ladderline.schemas.model import ModelSettings

START = datetime(2024, 1, 1, tzinfo=UTC)
DEFAULTS = ModelSettings()
_SENT_AT = 1_800_000_000_000
_COUNTS = ("skill", "deviation", "matches", "wins", "losses", "draws", "season_matches")


def match(match_id, a, b, result=1.0, day=0.0, races=(None, None), **more):
    sides = [
        {"players": [{"id": player, "race": race}], "score": score}
        for player, race, score in zip((a, b), races, (result, 1 - result), strict=True)
    ]
    played_at = (START + timedelta(days=day)).isoformat()
    return {
        "type": "match",
        "ladder": "test",
        "match_id": match_id,
        "played_at": played_at,
        "sides": sides,
    } | more


def some_matches(count, players=12, seed=1, first=0):
    """Ten a day, with ids from `m{first}` on."""
    choose = random.Random(seed)
    return [
        match(
            f"m{n}",
            *(f"p{player}" for player in choose.sample(range(players), 2)),
            choose.choice([0, 0, 0.5, 1, 1]),
            n / 10,
            choose.choices("TZP", k=2),
            map=choose.choice(["Arena", "Ridge"]),
        )
        for n in range(first, first + count)
    ]


def figures(rows):
    """What a fresh rating of the same history must reproduce, by player, from structs or JSON."""
    return {f"{row['player']} {name}": row[name] for row in msgspec.to_builtins(rows) for name in _COUNTS}


def contents(ladder):
    """All of a ladder's state, but for which spare rows its table of pairs happens to hold."""
    tables = {name: table.rows.copy() for name, table in ladder.tables().items()}
    tables["players"]["changed_at"] = 0  # the store's own
    pairs = tables.pop("pairs")
    return {name: rows.tobytes() for name, rows in tables.items()} | {
        "pairs": sorted(pairs[pairs["expires"] >= ladder.state.clock // DAY].tolist()),
        "notes": msgspec.json.encode(ladder.notes),
        "progress": msgspec.structs.replace(ladder.progress, offset=0),
        "roster": (list(ladder.roster.ids), list(ladder.roster.names), dict(ladder.roster.rows)),
        "settings": ladder.settings,
    }


class LadderLog:
    def __init__(self, *events, settings=DEFAULTS):
        self.first_settings = settings
        self.ladder = Ladder.new("test", settings)
        self.entries = []
        self.send(*events)

    def send(self, *events):
        """Events are dicts or structs. Returns all that came of them."""
        queue, whole = deque(), Outcome()
        for raw in map(msgspec.json.encode, events):
            queue.append(Entry(len(self.entries), _SENT_AT, decode_event(raw, _SENT_AT), raw))
            self.entries.append(queue[-1])
        while queue:
            outcome = self.apply(self.ladder, next_batch(queue, 1_000))
            whole.changes += outcome.changes
            whole.refusals += outcome.refusals
            whole.erased += outcome.erased
        return whole

    def command(self, kind, **fields):
        return self.send({"type": kind, "ladder": "test", "command_id": f"c{len(self.entries)}"} | fields)

    def apply(self, ladder, batch):
        event, handler = batch[0].event, None
        try:
            if isinstance(event, Rebuild) and not is_repeat(ladder, event):
                rebuilding = Rebuilding(ladder, event, self.first_settings)
                rebuilding.feed(self.entries[: batch[0].offset])
                handler = rebuilding.take_over
        except InputError:
            pass  # applying it gives the refusal
        return apply_batch(ladder, batch, handler)

    @property
    def standings(self):
        return {row.player: row for row in standings(self.ladder)}

    @property
    def figures(self):
        return figures(standings(self.ladder))
