import asyncio
from zlib import crc32

import pytest

from ladderline.pipeline.ladder.standings.changes import match_changes
from ladderline.pipeline.ladder.standings.rows import standings
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.views import matches as match_views
from ladderline.pipeline.views.results import match_result
from ladderline.pipeline.views.source import MemorySource, NotFound
from ladderline.schemas.events import Correct, Void
from ladderline.schemas.model import ModelSettings
from tests.support.ladders import add_matches, ask, command, match, team_match


@pytest.fixture
def ladder():
    return Ladder.new("x", ModelSettings(provisional_matches=2))


def test_a_result_screen_has_what_was_published_and_each_rank(ladder):
    add_matches(ladder, match("first", "a", "c"))
    (published,) = match_changes(
        ladder,
        add_matches(ladder, team_match("m", ["c", {"id": "d", "role": "tank"}], ["a", "b"], ranks=[2, 1])),
    )
    found, rows = ask(match_result, ladder, "m"), {row.player: row for row in standings(ladder)}
    assert [(side.place, side.points) for side in found.sides] == [(2, None), (1, None)]
    for one, change in zip(found.players, published.players, strict=True):
        assert (one.player, one.promoted, one.placement) == (change.player, change.promoted, change.placement)
        assert one.peak == rows[one.player].peak == change.after.peak
        assert (one.after.tier_name, one.rank) == (change.after.tier_name, rows[one.player].rank)
        assert [one.before.rating, one.after.rating, one.why.for_result, one.why.catch_up] == pytest.approx(
            [change.before.rating, change.after.rating, change.why.for_result, change.why.catch_up], abs=1e-3
        )
    assert [(one.outcome, one.placement.played, one.promoted, one.ranked) for one in found.players] == [
        ("loss", 2, True, True),
        ("loss", 1, False, False),
        ("win", 2, True, True),
        ("win", 1, False, False),
    ]
    assert [one.role for one in found.players] == [None, "tank", None, None]
    command(ladder, Void, match_ids=["m"])
    void = ask(match_result, ladder, "m")
    assert (void.uncounted, void.players[1].rank) == ("void", None)


def test_a_match_sent_back_as_a_correction_loses_nothing(ladder):
    pair = [{"id": "a", "party": "x", "stats": {"kills": 0.1}}, {"id": "b", "party": "x", "share": 0.25}]
    others = [
        {"id": "c", "left": True, "race": "Red", "stats": {"kills": 3, "deaths": 1}},
        {"id": "d", "bot": True},
    ]
    teams = team_match(
        "teams", pair, others, ["e"], ranks=[2, 2, 1], map="Cliff", format="bo3", importance=1.1
    )
    teams["sides"][1]["advantage"] = True
    tennis = match("tennis", "a", "b", scores=(14, 16), decided_by="rank")
    tennis["sides"][0]["rank"], tennis["sides"][1]["rank"] = 1, 2
    add_matches(
        ladder,
        teams,
        tennis,
        match("draw", "a", "c", scores=(2, 2)),
        match("friendly", "a", "b", rated=False),
    )

    def stored():
        fields = ["player", "points", "race", "share", "side", "rank", "party", "advantage", "left", "bot"]
        seats = ladder.state.appearances.rows[fields].tolist()
        return repr(seats), ladder.state.stats.rows.tolist(), [row.skill for row in standings(ladder)]

    before = stored()
    results = [ask(match_result, ladder, name).result for name in ("teams", "tennis", "draw", "friendly")]
    assert (results[0].importance, results[0].sides[0].players[0].stats) == (1.1, {"kills": 0.1})
    command(ladder, Correct, matches=results)
    assert stored() == before


def test_every_match_is_found_by_its_own_id_and_a_recent_one_without_reading_the_rest(ladder, monkeypatch):
    monkeypatch.setattr(match_views, "BLOCK", 8)
    twins = ["plumless", "buckeroo"]
    assert crc32(twins[0].encode()) == crc32(twins[1].encode())
    ids = [*twins, *map(str, range(100)), "투혼"]
    add_matches(ladder, *(match(match_id, "a", "b") for match_id in ids))
    source, read = MemorySource(ladder), []
    rows = source.rows
    monkeypatch.setattr(source, "rows", lambda *span: read.append(span) or rows(*span))

    def find(match_id):
        return asyncio.run(match_views.match_number(source, match_id))

    assert (find("투혼"), read[0], len(read)) == (102, ("matches", 95, 103), 2)
    assert list(map(find, ids)) == list(range(103))
    read.clear()
    with pytest.raises(NotFound):
        find("투")
    assert read == []
