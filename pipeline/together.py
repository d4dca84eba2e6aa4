"""Lets many callers share one round trip."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

A = TypeVar("A")
R = TypeVar("R")


class Together(Generic[A, R]):
    """`run` is given all that was asked since its last run began, in order, and gives a result for each.

    A result that is an exception is raised to its caller, and one that `run` raises to them all. What a
    cancelled caller asked is left out, unless its run has begun; a run that no one waits for is cancelled.
    """

    def __init__(self, run: Callable[[list[A]], Awaitable[Sequence[R | Exception]]]) -> None:
        self._run = run
        self._asked: list[tuple[A, asyncio.Future[R]]] = []
        self._task: asyncio.Task[None] | None = None
        self._callers = 0

    async def __call__(self, request: A) -> R:
        answer: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._asked.append((request, answer))
        if self._task is None:
            self._task = asyncio.create_task(self._serve())
        self._callers += 1
        try:
            return await answer
        finally:
            self._callers -= 1
            if self._task and not self._callers:
                self._task.cancel()
                self._task, self._asked = None, []

    async def _serve(self) -> None:
        task = asyncio.current_task()
        while self._task is task and (asked := [pair for pair in self._asked if not pair[1].done()]):
            self._asked = []
            try:
                results = await self._run([request for request, _ in asked])
            except Exception as error:
                results = [error] * len(asked)
            except asyncio.CancelledError:
                results = []  # a client may cancel a request of its own, which the callers then hear of
                for _, answer in asked:
                    answer.cancel()
                if task and task.cancelling():
                    raise
            for (_, answer), result in zip(asked, results, strict=False):
                if answer.done():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
        if self._task is task:
            self._task = None
