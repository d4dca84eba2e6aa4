"""`theory`, `advise`, `health` and `experiments`: how to pair players, and whether the ladder is whole."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from ladderline.cli.inputs import Files, history_files
from ladderline.cli.options import Number, ladder_option, result_format
from ladderline.cli.output import note, print_result
from ladderline.cli.progress import progress
from ladderline.cli.servers import held_file, with_store
from ladderline.cli.viewing import Subject
from ladderline.schemas.config import Config

if TYPE_CHECKING:
    from ladderline.plots import Album
    from ladderline.workers.simulator import RecentPlay


_plot_option = click.option(
    "--plot", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Draw pictures there."
)
_sort_cost_option = click.option(
    "--sort-cost",
    type=Number(1e-6, 1),
    help="What waiting for a closer opponent costs (κ).  [default: the sort_cost setting]",
)


def _draw(folder: Path | None, draw: Callable[["Album"], None]) -> None:
    if folder is None:
        return
    with progress("Drawing"):
        from ladderline.plots import Album

        album = Album(folder)
        draw(album)
    note(f"Drew {', '.join(map(str, album.paths))}." if album.paths else "There is nothing to draw yet.")


def _show(result: object, output: str, paragraphs: list[str]) -> None:
    print_result(result, output, *paragraphs[:-1])  # which end in an empty line


def _read(config: Config, files: Files, ladder: str) -> "RecentPlay":
    from ladderline.pipeline.ladder.state.ladder import Ladder
    from ladderline.pipeline.matchmaking.ledger import from_ladder
    from ladderline.workers.simulator import RecentPlay, read_tail

    def play_on(own: Ladder) -> RecentPlay:
        return RecentPlay(from_ladder(own), own.settings, own.roster.names, None)

    if files:
        return play_on(Subject(config, ladder, files).rated())
    if held := held_file(config, ladder):
        with held.reading():
            return play_on(held.ladder)
    with progress("Reading"):
        live = with_store(config, lambda store: store.read(ladder, lambda stored: read_tail(stored, store)))
    if live is None:
        note(f"Ladder {ladder!r} has no matches.")
    return live or play_on(Ladder.new(ladder, config.settings_for(ladder)))


@click.command()
@click.option(
    "--persistence",
    type=Number(0, 1),
    default=0.99,
    show_default=True,
    help="Correlation of a skill with itself a match later (λ).",
)
@click.option(
    "--noise",
    type=Number(1e-9, 1e9),
    default=1.0,
    show_default=True,
    help="Variance of luck in a result, as a multiple of the variance of skill (β²).",
)
@_sort_cost_option
@_plot_option
@result_format
@click.pass_obj
def theory(
    config: Config, persistence: float, noise: float, sort_cost: float | None, plot: Path | None, output: str
) -> None:
    """Show the best steady state of a model ladder.

    --format json prints `accuracy`, `gain`, `scale` and `sorting`. --plot draws theory.png.
    """
    from ladderline.cli.text.theory import theory_lines
    from ladderline.pipeline.matchmaking.theory import steady_state

    cost = sort_cost or config.defaults.sort_cost
    state = steady_state(persistence, noise, cost)
    _draw(plot, lambda album: album.draw_theory(persistence, noise, cost))
    _show(asdict(state), output, theory_lines(state))


@click.command()
@history_files(required=False)
@ladder_option
@_sort_cost_option
@_plot_option
@result_format
@click.pass_obj
def advise(
    config: Config, files: Files, ladder: str, sort_cost: float | None, plot: Path | None, output: str
) -> None:
    """Advise how tightly to match, and how fast ratings should move.

    With no FILE, it reads the live ladder.

    There is no advice with under 300 matches, under 10 for a typical player, or a spread of skill that is not
    known to 20%. How fast skills drift is "not yet known" while its standard error is over half of it, and K
    and the best accuracy are then rough. The gain's interval covers only the luck of the simulation.

    --format json prints a policy, as on the `policies` topic. --plot draws trade-off.png and policies.png.
    """
    from ladderline.pipeline.matchmaking.policy import as_message, build_policy
    from ladderline.pipeline.views.policy_text import advice_lines

    source = _read(config, files, ladder)
    settings = replace(source.settings, sort_cost=sort_cost or source.settings.sort_cost)
    with progress("Simulating"):
        policy = build_policy(ladder, source.matches, settings, earlier=source.earlier)
    _draw(plot, lambda album: album.draw_advice(policy))
    _show(as_message(policy), output, advice_lines(policy))


@click.command()
@history_files(required=False)
@ladder_option
@click.option(
    "--window",
    type=Number(1, 20_000),
    metavar="POINTS",
    help="Forecast a search window of this many points either side.  [default: the advised one]",
)
@_plot_option
@result_format
@click.pass_obj
def health(
    config: Config, files: Files, ladder: str, window: float | None, plot: Path | None, output: str
) -> None:
    """Look for groups that no longer meet, and propose matches to join them.

    With no FILE, it reads the live ladder.

    It also lists empty ranges of skill, and forecasts whether a search window would split the ladder. It
    looks for islands once players average 10 recent matches, and reports at most 100.

    --format json prints a policy's `health`, uncut. --plot draws health.png.
    """
    from ladderline.pipeline.matchmaking.policy import build_policy
    from ladderline.pipeline.views.policy_text import health_lines, not_enough

    source = _read(config, files, ladder)
    with progress("Checking"):
        policy = build_policy(
            ladder, source.matches, source.settings, earlier=source.earlier, window=window, benchmark=False
        )
    _draw(plot, lambda album: album.draw_health(policy, source.matches))
    no_forecast = not_enough("No forecast", policy.shortfall) if policy.shortfall else []
    names = dict(zip(source.matches.players, source.names, strict=True))
    _show(policy.health, output, health_lines(policy.health, names) + no_forecast)


@click.command()
@_plot_option
@result_format
def experiments(plot: Path | None, output: str) -> None:
    """Run the experiments of the papers behind the advice.

    --format json prints each experiment's curves. --plot draws the papers' five figures.
    """
    from ladderline.cli.text.theory import experiment_lines
    from ladderline.pipeline.matchmaking.experiments import run_experiments

    with progress("Simulating"):
        found = run_experiments()
    _draw(plot, lambda album: album.draw_experiments(found))
    _show(found, output, experiment_lines(found))
