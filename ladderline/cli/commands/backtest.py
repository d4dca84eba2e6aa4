"""`backtest`: how well the model would have predicted a history, beside the usual rating systems."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from ladderline.cli.inputs import Files, history_files
from ladderline.cli.options import ladder_option, result_format
from ladderline.cli.output import (
    Column,
    check_destination,
    print_json,
    print_lines,
    print_rows,
    write,
    write_csv,
)
from ladderline.cli.progress import progress
from ladderline.schemas.config import Config

if TYPE_CHECKING:
    from ladderline.pipeline.evaluation.backtest import Backtest, Tuning
    from ladderline.pipeline.evaluation.scoring import Difference
    from ladderline.pipeline.files.histories import Reading

_NAMES = {
    "ladderline": "Ladderline",
    "rating": "its rating alone",
    "elo": "Elo",
    "glicko2": "Glicko-2",
    "trueskill": "TrueSkill",
    "openskill": "openskill",
}
_SCORES = [
    Column("model"),
    Column("log_loss", "log loss", ".4f"),
    Column("brier", "Brier", ".4f"),
    Column("accuracy", spec=".1%"),
    Column("calibration_error", "calibration error", ".1%"),
]
_BANDS = [
    Column("predicted", spec=".1%"),
    Column("observed", spec=".1%"),
]
_TERMS = [
    Column("term"),
    Column("change", "change in log loss", "+z.4f"),
    Column("interval", "95% interval"),
]


@click.command()
@history_files(required=False)
@click.option("--tune", is_flag=True, help="Fit the settings to the training rows, and print them as config.")
@click.option(
    "--predictions",
    type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
    metavar="OUT.csv",
    help="Write match_id,p_a for every match, or match_id,side_a,side_b,p_a for every pair of sides.",
)
@ladder_option
@result_format
@click.pass_obj
def backtest(
    config: Config, files: Files, tune: bool, predictions: Path | None, ladder: str, output: str
) -> None:
    """Score predictions on a history, beside Elo, Glicko-2, TrueSkill and openskill.

    Each day's matches are predicted from the days before. The first 70% of the matches tune the other
    systems, and the rest are scored. With a FILE, it needs no server. With none, it scores the matches of the
    live --ladder, and reads those that are sealed from the archive.
    """
    from ladderline.pipeline.evaluation import backtest as evaluation
    from ladderline.pipeline.evaluation.predictions import prediction_table

    if predictions:
        check_destination("--predictions", predictions, files.paths)
    reading = files.reading() if files else _of_ladder(config, ladder)
    own_section = ladder != "default" or ladder in config.ladders
    with progress("Passes over the matches") as bar:
        outcome = evaluation.backtest(
            reading.history,
            config.settings_for(ladder),
            tune=tune,
            ladder=ladder if own_section else None,
            on_pass=bar.advance,
        )
    if predictions:
        write_csv("--predictions", predictions, *prediction_table(outcome, reading.sides))
    if output == "json":
        print_json(outcome.result)
    else:
        _print_report(outcome.result, reading.dated)


def _of_ladder(config: Config, name: str) -> "Reading":
    """Its matches in order of time, less those that are void or banned."""
    from itertools import chain

    from ladderline.cli.sending import existing_copy
    from ladderline.pipeline.client.archiving import sealed_pages
    from ladderline.pipeline.client.histories import standing_history
    from ladderline.pipeline.files.histories import Reading
    from ladderline.pipeline.ladder.state.order import rating_order

    copy = existing_copy(config, name)
    history = standing_history(chain(sealed_pages(config, copy), [(copy, rating_order(copy))]))
    return Reading(history.take(history.played_at.argsort(kind="stable")), None, dated=True)


def _interval(gap: "Difference") -> str | None:
    return None if gap.low is None else f"{gap.low:+z.4f} to {gap.high:+z.4f}"


def _verdict(gap: "Difference") -> str:
    if gap.low is None or gap.high is None:
        return f"{gap.log_loss:+z.4f}, too few days were scored to tell that from luck"
    finding = "better" if gap.high < 0 else "worse" if gap.low > 0 else "too close to call"
    return f"{gap.log_loss:+z.4f}, {finding} (95% interval {_interval(gap)})"


def _meaning_of_points(scale: float) -> str:
    return (
        f"A lead of 100 rating points meant a chance of {1 / (1 + 10 ** (-scale / 4)):.0%} (T = {scale:.2f})."
    )


def _print_report(result: "Backtest", dated: bool) -> None:
    since = f", from {result.test_from.date()}" if dated else ""
    tuned = "Every system is" if result.tuning else "All but Ladderline are"
    print_lines(
        f"Scored on the last {result.test_matches:,} of {result.matches:,} matches{since}.",
        f"{tuned} tuned on the earlier ones. A lower log loss is better, and guessing scores 0.6931.",
        "",
    )
    print_rows(({"model": _NAMES[name]} | asdict(s) for name, s in result.models.items()), "table", _SCORES)
    gap, rival = result.difference, _NAMES[result.best_baseline]
    print_lines(
        "",
        f"Against {rival}, the best of the others: {_verdict(gap)}.",
        _meaning_of_points(result.models["rating"].settings["T"]),
        "",
        "How often Ladderline's favourites won, beside the chance that it gave them:",
    )
    bands = result.models["ladderline"].calibration
    counted = "matches" if sum(band.matches for band in bands) == result.test_matches else "pairs of sides"
    columns = [Column("band", "favourite given"), Column("matches", counted, ","), *_BANDS]
    print_rows(({"band": f"{b.low:.0%} to {b.high:.0%}"} | asdict(b) for b in bands), "table", columns)
    if result.context:
        print_lines("", "What each kind of evidence adds. Below 0, it helps:")
        terms = result.context.items()
        print_rows(
            ({"term": t, "change": g.log_loss, "interval": _interval(g)} for t, g in terms), "table", _TERMS
        )
    if learners := result.learners:
        print_lines(
            "",
            f"By context_learner: filter {learners.filter:.4f}, rmsprop {learners.rmsprop:.4f}.",
            f"RMSProp against the filter: {_verdict(learners.difference)}.",
        )
    if result.tuning:
        _print_tuning(result.tuning, result.models["ladderline"].log_loss)


def _print_tuning(tuning: "Tuning", log_loss: float) -> None:
    """All of it is TOML, so that it can be pasted whole."""
    before, after = f"{tuning.untuned_log_loss:.4f}", f"{log_loss:.4f}"
    if float(after) < float(before):
        finding = f"Tuning lowered the log loss from {before} to {after}. To use these settings,"
    else:
        finding = f"Tuning did not help: your settings score {before}, and these {after}. To use them anyway,"
    print_lines(
        "",
        f"# {finding}",
        "# put them in the config file. If it already has this section, put the lines in that.",
    )
    write([tuning.toml])
