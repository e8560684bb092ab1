"""Bulk work on every core."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from spamd import SpamdError

CHUNK = 200
AHEAD = 4  # chunks for each process; with no limit, results would pile up before a slow reader

Item = TypeVar("Item")
Result = TypeVar("Result")

_job: Callable[[int], Any]  # inherited by the fork, since a closure cannot be pickled


@contextmanager
def in_chunks(
    work: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    *,
    most: int = sys.maxsize,
    pack: bool = False,
) -> Iterator[Iterator[Result]]:
    """Gives `work` of each chunk, in order, from at `most` so many processes.

    It starts on entry, so close database connections first. With `pack`, the items are pickled
    beforehand: a process that so much as reads an inherited object gets its own copy of that page.
    """
    global _job
    starts, _job = range(0, len(items), CHUNK), lambda start: work(items[start : start + CHUNK])
    count = min(len(os.sched_getaffinity(0)), len(starts) // 2, most)
    if count < 2:
        yield map(_job, starts)
        return
    if pack:
        packed = [pickle.dumps(items[start : start + CHUNK]) for start in starts]
        _job = lambda start: work(pickle.loads(packed[start // CHUNK]))  # noqa: E731
    gc.freeze()  # or the collector would read them all
    try:
        with futures.ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _tie_to_parent) as pool:
            submitted = (pool.submit(_run, start) for start in starts)
            pending = deque(islice(submitted, AHEAD * count))

            def results() -> Iterator[Result]:
                while pending:
                    pending.extend(islice(submitted, 1))
                    yield pending.popleft().result()

            yield results()
    except futures.BrokenExecutor:
        raise SpamdError("a helper process died before its work was done") from None
    finally:
        gc.unfreeze()


def _run(start: int) -> Any:
    return _job(start)


def _tie_to_parent() -> None:
    """A pool's processes would otherwise outlive a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=lambda: parent.join() or os._exit(1), daemon=True).start()  # type: ignore[func-returns-value]
