import time

from click.testing import CliRunner

from ladderline.cli.commands.sample import sample
from ladderline.pipeline.files.histories import read_history
from ladderline.schemas.decoding import decode_event


def run(*options):
    return CliRunner().invoke(sample, ["--players", "20", "--matches", "300", "--days", "1", *options])


def test_every_format_holds_the_same_history(tmp_path):
    histories = []
    for output in ("csv", "jsonl", "json"):
        (tmp_path / output).write_bytes(run("--format", output, "--until", "2025-02-01").stdout_bytes)
        histories.append(list(read_history([tmp_path / output]).events("x")))
    assert histories[0] == histories[1] == histories[2]
    assert len(histories[0]) == 300
    assert {str(match.played_at.date()) for match in histories[0]} == {"2025-01-31"}


def test_naming_a_ladder_gives_events_and_none_is_in_the_future():
    events = [decode_event(line) for line in run("--ladder", "ranked").stdout_bytes.splitlines()]
    assert {event.ladder for event in events} == {"ranked"}
    assert max(event.played_at.timestamp() for event in events) < time.time()
    assert run("--until", "2999-01-01").exit_code == 2


def test_teams_have_a_row_a_player():
    header, *rows = run("--team-size", "3", "--sides", "4").stdout.splitlines()
    assert header == "match_id,played_at,map,side,player,rank,score,party,stat_kills,stat_deaths"
    assert [row.split(",")[3] for row in rows] == list("111222333444") * 300


def test_a_shape_that_cannot_be_filled_is_refused():
    assert "give at least 22" in run("--team-size", "11").stderr
    assert "over the 250 players" in run("--sides", "251").stderr
