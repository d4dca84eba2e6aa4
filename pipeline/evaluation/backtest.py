"""Scores Ladderline beside Elo, Glicko-2 and TrueSkill on one history. docs/accuracy.md has the method."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np
import tomlkit
from msgspec import Struct, structs

from ladderline.pipeline.evaluation.elo import predict_elo
from ladderline.pipeline.evaluation.glicko2 import predict_glicko2
from ladderline.pipeline.evaluation.schedule import Schedule, Vector
from ladderline.pipeline.evaluation.scoring import Difference, Scores, difference, log_losses, score
from ladderline.pipeline.evaluation.trueskill import predict_trueskill
from ladderline.pipeline.evaluation.tuning import Knob, fit_settings
from ladderline.pipeline.evaluation.walk import predict_ladderline, walk_engine
from ladderline.pipeline.history import History, to_datetime
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings

FEWEST_MATCHES = 20
_TUNING_ROWS = 250_000  # tuning reads no more than this many of the latest training rows
_WARM_UP = 0.2  # the share of them that is rated but not scored, since a ladder is empty only once
_UNCALIBRATED_EVERY = 5
_FREEDOM = 1.0
_BASELINE_FREEDOM = 3.0  # their usual settings were not chosen for any history, so they may go further

Model = Callable[..., Vector]  # from a schedule, and settings by name, to predictions

BASELINES: dict[str, tuple[Model, dict[str, Knob]]] = {
    "elo": (predict_elo, {"k": Knob(24, 0.1, 400)}),
    "glicko2": (
        predict_glicko2,
        {"deviation": Knob(200, 5, 1_000), "volatility": Knob(0.02, 1e-4, 0.5), "tau": Knob(0.5, 0.1, 1.2)},
    ),
    "trueskill": (predict_trueskill, {"sigma": Knob(4, 0.05, 50), "tau": Knob(0.2, 1e-3, 5)}),
}
# The settings that tuning may change, and between which values.
TUNED = {
    "initial_variance": (0.02, 8.0),
    "daily_variance": (1e-6, 0.1),
    "match_variance": (1e-6, 0.1),
    "trait_variance": (1e-3, 4.0),
    "experience_offset": (0.5, 200.0),
    "activity_half_life": (2.0, 2_000.0),
    "matchup_variance": (1e-4, 1.0),
    "race_variance": (1e-4, 1.0),
    "map_variance": (1e-4, 1.0),
    "advantage_variance": (1e-4, 1.0),
    "context_days": (30.0, 1e5),
}
# Each context term, and the setting that switches it off at 0.
CONTEXT_TERMS = {
    "matchup": "matchup_variance",
    "against_race": "race_variance",
    "on_map": "map_variance",
    "advantage": "advantage_variance",
}


class Tuning(Struct, frozen=True):
    settings: dict[str, float]
    toml: str  # the same, as a block of the config file
    untuned_log_loss: float


class Backtest(Struct, frozen=True, kw_only=True):
    """Every figure is over the test matches."""

    matches: int
    test_matches: int
    test_from: datetime
    models: dict[str, Scores]  # "ladderline", then the baselines
    best_baseline: str
    difference: Difference  # Ladderline's log loss less the best baseline's: below 0 is better
    context: dict[str, Difference]  # log loss with each term less without it, for terms the history has
    tuning: Tuning | None


class Outcome(NamedTuple):
    result: Backtest
    match_ids: list[str]  # of every match, training rows too, in time order
    predictions: Vector  # Ladderline's probability that side a wins each


def backtest(
    history: History,
    settings: ModelSettings,
    *,
    tune: bool = False,
    ladder: str | None = None,
    on_pass: Callable[[], object] = lambda: None,
) -> Outcome:
    """Raises InputError if the history is too short to split.

    The baselines are always tuned, and Ladderline only with `tune`. Its block of the config is for
    `[ladders.NAME]` if a `ladder` is named, else `[defaults]`. `on_pass` is called for each pass of a
    model over the matches.
    """
    schedule = Schedule.of(history)
    training, cut = _split(schedule)
    outcomes, days = schedule.games["outcome"][cut:], schedule.games["day"][cut:]

    def run(model: Model, values: dict[str, float]) -> Vector:
        predictions = model(schedule, **values)
        on_pass()
        return predictions

    own: Model = partial(_with_changes, settings)
    values = {name: getattr(settings, name) for name in TUNED}
    predictions, tuning = run(own, values), None
    if tune:
        untuned = float(log_losses(predictions[cut:], outcomes).mean())
        values = _tune_ladderline(training, settings, on_pass)
        block = {"defaults": values} if ladder is None else {"ladders": {ladder: values}}
        predictions, tuning = run(own, values), Tuning(values, tomlkit.dumps(block), untuned)
    models = {"ladderline": score(predictions[cut:], outcomes, values)}
    losses = log_losses(predictions[cut:], outcomes)

    rivals = {}
    for name, (model, knobs) in BASELINES.items():
        fitted = _tune_baseline(training, model, knobs, on_pass)
        rivals[name] = run(model, fitted)[cut:]
        models[name] = score(rivals[name], outcomes, fitted)
    best = min(rivals, key=lambda name: models[name].log_loss)

    context = {}
    for term in _terms_in(schedule):
        if values[CONTEXT_TERMS[term]]:
            without = run(own, values | {CONTEXT_TERMS[term]: 0.0})[cut:]
            context[term] = difference(losses, log_losses(without, outcomes), days)
    result = Backtest(
        matches=len(schedule),
        test_matches=len(outcomes),
        test_from=to_datetime(int(schedule.matches["played_at"][cut])),
        models=models,
        best_baseline=best,
        difference=difference(losses, log_losses(rivals[best], outcomes), days),
        context=context,
        tuning=tuning,
    )
    return Outcome(result, schedule.match_ids, predictions)


def _with_changes(settings: ModelSettings, schedule: Schedule, **changes: float) -> Vector:
    return predict_ladderline(schedule, structs.replace(settings, **changes))


def _tune_baseline(
    training: Schedule, model: Model, knobs: dict[str, Knob], on_pass: Callable[[], object]
) -> dict[str, float]:
    warm = int(_WARM_UP * len(training))

    def predict(values: dict[str, float]) -> Vector:
        on_pass()
        return model(training, **values)[warm:]

    return fit_settings(predict, training.games["outcome"][warm:], knobs, _BASELINE_FREEDOM)


def _tune_ladderline(
    training: Schedule, settings: ModelSettings, on_pass: Callable[[], object]
) -> dict[str, float]:
    """Some matches are scored before calibration as well.

    Otherwise tuning could stretch the skills, and leave calibration to shrink the odds back.
    """
    warm = int(_WARM_UP * len(training))

    def scored(published: Vector, uncalibrated: Vector) -> Vector:
        return np.concatenate([published[warm:], uncalibrated[warm::_UNCALIBRATED_EVERY]])

    def predict(values: dict[str, float]) -> Vector:
        on_pass()
        predictions = walk_engine(training, structs.replace(settings, **values))
        return scored(predictions["published"], predictions["uncalibrated"])

    knobs = {name: Knob(getattr(settings, name), *bounds) for name, bounds in TUNED.items()}
    outcomes = training.games["outcome"]
    return fit_settings(predict, scored(outcomes, outcomes), knobs, _FREEDOM)


def _split(schedule: Schedule) -> tuple[Schedule, int]:
    """The rows to tune on, and where the test rows start.

    Tuning stops before the day on which they start, so that no result informs a prediction for its own day.
    """
    if len(schedule) < FEWEST_MATCHES:
        raise InputError(
            f"a backtest needs at least {FEWEST_MATCHES} matches, and this history has {len(schedule)};"
            " it takes a few thousand to tell rating systems apart"
        )
    cut, days = len(schedule) * 7 // 10, schedule.games["day"]
    stop = int(np.searchsorted(days, days[cut]))
    if stop == 0:
        raise InputError(
            "a backtest predicts each day from the days before it, but over 70% of these matches were"
            " played on the first day; check the dates, or give a longer history"
        )
    return schedule.between(max(0, stop - _TUNING_ROWS), stop), cut


def _terms_in(schedule: Schedule) -> list[str]:
    races, advantage = schedule.appearances["race"], schedule.appearances["advantage"]
    race_a, race_b = races[::2], races[1::2]
    present = {
        "matchup": (race_a != race_b) & (race_a > 0) & (race_b > 0),
        "against_race": races,
        "on_map": schedule.matches["map"],
        "advantage": advantage,
    }
    return [term for term, where in present.items() if where.any()]
