"""A policy as paragraphs, in the same words as `advise` and `health`."""

from itertools import groupby

from schemas.api import Advice
from schemas.policy import Policy
from workers.cli.policy_text import advice_lines, health_lines


def _paragraphs(lines: list[str]) -> list[str]:
    return [" ".join(run) for filled, run in groupby(lines, bool) if filled]


def advice_of(policy: Policy) -> Advice:
    return Advice(
        _paragraphs(advice_lines(policy, numbers=False)),
        _paragraphs(health_lines(policy.health, numbers=False)),
    )
