import pytest

from ladderline.pipeline.ladder.corrections.afresh import recount
from ladderline.pipeline.ladder.solves.parts import plan_solve
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.layouts import VOID
from ladderline.pipeline.views.accounts import audit
from ladderline.schemas import limits
from tests.support.ladder_log import LadderLog, contents, match, some_matches
from tests.support.ladders import ask


def test_a_ban_200_matches_later_refunds_every_victim_with_a_labelled_change():
    victims, honest = ["p0", "p1", "p2"], some_matches(220)
    cheating = [match(f"cheat{n}", "cheater", victim, day=2) for n, victim in enumerate(victims)]
    log = LadderLog(*honest[:20], *cheating, *honest[20:])
    log.send(*plan_solve(log.ladder, "solve"))
    before = log.standings

    changes = log.command("ban", command_id="ban-1", players=["cheater"]).changes

    assert log.figures == LadderLog(*honest).figures
    assert {(change.cause, change.command_id) for change in changes} == {("ban", "ban-1")}
    told = {entry.player: entry for change in changes for entry in change.players}
    for victim in victims:
        assert told[victim].before.skill == before[victim].skill
        assert told[victim].after.skill == log.standings[victim].skill != before[victim].skill


def test_a_banned_players_later_matches_are_stored_and_not_counted():
    log = LadderLog(match("1", "ann", "bob"))
    log.command("ban", players=["cheater"])
    before = log.figures
    [(_, reason)] = log.send(match("2", "cheater", "ann")).refusals
    assert "banned" in reason
    assert log.figures == before
    assert len(log.ladder.state.matches) == 2


def test_a_void_match_stays_in_the_history_and_leaves_every_count():
    history = some_matches(30)
    log = LadderLog(*history)
    log.command("void", match_ids=["m7"])
    assert log.figures == LadderLog(*history[:7], *history[8:]).figures
    assert log.ladder.match_ids[7] == "m7"
    assert (log.ladder.state.matches.rows["status"] == VOID).nonzero()[0].tolist() == [7]
    assert not log.send(history[7]).changes


def test_a_backward_result_once_corrected_gives_the_skills_of_the_right_one():
    right, history = match("x", "p1", "p2", 1, day=1), some_matches(30)
    wrong = match("x", "p1", "p2", 0, day=1)
    log = LadderLog(*history[:10], wrong, *history[10:])
    log.command("correct", matches=[right])
    assert log.figures == LadderLog(*history[:10], right, *history[10:]).figures
    retried = log.send(wrong)
    assert (retried.changes, retried.refusals) == ([], [])


def test_a_correction_keeps_the_solves_work():
    log = LadderLog(*some_matches(100))
    log.send(*plan_solve(log.ladder, "solve"))
    before = {player: pytest.approx(row.score, abs=1e-9) for player, row in log.standings.items()}
    log.command("void", match_ids=["m50"])
    assert {player: row.score for player, row in log.standings.items()} != before
    log.command("correct", matches=[some_matches(100)[50]], restore=True)
    assert {player: row.score for player, row in log.standings.items()} == before


def test_backfilled_matches_go_into_the_season_in_which_they_were_played():
    history = some_matches(30)
    log, in_order = LadderLog(*history[10:20]), LadderLog(*history[:20])
    for each in (log, in_order):
        each.command("season")
        each.send(*history[20:])
    log.send(*history[:10])
    log.command("resort")
    assert log.figures == in_order.figures


def test_erasing_a_player_moves_no_one_and_takes_their_name_and_merged_ids():
    named = match("x", "old-account", "p1", day=9)
    named["sides"][0]["players"][0]["name"] = "Real Name"
    log = LadderLog(*some_matches(30), named, match("y", "new-account", "p2", day=9))
    log.command("merge", player="old-account", into="new-account")
    log.command("correct", matches=[named | {"match_id": "yet to come"}])
    before = log.standings

    outcome = log.command("erase", players=["new-account"])

    assert sorted(outcome.erased) == ["new-account", "old-account"]
    left = repr((contents(log.ladder), outcome.changes, ask(audit, log.ladder)))
    assert not any(text in left for text in ("-account", "Real Name"))
    [anonymous] = log.standings.keys() - before.keys()
    assert log.standings[anonymous].score == before.pop("new-account").score
    assert all(log.standings[player].score == row.score for player, row in before.items())


def test_a_rebuild_keeps_floors_and_the_audit_when_the_new_settings_would_have_refused_a_command():
    log = LadderLog(*some_matches(30))
    log.command("set-floor", player="p1", floor=1700)
    log.command("rebuild")
    assert log.standings["p1"].floor == 1700
    log.command("rebuild", settings={"non_demotion": False})
    assert log.command("set-floor", player="p1", floor=1800).refusals
    log.command("rebuild", settings={})
    assert [entry.type for entry in ask(audit, log.ladder)] == [
        "set-floor",
        "rebuild",
        "rebuild",
        "rebuild",
    ]


def test_only_so_many_commands_can_wait():
    log = LadderLog()
    for start in range(0, limits.WAITING, limits.COMMAND_ITEMS):
        assert not log.command(
            "void", match_ids=[str(start + n) for n in range(limits.COMMAND_ITEMS)]
        ).refusals
    before = contents(log.ladder)
    assert "10,000" in log.command("void", match_ids=["0", "one more"]).refusals[0][1]
    assert "10,000" in log.command("correct", matches=[match("one more", "ann", "bob")]).refusals[0][1]
    assert contents(log.ladder) == before


def test_only_so_many_seasons_can_end(monkeypatch):
    monkeypatch.setattr(limits, "SEASONS", 2)
    log = LadderLog(*some_matches(3))
    assert [len(log.command("season").refusals) for _ in range(3)] == [0, 0, 1]


def test_a_copy_whose_players_are_newer_than_its_history_is_counted_again():
    history = some_matches(80, players=20)
    then, now = LadderLog(*history[:40]), LadderLog(*history)
    tables = {name: table.rows.copy() for name, table in then.ladder.tables.items()}
    for name in ("players", "player_weights", "ladder_weights", "pairs", "ladder"):
        tables[name] = now.ladder.tables[name].rows[: len(tables[name])].copy()
    expected, roster = then.figures, then.ladder.roster
    then.ladder = Ladder("test", then.ladder.notes, then.ladder.progress, tables, roster.ids, roster.names)
    assert then.figures != expected
    recount(then.ladder)
    assert then.figures == expected
