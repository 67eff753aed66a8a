"""Runs independent calls at once, and equal ones only once."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")


async def together(*work: Awaitable[Result]) -> list[Result]:
    """Like `asyncio.gather`, except that the first failure stops the rest."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def once(work: Callable[[Key], Awaitable[Result]]) -> Callable[[Key], Awaitable[Result]]:
    """Like `functools.cache`. If a caller fails or is cancelled, the next that waits does the work."""
    turns: dict[Key, asyncio.Lock] = defaultdict(asyncio.Lock)
    results: dict[Key, Result] = {}

    async def shared(key: Key) -> Result:
        async with turns[key]:
            if key not in results:
                results[key] = await work(key)
            return results[key]

    return shared
