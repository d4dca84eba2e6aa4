"""Scores Ladderline beside the usual rating systems on one history, as docs/explanation/accuracy.md says."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tomlkit
from msgspec import Struct, msgpack, structs

from ladderline.pipeline.evaluation.elo import predict_elo
from ladderline.pipeline.evaluation.glicko2 import predict_glicko2
from ladderline.pipeline.evaluation.openskill import predict_openskill
from ladderline.pipeline.evaluation.schedule import Model, Pairs, Schedule, Vector
from ladderline.pipeline.evaluation.scoring import (
    Difference,
    Scored,
    Scores,
    difference,
    log_losses,
    score_walk,
)
from ladderline.pipeline.evaluation.terms import LEARNT_BY_CHOICE, TERMS, terms_in
from ladderline.pipeline.evaluation.trueskill import predict_trueskill
from ladderline.pipeline.evaluation.tuning import Knob, Sample, fit_settings
from ladderline.pipeline.evaluation.walk import (
    Gaps,
    predict_ladderline,
    predict_rating,
    side_ratings,
    walk_engine,
)
from ladderline.pipeline.history import History, to_datetime
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings

FEWEST_MATCHES = 20
_TUNING_ROWS = 250_000  # tuning reads no more than this many of the latest training matches
_TUNING_PAIRS = 5_000_000  # nor more pairs of sides than this
_WARM_UP = 0.2  # the share of them that is rated but not scored, since a ladder is empty only once
_UNCALIBRATED_EVERY = 5
_FREEDOM = 1.0
_BASELINE_FREEDOM = 3.0  # their usual settings were not chosen for any history, so they may go further

# Their own predictions are often far too sure, and `scale` lets tuning mend that.
_GAUSSIAN = {"sigma": Knob(4, 0.05, 200), "tau": Knob(0.2, 1e-3, 50), "scale": Knob(0.7, 0.01, 5)}
BASELINES: dict[str, tuple[Model, dict[str, Knob]]] = {
    "elo": (predict_elo, {"k": Knob(24, 0.1, 400)}),
    "glicko2": (
        predict_glicko2,
        {"deviation": Knob(200, 5, 1_000), "volatility": Knob(0.02, 1e-4, 0.5), "tau": Knob(0.5, 0.1, 1.2)},
    ),
    "trueskill": (predict_trueskill, _GAUSSIAN | {"draw_probability": Knob(0.02, 1e-4, 0.6)}),
    "openskill": (predict_openskill, _GAUSSIAN),
}
_DUELS_ONLY = {"glicko2"}
_OPENSKILL_FORMS = ({"pairwise": 0.0}, {"pairwise": 1.0})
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
    "own_race_variance": (1e-3, 4.0),
    "role_variance": (1e-3, 4.0),
    "hero_variance": (1e-3, 1.0),
    "hero_days": (10.0, 1e4),
    "team_exponent": (0.05, 1.0),
    "uneven_variance": (1e-3, 4.0),
    "party_variance": (1e-4, 4.0),
    "context_days": (30.0, 1e5),
}


class Tuning(Struct, frozen=True):
    settings: dict[str, float]
    toml: str  # the same, as a block of the config file
    untuned_log_loss: float


class Learners(Struct, frozen=True):
    """The log loss with each `context_learner`."""

    filter: float
    rmsprop: float
    difference: Difference  # RMSProp's less the filter's


class Backtest(Struct, frozen=True, kw_only=True):
    """Every figure is over the test matches."""

    matches: int
    test_matches: int
    test_from: datetime
    models: dict[str, Scores]  # "ladderline", its public "rating" alone, then the baselines
    best_baseline: str
    difference: Difference  # Ladderline's log loss less the best baseline's: below 0 is better
    context: dict[str, Difference]  # log loss with each term less without it, for terms the history has
    tuning: Tuning | None
    learners: Learners | None = None  # None if the history has nothing for them to learn


class Outcome(NamedTuple):
    result: Backtest
    schedule: Schedule
    settings: ModelSettings  # those that were scored

    def predictions(self) -> Iterator[tuple[Pairs, Vector]]:
        """Ladderline's chance for every pair of sides, in training too. It walks the history again."""
        pairs = map(self.schedule.pairs, self.schedule.pieces)
        return zip(pairs, predict_ladderline(self.schedule, self.settings), strict=True)


class Bench:
    """One history, split into the matches to tune on and those to score.

    Raises InputError if it is too short. `on_pass` is called for each pass of a model over the matches.
    """

    def __init__(self, history: History, on_pass: Callable[[], object] = lambda: None) -> None:
        self.schedule, self._on_pass = Schedule.of(history), on_pass
        self._training, self.cut = _split(self.schedule)
        self._sample = Sample(self._training, int(_WARM_UP * len(self._training)))
        self._gaps: dict[bytes, Gaps] = {}

    def ladderline(self, settings: ModelSettings, **changes: Any) -> Scored:
        """The `changes` must leave the solve's gaps alone: those of `settings` are used again."""
        gaps = self._gaps.setdefault(msgpack.encode(settings), {})
        settings = structs.replace(settings, **changes)
        walk = predict_ladderline(self.schedule, settings, gaps)
        return self._score(walk, {name: getattr(settings, name) for name in TUNED})

    def rating(self, settings: ModelSettings) -> Scored:
        """The public rating alone. Its T is fitted on the training matches, the first ones too."""
        model = partial(predict_rating, side_ratings(self.schedule, settings))
        return self._fitted(model, {"T": Knob(1, 0.01, 100)}, Sample(self._training, 0))

    def baseline(self, name: str) -> Scored:
        two_forms = name == "openskill" and (self._training.sides > 2).any()  # with two sides they are alike
        return self._fitted(*BASELINES[name], self._sample, _OPENSKILL_FORMS if two_forms else ({},))

    def tune(self, settings: ModelSettings) -> dict[str, float]:
        """Some pairs are scored before calibration as well.

        Otherwise tuning could stretch the skills, and leave calibration to shrink the odds back.
        """

        def scored(published: Vector, uncalibrated: Vector) -> Vector:
            return np.concatenate([published, uncalibrated[::_UNCALIBRATED_EVERY]])

        def predict(values: dict[str, float]) -> Vector:
            self._on_pass()
            predictions = self._sample.of(
                walk_engine(self._training, structs.replace(settings, **values), gaps)
            )
            return scored(predictions["published"], predictions["uncalibrated"])

        gaps: Gaps = {}  # those of the first pass
        knobs = {name: Knob(getattr(settings, name), *bounds) for name, bounds in TUNED.items()}
        outcomes, weights = self._sample.outcomes, self._sample.weights
        return fit_settings(predict, scored(outcomes, outcomes), knobs, _FREEDOM, scored(weights, weights))

    def difference(self, one: Scored, other: Scored) -> Difference:
        return difference(one.losses, other.losses, self.schedule.days[self.cut :])

    def _fitted(
        self, model: Model, knobs: dict[str, Knob], sample: Sample, forms: Sequence[dict[str, float]] = ({},)
    ) -> Scored:
        """Tunes each of the model's `forms`, and scores the one that did best in training."""

        def predict(form: dict[str, float], values: dict[str, float]) -> Vector:
            self._on_pass()
            return sample.of(model(self._training, **form, **values))

        fits = [
            fit_settings(partial(predict, form), sample.outcomes, knobs, _BASELINE_FREEDOM, sample.weights)
            | form
            for form in forms
        ]
        values = min(fits, key=lambda fit: sample.weights @ log_losses(predict({}, fit), sample.outcomes))
        return self._score(model(self.schedule, **values), values)

    def _score(self, walk: Iterator[Vector], values: dict[str, float]) -> Scored:
        self._on_pass()
        return score_walk(self.schedule, walk, self.cut, values)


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
    `[ladders.NAME]` if a `ladder` is named, else `[defaults]`.
    """
    bench = Bench(history, on_pass)
    schedule, own, tuning = bench.schedule, bench.ladderline(settings), None
    if tune:
        values = bench.tune(settings)
        block = {"defaults": values} if ladder is None else {"ladders": {ladder: values}}
        tuning = Tuning(values, tomlkit.dumps(block), own.scores.log_loss)
        settings = structs.replace(settings, **values)
        own = bench.ladderline(settings)

    only_duels = (schedule.record.matches["participants"] == 2).all()
    rivals = {name: bench.baseline(name) for name in BASELINES if only_duels or name not in _DUELS_ONLY}
    best = min(rivals, key=lambda name: rivals[name].scores.log_loss)
    models, terms = {"ladderline": own, "rating": bench.rating(settings)} | rivals, terms_in(schedule)
    result = Backtest(
        matches=len(schedule),
        test_matches=len(own.losses),
        test_from=to_datetime(int(schedule.record.matches["played_at"][bench.cut])),
        models={name: scored.scores for name, scored in models.items()},
        best_baseline=best,
        difference=bench.difference(own, rivals[best]),
        context=dict(_effects(bench, settings, own, terms)),
        tuning=tuning,
        learners=_learners(bench, settings, own) if LEARNT_BY_CHOICE.intersection(terms) else None,
    )
    return Outcome(result, schedule, settings)


def _effects(
    bench: Bench, settings: ModelSettings, own: Scored, terms: list[str]
) -> Iterator[tuple[str, Difference]]:
    """A switch that is off is tried on. A variance of 0 has no other value to try."""
    for term in terms:
        name, value = TERMS[term], getattr(settings, TERMS[term])
        if value is False:
            yield term, bench.difference(bench.ladderline(settings, **{name: True}), own)
        elif value != 0:
            yield (
                term,
                bench.difference(
                    own, bench.ladderline(settings, **{name: False if value is True or value is None else 0})
                ),
            )


def _learners(bench: Bench, settings: ModelSettings, own: Scored) -> Learners:
    by_filter, by_rmsprop = (
        own if learner == settings.context_learner else bench.ladderline(settings, context_learner=learner)
        for learner in ("filter", "rmsprop")
    )
    gap = bench.difference(by_rmsprop, by_filter)
    return Learners(by_filter.scores.log_loss, by_rmsprop.scores.log_loss, gap)


def _split(schedule: Schedule) -> tuple[Schedule, int]:
    """The rows to tune on, and where the test rows start.

    Tuning stops before the day on which they start, so that no result informs a prediction for its own day.
    """
    if len(schedule) < FEWEST_MATCHES:
        raise InputError(
            f"a backtest needs at least {FEWEST_MATCHES} matches, and this history has {len(schedule)}"
            " rated ones; it takes a few thousand to tell rating systems apart"
        )
    cut, days = len(schedule) * 7 // 10, schedule.days
    stop = int(np.searchsorted(days, days[cut]))
    if stop == 0:
        raise InputError(
            "a backtest predicts each day from the days before it, but over 70% of these matches were"
            " played on the first day; check the dates, or give a longer history"
        )
    affordable = int(np.searchsorted(np.cumsum(schedule.pair_counts[:stop][::-1]), _TUNING_PAIRS))
    return schedule.between(stop - min(affordable, _TUNING_ROWS), stop), cut
