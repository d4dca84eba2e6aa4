"""A policy as paragraphs, in the same words as `advise` and `health`."""

from itertools import groupby

from ladderline.pipeline.views.policy_text import advice_lines, health_lines
from ladderline.schemas.api import Advice
from ladderline.schemas.policy import Policy


def _paragraphs(lines: list[str]) -> list[str]:
    return [" ".join(run) for filled, run in groupby(lines, bool) if filled]


def advice_of(policy: Policy) -> Advice:
    return Advice(
        _paragraphs(advice_lines(policy, numbers=False)),
        _paragraphs(health_lines(policy.health, numbers=False)),
    )
