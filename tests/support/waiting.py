"""Waits for what other processes do."""

import time


def wait_for(condition, what="the condition", timeout=90.0):
    """Returns the first true result of `condition()`. The timeout only bounds a failure, so it is long."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what}; the last result was {result!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result
