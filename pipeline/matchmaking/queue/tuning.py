"""Finds the narrowest window that places nine tickets in ten within the target wait.

To gather a lobby in a given time, a window must be as much wider as arrivals are fewer. So what is tuned is
the window times the arrivals, which changes little over a day: it grows with each ticket that is late, and
shrinks with each that is on time.
"""

import math

from msgspec import Struct

NARROWEST, WIDEST = 5.0, 800.0  # points, for a new ticket
DOUBLINGS = 3.0  # of a ticket's window, by the time that it is due
_AIM = 0.06  # the share of late tickets to aim for, so that an unlucky hour still stays under a tenth
_GAIN = 1.5  # if all were late, the logarithm of the window would grow by this in a target wait
_FEWEST_TICKETS = 40.0  # fewer than this in a target wait move the window no further for each of them
_MEMORY = 2.0  # target waits, or the time that _FEWEST_TICKETS take, over which arrivals are measured
_LONGEST_MEMORY = 5.0  # target waits, so that a rush after a lull is soon noticed
_FIRST_BREADTH = 200.0  # points for each seat of a lobby


class Tuner(Struct):
    """Tunes one region's window. Times are in seconds, and `target` is the target wait."""

    at: float
    breadth: float  # a new ticket's window, times the tickets that arrive in a target wait
    tickets: float  # that arrived, with older ones fading
    seconds: float  # in which they did, fading alike

    @classmethod
    def starting(cls, now: float, target: float, seats: int, window: float) -> "Tuner":
        """A tuner that gives `window` until arrivals say otherwise."""
        breadth = _FIRST_BREADTH * seats
        return cls(now, breadth, breadth / window, target)

    @property
    def rate(self) -> float:
        return self.tickets / self.seconds

    def _unbounded(self, target: float) -> float:
        return self.breadth / max(self.rate * target, 1e-9)

    def window(self, target: float) -> float:
        return min(max(self._unbounded(target), NARROWEST), WIDEST)

    def advance(self, now: float, target: float, arrived: int, on_time: int, late: int) -> None:
        """Takes in the tickets that have arrived, been placed in time, or become late since it last did."""
        passed, self.at = max(0.0, now - self.at), max(now, self.at)
        memory = min(max(_MEMORY * target, _FEWEST_TICKETS / max(self.rate, 1e-9)), _LONGEST_MEMORY * target)
        kept = math.exp(-passed / memory)
        self.tickets, self.seconds = self.tickets * kept + arrived, self.seconds * kept + memory * (1 - kept)
        step = _GAIN * (late - _AIM * (late + on_time)) / max(self.rate * target, _FEWEST_TICKETS)
        # Past either bound a step would change nothing now, and would have to be undone later.
        if self._unbounded(target) < WIDEST if step > 0 else self._unbounded(target) > NARROWEST:
            self.breadth *= math.exp(min(step, _GAIN))
