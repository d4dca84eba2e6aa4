"""What this process has lately come across that an operator should hear of. `status` shows it."""

import time

_SHOWN_SECONDS = 3_600
_MOST = 10

_made_at: dict[str, float] = {}


def remark(text: str) -> None:
    _made_at.pop(text, None)
    _made_at[text] = time.monotonic()
    if len(_made_at) > _MOST:
        del _made_at[next(iter(_made_at))]


def recent() -> list[str]:
    """For any thread."""
    return [text for text, at in _made_at.copy().items() if time.monotonic() - at < _SHOWN_SECONDS]
