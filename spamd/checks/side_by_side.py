"""Runs jobs at once, under one deadline. Only a job that has to wait gets a task.

Most find every answer in the cache, and a task and its timer would cost more than their work. Until its
first wait a job runs in its caller's task, so it must not use `asyncio.timeout`.
"""

import asyncio
import time
from collections.abc import Coroutine, Generator, Iterable
from typing import Any

from spamd.checks.resolver import DnsError

Job = Coroutine[Any, Any, Any]


async def side_by_side(deadline: float, jobs: Iterable[Job]) -> list[Any]:
    """Their results, with None for each that was late or got no answer from DNS."""
    results: list[Any] = []
    tasks: dict[int, asyncio.Task[Any]] = {}
    try:
        for job in jobs:
            result = None
            try:
                awaited = job.send(None)
            except StopIteration as done:
                result = done.value
            except DnsError:
                pass
            else:
                tasks[len(results)] = asyncio.create_task(_Started(job, awaited))
            results.append(result)
        if tasks:
            await asyncio.wait(tasks.values(), timeout=deadline - time.monotonic())
        for at, task in tasks.items():
            if task.done() and not isinstance(task.exception(), DnsError):
                results[at] = task.result()
        return results
    finally:
        for task in tasks.values():
            task.cancel()


class _Started(Job):
    """A job that already waits for something, as a task can take it over. Python 3.12 has `eager_start`."""

    def __init__(self, job: Job, awaited: object) -> None:
        self._job, self._awaited = job, [awaited]

    def send(self, value: Any) -> Any:
        return self._awaited.pop() if self._awaited else self._job.send(value)

    def throw(self, *error: Any) -> Any:
        self._awaited.clear()
        return self._job.throw(*error)

    def close(self) -> None:
        self._job.close()

    def __await__(self) -> Generator[Any, Any, Any]:
        raise TypeError("only a task can run it")
