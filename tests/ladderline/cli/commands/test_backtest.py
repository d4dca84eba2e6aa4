import csv
import json
import math
import tomllib
from itertools import combinations
from statistics import mean

import pytest
from click.testing import CliRunner

from ladderline.cli.commands.backtest import backtest
from ladderline.cli.commands.sample import sample
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings
from ladderline.workers.config import load_config


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    path = tmp_path_factory.mktemp("backtest") / "matches.csv"
    options = ["--players", "20", "--matches", "1000", "--days", "60", "--until", "2025-02-01"]
    path.write_bytes(CliRunner().invoke(sample, options).stdout_bytes)
    return path


def run(*arguments, config=None):
    arguments = list(map(str, arguments))
    return CliRunner().invoke(backtest, arguments, obj=config or Config(), catch_exceptions=False).stdout


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_the_reported_log_loss_is_that_of_the_last_30_percent_of_the_predictions(history, tmp_path):
    result = json.loads(run(history, "--format", "json", "--predictions", tmp_path / "out.csv"))
    matches, predictions = rows_of(history), rows_of(tmp_path / "out.csv")
    assert [row["match_id"] for row in predictions] == [row["match_id"] for row in matches]
    pairs = [(float(m["result"]), float(p["p_a"])) for m, p in zip(matches, predictions, strict=True)][700:]
    loss = -sum(y * math.log(p) + (1 - y) * math.log(1 - p) for y, p in pairs) / 300
    assert result["test_matches"] == 300
    assert list(result["models"]) == ["ladderline", "rating", "elo", "glicko2", "trueskill", "openskill"]
    assert result["models"]["ladderline"]["log_loss"] == pytest.approx(loss)
    assert result["tuning"] is None


@pytest.mark.parametrize("ladder", ["default", 'EU "1v1".ranked'])
def test_the_printed_block_is_a_config_that_gives_the_tuned_scores(history, tmp_path, ladder):
    options = history, "--ladder", ladder, "--format", "json"
    tuned, report = json.loads(run(*options, "--tune")), run(history, "--ladder", ladder, "--tune")
    block = report[report.index("\n# ") :]
    assert tomllib.loads(block) == tomllib.loads(tuned["tuning"]["toml"])
    assert f"{tuned['models']['ladderline']['log_loss']:.4f}" in report
    (tmp_path / "tuned.toml").write_text(block)
    pasted = json.loads(run(*options, config=load_config(tmp_path / "tuned.toml")))
    assert pasted["models"] == tuned["models"] != json.loads(run(*options))["models"]


@pytest.mark.parametrize(("start", "finding"), [(8.0, "Tuning lowered"), (None, "Tuning did not help")])
def test_the_report_says_whether_tuning_helped(history, tmp_path, start, finding):
    config = Config(defaults=ModelSettings(initial_variance=start or 1.0, calibrate=False))
    if start is None:  # nothing can be learnt from draws alone
        history = tmp_path / "draws.csv"
        days = (f"2025-01-{day:02},a,b,0.5\n" for day in range(1, 31))
        history.write_text("played_at,player_a,player_b,result\n" + "".join(days))
    assert f"\n# {finding}" in run(history, "--tune", config=config)


def test_a_dash_is_not_taken_for_the_name_of_a_file(history):
    with pytest.raises(InputError, match="name a file"):
        run(history, "--predictions", "-")


def test_predictions_are_in_time_order_once_each_with_ids_as_written(tmp_path):
    ids = ["007", "1e5", "NA", "a,b", "투혼", *map(str, range(20))]
    lines = [f'"{name}",2025-01-{day:02},a,b,1\n' for day, name in enumerate(ids, 1)]
    text = "match_id,played_at,player_a,player_b,result\n" + "".join(lines[10:] + lines[:11])
    (tmp_path / "in.csv").write_text(text, encoding="utf-8")
    run(tmp_path / "in.csv", "--predictions", tmp_path / "out.csv")
    assert [row["match_id"] for row in rows_of(tmp_path / "out.csv")] == ids


def test_predictions_are_never_written_over_the_history(history):
    before = history.read_bytes()
    with pytest.raises(InputError, match="is the history itself"):
        run(history, "--predictions", history)
    assert history.read_bytes() == before


def test_a_missing_folder_is_named_before_the_work_starts(tmp_path):
    with pytest.raises(InputError, match="there is no folder"):
        run(tmp_path / "never-read.csv", "--predictions", tmp_path / "missing" / "out.csv")


@pytest.mark.parametrize("column", ["side", "player"])
def test_a_file_with_a_row_a_player_gets_each_pair_of_sides_by_its_own_names(tmp_path, column):
    """The matches are out of order, and differ in size. One is unrated."""
    ranks = {
        f"m{day}": {f"s{day + n}": 1 + (day * n) % 3 for n in range(2 + day % 3)} for day in range(1, 32)
    }
    lines = [
        f"{match},2025-01-{match[1:]:0>2},{rank},{match != 'm30'},{side}{player}\n"
        for match, sides in reversed(ranks.items())
        for side, rank in sides.items()
        for player in ([f",{side}a", f",{side}b"] if column == "side" else [""])
    ]
    header = "match_id,played_at,rank,rated," + ("side,player" if column == "side" else "player")
    (tmp_path / "in.csv").write_text(header + "\n" + "".join(lines))
    result = json.loads(run(tmp_path / "in.csv", "--format", "json", "--predictions", tmp_path / "out.csv"))
    del ranks["m30"]

    rows = rows_of(tmp_path / "out.csv")
    assert list(rows[0]) == ["match_id", "side_a", "side_b", "p_a"]
    wanted = [(match, *pair) for match, sides in ranks.items() for pair in combinations(sides, 2)]
    assert [(row["match_id"], row["side_a"], row["side_b"]) for row in rows] == wanted
    losses = {match: [] for match in ranks}
    for (match, a, b), row in zip(wanted, rows, strict=True):
        lead, p = ranks[match][b] - ranks[match][a], float(row["p_a"])
        y = (lead > 0) + (lead == 0) / 2
        losses[match].append(-y * math.log(p) - (1 - y) * math.log(1 - p))
    assert (result["matches"], result["test_matches"]) == (30, 9)
    assert result["models"]["ladderline"]["log_loss"] == pytest.approx(
        mean(map(mean, list(losses.values())[21:]))
    )
    assert list(result["models"]) == ["ladderline", "rating", "elo", "trueskill", "openskill"]


def test_events_with_more_than_two_sides_name_them_by_their_players(tmp_path):
    options = ["--team-size", "2", "--sides", "3", "--matches", "60", "--days", "9", "--format", "jsonl"]
    (events := tmp_path / "in.jsonl").write_bytes(CliRunner().invoke(sample, options).stdout_bytes)
    report = run(events, "--predictions", tmp_path / "out.csv")
    first = json.loads(events.read_text().splitlines()[0])
    names = [",".join(player["id"] for player in side["players"]) for side in first["sides"]]
    rows = rows_of(tmp_path / "out.csv")
    assert [(row["side_a"], row["side_b"]) for row in rows[:3]] == list(combinations(names, 2))
    for line in ("openskill ", "its rating alone ", "margins ", "statistics ", "By context_learner"):
        assert f"\n{line}" in report
