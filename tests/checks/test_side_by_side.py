import asyncio
import time

import pytest

from spamd.checks.resolver import DnsError
from spamd.checks.side_by_side import side_by_side


async def job(outcome, seconds=None):
    if seconds is not None:
        await asyncio.sleep(seconds)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def hangs(ended):
    try:
        await asyncio.sleep(3600)
    finally:
        ended.set()


async def test_results_keep_their_order_whoever_waits():
    jobs = [job(1, 0.01), job(2), job(DnsError()), job(3, 0), job(DnsError(), 0)]
    assert await side_by_side(time.monotonic() + 60, jobs) == [1, 2, None, 3, None]


async def test_a_job_that_need_not_wait_gets_no_task_and_is_never_late():
    async def task():
        return asyncio.current_task()

    assert await side_by_side(0, [task()]) == [asyncio.current_task()]


async def test_a_late_job_is_ended():
    ended = asyncio.Event()
    assert await side_by_side(time.monotonic() + 0.01, [hangs(ended), job(1)]) == [None, 1]
    assert await asyncio.wait_for(ended.wait(), 30)


@pytest.mark.parametrize("seconds", [None, 0])
async def test_another_error_is_raised_and_ends_the_rest(seconds):
    ended = asyncio.Event()
    with pytest.raises(KeyError):
        await side_by_side(time.monotonic() + 0.05, [hangs(ended), job(KeyError(), seconds)])
    assert await asyncio.wait_for(ended.wait(), 30)


async def test_the_jobs_end_with_their_caller():
    ended = asyncio.Event()
    caller = asyncio.create_task(side_by_side(time.monotonic() + 3600, [hangs(ended)]))
    await asyncio.sleep(0)
    caller.cancel()
    assert await asyncio.wait_for(ended.wait(), 30)
