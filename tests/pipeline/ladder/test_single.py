"""The path for one plain match gives exactly what the general one does."""

import random
from datetime import datetime, timedelta

import pytest

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder import single
from ladderline.pipeline.ladder.changes import match_changes
from ladderline.pipeline.ladder.offline import Scheduled
from ladderline.pipeline.sync.entry import match_from
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings
from tests.support.ladder_log import LadderLog, contents

COMMANDS = {
    0: ("seed", {"players": [{"id": "p1", "rating": 1900, "floor": 2000}]}),
    100: ("void", {"match_ids": ["m5", "m110"]}),
    200: ("ban", {"players": ["p2"]}),
    300: ("merge", {"player": "p3", "into": "p4"}),
    400: ("season", {"soft_reset": 0.5}),
}


def some_match(choose, number):
    count, size = choose.choice([(2, 1), (2, 1), (2, 2), (3, 1), (3, 2)])
    players = choose.sample(range(16), count * size + (choose.random() < 0.1))
    sides = [[{"id": f"p{n}"} for n in players[at::count]] for at in range(count)]
    if choose.random() < 0.1:
        sides[0][0] |= choose.choice([{"left": True}, {"race": "Z"}, {"stats": {"kills": 2}}, {"name": "N"}])
    scores = [players[at] // 3 + choose.randrange(3) for at in range(count)]
    ranks = [choose.randint(1, count) for _ in range(count)]
    details = choose.choice(
        [{}] * 6 + [{"map": "Arena"}, {"advantage": 1}, {"rated": False}, {"importance": 2}]
    )
    return match_from(
        "test",
        sides,
        *choose.choice([(None, scores), (ranks, None), (ranks, scores)]),
        match_id=f"m{number - 3 * (choose.random() < 0.03)}",
        played_at=datetime.fromisoformat("2024-01-01T00:00+02:00")
        + timedelta(hours=2 * number - choose.randrange(9)),
        **details,
    )


@pytest.mark.parametrize(
    "settings", [{}, {"non_demotion": False, "tier_width": 30, "tiers": {"Low": 0, "High": 1560}}], ids=str
)
def test_it_gives_the_same_changes_refusals_and_ladder(settings, monkeypatch):
    monkeypatch.setattr(single, "_MOST_UNFILED", 4)
    choose, general_calls = random.Random(1), []
    monkeypatch.setattr(
        single, "match_changes", lambda *given: general_calls.append(1) or match_changes(*given)
    )
    one, other = (LadderLog(settings=ModelSettings(**settings)) for _ in range(2))
    for first, (kind, fields) in COMMANDS.items():
        assert not one.command(kind, **fields).refusals + other.command(kind, **fields).refusals
        singly, scheduled = single.Singly(one.ladder), Scheduled(other.ladder)
        for match in (some_match(choose, number) for number in range(first, first + 100)):
            played = scheduled.play(History.of([match]))
            if played.refusals:
                with pytest.raises(InputError, match=played.refusals[0][1]):
                    singly.play(match, is_new=not singly.has(match.match_id))
            else:
                change = singly.play(match, is_new=not singly.has(match.match_id))
                assert repr([change] if change else []) == repr(match_changes(other.ladder, played))
        singly.file()
        assert contents(one.ladder) == contents(other.ladder)
    assert 50 < len(general_calls) < 250
