"""Bulk work on every core."""

import os
import pickle
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO, NoReturn, TypeVar

from spamd import SpamdError

CHUNK = 200

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def in_chunks(
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item], *, fork: bool = True
) -> Iterator[Iterator[Result]]:
    """Gives `work` of each chunk, in order. The work starts on entry, in forked processes.

    Each writes to a pipe and so waits for a slow reader, where a pool would pile its results up in memory.
    Close database connections first.
    """
    chunks = [items[start : start + CHUNK] for start in range(0, len(items), CHUNK)]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cores, len(chunks) // 2)
    if count < 2 or not fork:
        yield map(work, chunks)
        return
    pipes: dict[int, BinaryIO] = {}
    try:
        for number in range(count):
            reading, writing = os.pipe()
            if not (pid := os.fork()):
                for end in (reading, *(pipe.fileno() for pipe in pipes.values())):
                    os.close(end)
                _serve(map(work, chunks[number::count]), writing)
            os.close(writing)
            pipes[pid] = os.fdopen(reading, "rb")
        yield _collect(list(pipes.values()), len(chunks))
    finally:
        for pid, pipe in pipes.items():
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            pipe.close()


def _serve(results: Iterator[Result], descriptor: int) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        with os.fdopen(descriptor, "wb") as pipe:
            for result in results:
                pickle.dump(result, pipe, pickle.HIGHEST_PROTOCOL)
                pipe.flush()
    except BrokenPipeError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _collect(pipes: list[BinaryIO], count: int) -> Iterator[Result]:
    try:
        for number in range(count):
            yield pickle.load(pipes[number % len(pipes)])
    except (EOFError, pickle.UnpicklingError):
        raise SpamdError("a helper process died before its work was done") from None
