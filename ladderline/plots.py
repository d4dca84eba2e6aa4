"""Pictures of the theory, the advice, a ladder's health and the papers' experiments, as PNG files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ladderline.pipeline.matchmaking import theory
from ladderline.pipeline.matchmaking.experiments import Experiments
from ladderline.pipeline.matchmaking.health import island_numbers
from ladderline.pipeline.matchmaking.recent import Matches
from ladderline.pipeline.rating.units import to_points
from ladderline.pipeline.views.policy_text import ARM_TITLES
from ladderline.schemas.errors import InputError
from ladderline.schemas.policy import Policy

_STYLE: dict[Any, bool] = {
    "text.parse_math": False,  # a dollar sign in a user's text is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_MOST_DOTS = 20_000
_MOST_COLOURS = 8


class Album:
    """A folder of pictures. `paths` lists those drawn."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.paths: list[Path] = []

    @contextmanager
    def _picture(self, name: str, title: str, panels: int) -> Iterator[list[Axes]]:
        path = self.folder / f"{name}.png"
        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(5.5 * panels, 4.2), layout="constrained")
            figure.suptitle(title)
            yield list(figure.subplots(1, panels, squeeze=False)[0])
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                figure.savefig(path, dpi=120)
            except OSError as error:
                raise InputError(f"{path}: cannot be written: {error.strerror}") from error
        self.paths.append(path)

    def draw_theory(self, persistence: float, noise: float, sort_cost: float) -> None:
        state, path = theory.steady_state(persistence, noise, sort_cost), [0.0]
        while len(path) < 10 or (path[-1] < 0.999 * state.accuracy and len(path) < 2_000):
            path.append(theory.optimal_transition(path[-1], persistence, noise))
        sortings = np.linspace(0, (1 + state.sorting) / 2, 200).tolist()
        with self._picture("theory", "The best policy", 2) as (left, right):
            left.plot(path)
            left.axhline(state.accuracy, color="grey", linestyle="--", label="ceiling")
            left.set(xlabel="matches a player", ylabel="accuracy")
            left.legend()
            right.plot(sortings, [theory.welfare(state.accuracy, each, sort_cost) for each in sortings])
            right.axvline(state.sorting, color="grey", linestyle="--", label="best sorting")
            right.set(xlabel="sorting", ylabel="welfare at the ceiling")
            right.legend()

    def draw_advice(self, policy: Policy) -> None:
        if not (policy.arms and policy.estimates):
            return
        with self._picture("trade-off", "Match quality against waiting", 1) as (axes,):
            rows = policy.trade_off
            axes.plot([row.wait for row in rows], [row.match_quality for row in rows], "o-")
            for row in rows:
                yours = " (your setting)" if row.sort_cost == policy.sort_cost else ""
                label = f"±{row.ladder_window:.0f} points{yours}" if row.sorting else f"random{yours}"
                axes.annotate(
                    label, (row.wait, row.match_quality), xytext=(6, -12), textcoords="offset points"
                )
            axes.set(xlabel="wait, as a multiple of random pairing's", ylabel="match quality")
            axes.margins(0.15)
        with self._picture("policies", "Policies, simulated on a ladder like this one", 2) as panels:
            titles = [ARM_TITLES[arm.name] for arm in policy.arms]
            for axes, measure in zip(panels, ("accuracy", "welfare"), strict=True):
                found = [getattr(arm, measure) for arm in policy.arms]
                reach = [each.high - each.mean for each in found]
                axes.errorbar([each.mean for each in found], titles, xerr=reach, fmt="o", label="simulated")
                predicted = [getattr(arm, f"predicted_{measure}") for arm in policy.arms]
                axes.plot(predicted, titles, "x", label="in theory")
                axes.set(xlabel=measure)
                axes.locator_params(axis="x", nbins=5)
                axes.invert_yaxis()
            panels[0].legend()

    def draw_health(self, policy: Policy, matches: Matches) -> None:
        health = policy.health
        if health.shortfall:
            return
        recent = matches.last(health.recent_matches)
        islands = [*health.islands, *health.mending][:_MOST_COLOURS]
        group = island_numbers(recent, islands)
        present, points = recent.appearances() > 0, to_points(recent.last_skills())
        bins = np.histogram_bin_edges(points[present], 40).tolist()
        dots = recent.last(int(_MOST_DOTS / recent.mean_size))
        with self._picture("health", "Who meets whom", 2) as (left, right):
            for n in range(len(islands) + 1):
                label = f"island {n}" if n else "the others" if islands else "all players"
                left.hist(points[present & (group == n)], bins, color=f"C{n}", alpha=0.6, label=label)
            for gap in health.gaps:
                left.axvspan(gap.low, gap.high, color="grey", alpha=0.15)
            left.set(xlabel="skill", ylabel="recent players")
            left.legend()
            opponent = dots.opponents()
            colours = [
                f"C{a}" if a == b else "black"
                for a, b in zip(group[dots.player], group[dots.player[opponent]], strict=True)
            ]
            right.scatter(
                to_points(dots.skill), to_points(dots.skill[opponent]), s=3, c=colours, linewidths=0
            )
            right.set(xlabel="a player's skill", ylabel="an opponent's")
            right.set_title("black: between groups" if islands else "", fontsize="medium")

    def draw_experiments(self, found: Experiments) -> None:
        self._draw_convergence(found)
        with self._picture("ceiling", "Drift puts a ceiling on accuracy", 1) as (axes,):
            for persistence, accuracy in found.ceiling.accuracy.items():
                axes.plot(found.ceiling.noise, accuracy, label=f"λ = {persistence:g}")
            axes.set(xlabel="noise β²", ylabel="accuracy r∞")
            axes.legend()
        self._draw_invariance(found)
        phase = found.phase_transition
        with self._picture("phase-transition", "Sorting pays only above an accuracy of √κ", 1) as (axes,):
            axes.plot(phase.accuracy, phase.formula, label="formula")
            axes.plot(phase.accuracy[::4], phase.searched[::4], "o", label="search of welfare")
            axes.set(xlabel="accuracy", ylabel="best sorting η*")
            axes.legend()
        title = "Ratings (solid) and true strengths (dotted) in the kinetic model"
        with self._picture("kinetic", title, len(found.kinetic)) as panels:
            for axes, (name, case) in zip(panels, found.kinetic.items(), strict=True):
                axes.plot(case.times, case.ratings)
                for n, strength in enumerate(case.strength):
                    axes.axhline(strength, color=f"C{n}", linestyle=":")
                axes.set(title=name, xlabel="time", ylabel="log-odds")

    def _draw_convergence(self, found: Experiments) -> None:
        runs = found.convergence
        periods = range(1, len(runs.theory) + 1)
        with self._picture("convergence", "Particles approach the mean-field theory", 2) as (left, right):
            for size, path in runs.paths.items():
                left.plot(periods, path, label=f"{size:,} players")
            left.plot(periods, runs.theory, "k--", label="theory")
            left.set(xlabel="period", ylabel="accuracy")
            left.legend()
            sizes, errors = np.log10(list(runs.errors)), np.log10(list(runs.errors.values()))
            right.plot(sizes, errors, "o-", label=f"slope {runs.slope:.2f}")
            right.set(xlabel="log₁₀ players", ylabel="log₁₀ error")
            right.legend()

    def _draw_invariance(self, found: Experiments) -> None:
        regimes = {
            "σ = 1": ("--", found.invariance.fixed_scale),
            "σ = r": ("-", found.invariance.matched_scale),
        }
        title = "At the right scale, sorting does not affect learning"
        with self._picture("invariance", title, 2) as (left, right):
            for regime, (dashes, paths) in regimes.items():
                for n, (sorting, path) in enumerate(paths.items()):
                    periods = range(1, len(path) + 1)
                    left.plot(periods, path, f"C{n}{dashes}", label=f"{regime}, η = {sorting:g}")
                    right.plot(periods, np.subtract(path, paths[0.0]), f"C{n}{dashes}")
            left.set(xlabel="period", ylabel="accuracy")
            left.legend()
            right.set(xlabel="period", ylabel="accuracy, less that at η = 0")
