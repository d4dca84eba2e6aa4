"""Makes a few dozen matches a long ladder. As a program, it is `ladderline` with that change."""

import os
import signal
import sys

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder import trailing

PROGRAM = (sys.executable, "-m", "tests.support.shortened")
LONG = 30
_LIMITS = {"LONG": LONG, "BEHIND": DAY, "FEWEST_BEHIND": 4, "MOST_BEHIND": 25}


def shorten(assign, step=None):
    """`assign` is `monkeypatch.setattr`. A replay then takes `step` matches at a time."""
    for name, value in (_LIMITS | {"STEP": step or trailing.STEP}).items():
        assign(trailing, name, value)


if __name__ == "__main__":
    from ladderline.cli.main import main
    from ladderline.workers.rater import lane

    if "--die-before-settling" in sys.argv:
        sys.argv.remove("--die-before-settling")
        lane.ready_to_settle = lambda ladder: ladder.preparation and os.kill(os.getpid(), signal.SIGKILL)
    shorten(setattr)
    main()
