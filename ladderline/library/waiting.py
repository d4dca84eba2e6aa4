"""Runs the pipeline's coroutines for callers that block."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def wait_on(work: Coroutine[Any, Any, T]) -> T:
    """In another thread, since this one may be running a loop already, as a notebook's and a bot's are."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()
