import tomllib
from dataclasses import replace

import numpy as np
import pytest

from ladderline.pipeline.evaluation.backtest import TUNED, backtest
from ladderline.pipeline.evaluation.schedule import Schedule
from ladderline.pipeline.evaluation.walk import predict_ladderline
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating.engine import CHUNK
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings
from tests.support.duels import altered, duels, rated, swapped, varied, with_results

DEFAULTS = ModelSettings()
HISTORY = varied(matches=3_000, days=40)
DAYS = HISTORY.played_at // DAY
CUT = 2_100


@pytest.fixture(scope="module")
def tuned():
    return backtest(HISTORY, DEFAULTS, tune=True)


def changed_from(history, row):
    """Other results from that row on."""
    results = history.result
    results[row:] = (results[row:] + 0.5) % 1.5
    return with_results(history, results)


def test_with_one_match_a_day_the_predictions_are_those_that_the_ladder_publishes():
    history = replace(HISTORY, played_at=np.arange(len(HISTORY)) * DAY)
    published = rated(history)[1]["expected"][:, 0]
    np.testing.assert_array_equal(predict_ladderline(Schedule.of(history), DEFAULTS), published)


@pytest.mark.parametrize("row", [0, 900, CHUNK])
def test_changing_results_from_some_day_on_changes_no_prediction_up_to_and_including_that_day(row):
    history = varied(matches=CHUNK + 500, days=40)
    days = history.played_at // DAY
    changed = changed_from(history, np.searchsorted(days, days[row]))
    same = predict_ladderline(Schedule.of(history), DEFAULTS) == predict_ladderline(
        Schedule.of(changed), DEFAULTS
    )
    assert same[days <= days[row]].all()
    assert same[days > days[row]].mean() < 0.01


def test_tuning_lets_no_result_inform_its_own_day_where_the_split_falls_inside_one(tuned):
    first = np.searchsorted(DAYS, DAYS[CUT])
    assert first < CUT
    changed = backtest(changed_from(HISTORY, first), DEFAULTS, tune=True)
    so_far = DAYS[CUT] >= DAYS
    np.testing.assert_array_equal(changed.predictions[so_far], tuned.predictions[so_far])


def test_changing_everything_in_the_test_rows_changes_no_tuned_setting(tuned):
    others = {
        name: getattr(HISTORY, name)[:CUT] + [f"new {value}" for value in getattr(HISTORY, name)[CUT:]]
        for name in ("player_a", "player_b", "race_a", "map", "format")
    }
    changed = backtest(altered(changed_from(HISTORY, CUT), **others), DEFAULTS, tune=True).result
    for name, scores in tuned.result.models.items():
        assert changed.models[name].settings == scores.settings
        assert changed.models[name].log_loss != scores.log_loss
    assert tuned.result.tuning.settings != {name: getattr(DEFAULTS, name) for name in TUNED}


def test_the_same_history_gives_the_same_result(tuned):
    assert backtest(HISTORY, DEFAULTS, tune=True).result == tuned.result


def test_the_printed_settings_give_the_reported_scores(tuned):
    pasted = ModelSettings(**tomllib.loads(tuned.result.tuning.toml)["defaults"])
    assert backtest(HISTORY, pasted).result.models == tuned.result.models


def test_the_order_of_sides_and_of_rows_and_repeated_rows_change_no_score(tuned):
    distinct = replace(HISTORY, played_at=HISTORY.played_at + np.arange(len(HISTORY)))
    shuffled = swapped(distinct).take(np.random.default_rng(1).permutation(6_000) // 2)
    result = backtest(shuffled, DEFAULTS, tune=True).result
    assert result.test_matches == 900
    for name, scores in tuned.result.models.items():
        assert result.models[name].log_loss == pytest.approx(scores.log_loss)


def test_the_model_beats_the_baselines_and_credits_the_term_that_matters():
    result = backtest(varied(matches=15_000, players=60, days=200), DEFAULTS).result
    losses = {name: scores.log_loss for name, scores in result.models.items()}
    ours = losses.pop("ladderline")
    assert result.difference.log_loss == pytest.approx(ours - min(losses.values()))
    assert result.difference.high < 0
    assert result.context["matchup"].high < 0  # the history has map imbalances, and its advantage is noise
    assert result.context["advantage"].log_loss == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("result", [1, 0.5])
def test_a_short_history_with_one_result_and_no_context_is_scored(result):
    found = backtest(duels("a" * 20, "b" * 20, result, np.arange(20)), DEFAULTS, tune=True).result
    assert (found.test_matches, found.context) == (6, {})
    assert all(scores.log_loss <= np.log(2) + 1e-9 for scores in found.models.values())


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        (HISTORY[:0], "at least 20 matches, and this history has 0"),
        (HISTORY[:19], "at least 20 matches, and this history has 19"),
        (duels("a" * 50, "b" * 50, 1), "played on the first day"),
        (replace(HISTORY[:50], match_id=["same"] * 50), 'match "same": match_id: conflict'),
    ],
)
def test_a_history_that_cannot_be_scored_is_refused_with_the_cause(history, cause):
    with pytest.raises(InputError, match=cause):
        backtest(history, DEFAULTS)
