import csv
import json
import math
import tomllib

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
    assert list(result["models"]) == ["ladderline", "elo", "glicko2", "trueskill"]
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
