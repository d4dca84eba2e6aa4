"""The steady state and the papers' experiments, in words."""

from typing import TYPE_CHECKING

from ladderline.pipeline.matchmaking.theory import SteadyState, waiting
from ladderline.pipeline.views.policy_text import paragraph

if TYPE_CHECKING:
    from ladderline.pipeline.matchmaking.experiments import Experiments, KineticCase


def theory_lines(state: SteadyState) -> list[str]:
    pairing = (
        f"Pair with a sorting of {state.sorting:.2f}, where 0 is random and 1 pairs only "
        "equals; players then "
        f"wait {waiting(state.sorting):.1f} times as long as under random pairing."
        if state.sorting
        else "Pair at random: ratings cannot know enough to repay a longer wait."
    )
    return [
        *paragraph(
            f"Ratings can sustain a correlation of {state.accuracy:.2f} with true skill at best.",
            f"To get there, move a rating by {state.gain:.1%} of each surprise, and keep the "
            "spread of ratings",
            f"at {state.scale:.0%} of the spread of skill.",
            pairing,
        ),
        f"  accuracy (r∞)  {state.accuracy:.6f}",
        f"  gain (K*)      {state.gain:.6f}",
        f"  scale (σ*)     {state.scale:.6f}",
        f"  sorting (η*)   {state.sorting:.6f}",
        "",
    ]


def _kinetic_line(name: str, case: "KineticCase") -> str:
    ended, true = (", ".join(f"{x:z.2f}" for x in values) for values in (case.ratings[-1], case.strength))
    return f"  {name}: ratings end at {ended} for strengths of {true}"


def experiment_lines(found: "Experiments") -> list[str]:
    runs, phase, at_one = found.convergence, found.phase_transition, found.ceiling.noise.index(1.0)
    errors = ", ".join(f"{error:.4f} with {size:,} players" for size, error in runs.errors.items())
    ceilings = ", ".join(f"{row[at_one]:.3f} at λ = {kept:g}" for kept, row in found.ceiling.accuracy.items())
    random_until = max(r for r, sorting in zip(phase.accuracy, phase.formula, strict=True) if sorting == 0)
    miss = max(abs(x - y) for x, y in zip(phase.formula, phase.searched, strict=True))
    return [
        *paragraph(
            f"Convergence (Nozawa §4.1). Simulated accuracy misses the theory by {errors}:",
            f"a slope of {runs.slope:.2f} on logarithmic axes, where the paper expects -0.5.",
        ),
        *paragraph(f"The ceiling (§4.2). With a noise of 1, accuracy settles at {ceilings}."),
        *paragraph(
            "Invariance (§4.3). With the scale matched to the accuracy, sortings of 0, 0.5 and 0.9 differ in",
            f"accuracy by at most {found.invariance.matched_difference:.0e}.",
            f"With a fixed scale they differ by up to {found.invariance.fixed_difference:.3f}.",
        ),
        *paragraph(
            f"The phase transition (§3.5). At κ = {phase.sort_cost:g}, random pairing is best "
            "up to an accuracy",
            f"of {random_until:g}. A search of welfare agrees with the formula to {miss:.0e}.",
        ),
        "The kinetic model (Jabin and Junca), with four players:",
        *(_kinetic_line(name, case) for name, case in found.kinetic.items()),
        "",
    ]
