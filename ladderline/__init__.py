"""Ladderline's public Python interface: what a matchmaker needs to follow a ladder's policy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ladderline.pipeline.matchmaking.pairing import pair_players, read_policy
    from ladderline.schemas.policy import Policy

__all__ = ["Policy", "pair_players", "read_policy"]


def __getattr__(name: str) -> object:
    # Loaded on first use, because `python -m ladderline` comes through here and must start quickly.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("ladderline.pipeline.matchmaking.pairing"), name)
