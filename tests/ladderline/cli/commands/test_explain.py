import csv
import io
import json
from decimal import Decimal

import msgspec
import pytest
from click.testing import CliRunner

from ladderline.cli.commands.explain import balance, player, predict, seasons
from ladderline.cli.commands.rate import rate
from ladderline.cli.commands.report import report
from ladderline.cli.commands.tiers import tiers
from ladderline.pipeline.ladder.offline import rate_history
from ladderline.pipeline.store.reader import StoredLadder
from ladderline.pipeline.store.store import open_store
from ladderline.pipeline.store.writer import LadderWriter
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError, NotReady
from ladderline.schemas.events import Season
from tests.support.deployment import config_for
from tests.support.ladders import (
    AWKWARD,
    add_matches,
    awkward_matches,
    command,
    history_of,
    match,
    store_ladder,
)

ESCAPING = "\x1b[2Jwipe"


def named(match_id, *players):
    one = match(match_id, *(player_id for player_id, _ in players))
    for side, (_, name) in zip(one["sides"], players, strict=True):
        side["players"][0]["name"] = name
    return one


HISTORY = history_of(
    *awkward_matches(),
    match("escape", ESCAPING, "a/b", map=ESCAPING),
    named("names", ("u1", "Comet"), ("u2", "Twin")),
    named("twins", ("u3", "twin"), ("u1", "Comet")),
)


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "matches.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(list(HISTORY.events("default"))))
    return str(path)


def run(which, *arguments, config=None):
    done = CliRunner().invoke(
        which, list(map(str, arguments)), obj=config or Config(), catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    return done.stdout


def as_json(which, *arguments, **options):
    return json.loads(run(which, *arguments, "--format", "json", **options))


def test_a_profile_agrees_with_the_standings(file):
    row = as_json(rate, file)[3]
    found = as_json(player, row["player"], "--file", file)
    assert found["player"] | {"rank": found["rank"]} == row
    assert found["history"][0]["after"]["rating"] == pytest.approx(row["rating"], abs=0.06)
    assert f"Rating {int(row['rating'])}, no tier yet" in run(player, row["player"], file)


def test_a_player_can_be_given_by_name_unless_two_share_it(file):
    assert as_json(predict, "comet", "A/B", file)["a"]["player"] == "u1"
    with pytest.raises(InputError, match=r"more than one player.*'u3'"):
        run(player, "Twin", file)
    with pytest.raises(InputError, match="did you mean 'u1'"):
        run(player, "Come", file)
    with pytest.raises(InputError, match="did you mean 'u1'"):
        run(player, "Comte", file)
    for nobody in ("", "zz\udcff"):
        with pytest.raises(InputError, match="no player"):
            run(player, nobody, file)


def test_swapping_the_players_swaps_the_odds(file):
    there = as_json(predict, "a/b", "{x}", file, "--map", "투혼", "--advantage", "a")
    back = as_json(predict, "{x}", "a/b", file, "--map", "투혼", "--advantage", "B")
    assert there["probability"] == pytest.approx(1 - back["probability"])
    assert f"{there['probability']:.1%}" in run(
        predict, "a/b", "{x}", file, "--map", "투혼", "--advantage", "a"
    )


def test_a_side_may_be_several_players_and_a_match_several_sides(file):
    def sides(*arguments):
        found = as_json(predict, *arguments)["sides"]
        assert sum(side["chance"] for side in found) == pytest.approx(1)
        return [[one["player"] for one in side["players"]] for side in found]

    assert sides("Comet, u2", "u3,null", file) == [["u1", "u2"], ["u3", "null"]]
    assert sides("u1", "u2", "u3", file, "--side", "a/b") == [["u1"], ["u2"], ["u3"], ["a/b"]]
    assert "comes first" in run(predict, "u1", "u2", "u3", file)
    table = run(predict, "u1,u2", "u3,null", file).splitlines()[4:]
    *parts, together = (Decimal(line.split()[-1]) for line in table)
    assert sum(parts) == together != 0


def test_names_stay_text_in_the_terminal_and_in_csv(file):
    assert all(name in run(balance, file) for name in AWKWARD)
    assert "win against [bold]x" in run(player, "a/b", file)
    for text in (run(player, "a/b", file), run(predict, ESCAPING, "a/b", file, "--map", ESCAPING)):
        assert "\x1b" not in text
        assert "\\x1b[2Jwipe" in text
    for which, arguments, column in ((player, ["[bold]x"], "opponent"), (balance, [], "map")):
        rows = csv.DictReader(io.StringIO(run(which, *arguments, file, "--format", "csv")))
        assert "'=SUM(A1)" in [row[column] for row in rows]


def test_a_live_ladder_is_explained_as_its_file_is(redis, deploy, file):
    config = deploy(config_for(redis={"url": redis.url})).config
    with pytest.raises(NotReady, match="no rater has filled"):
        run(balance, config=config)
    ladder = rate_history(HISTORY, "default", config.defaults)
    store_ladder(config, ladder)
    with pytest.raises(InputError, match='no ladder "other"; --ladder takes "default"'):
        run(balance, "--ladder", "other", config=config)
    for which, *arguments in ((predict, "Comet", "투혼"), (player, "comet"), (balance,), (tiers,)):
        assert as_json(which, *arguments, config=config) == as_json(which, *arguments, file)

    assert as_json(seasons, config=config) == []
    command(ladder, Season, name="Winter")
    store_ladder(config, ladder)
    assert [past["name"] for past in as_json(seasons, config=config)] == ["Winter"]
    for season in ("Winter", "1"):
        final = as_json(seasons, season, "--top", 3, config=config)
        assert [row["player"] for row in final] == [row["player"] for row in as_json(rate, file)[:3]]


def test_a_live_report_survives_a_match_rated_while_it_reads(redis, deploy, tmp_path, monkeypatch):
    config = deploy(config_for(redis={"url": redis.url})).config
    ladder, load = rate_history(HISTORY, "default", config.defaults), StoredLadder.load

    async def load_late(stored, *tables):
        monkeypatch.undo()
        async with open_store(config.redis) as store:
            writer = LadderWriter(store, "default")
            live = await writer.take_over()
            add_matches(live, match("late", "u1", "u2"))
            live.progress.offset += 1
            await writer.commit(live, [])
        return await load(stored, *tables)

    store_ladder(config, ladder)
    monkeypatch.setattr(StoredLadder, "load", load_late)
    assert as_json(report, "--out", tmp_path / "site", config=config)["players"] == len(AWKWARD) + 4


def test_a_report_replaces_an_earlier_one_and_nothing_else(file, tmp_path):
    out = tmp_path / "site"
    out.mkdir()
    (out / "CNAME").write_text("kept")
    assert as_json(report, file, "--out", out)["players"] == len(AWKWARD) + 4
    assert len(list(out.glob("data/players-*"))) == 2
    assert as_json(report, file, "--out", out, "--top", 1)["players"] == 1
    assert len(list(out.glob("data/players-*"))) == 1
    assert (out / "CNAME").read_text() == "kept"

    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not part of a report"):
        run(report, file, "--out", tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
