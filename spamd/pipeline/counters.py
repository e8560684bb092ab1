"""What the workers count, in memory that forked processes share. Each writes a row of its own."""

import mmap
import time

import numpy as np

from spamd.config import MAX_WORKERS
from spamd.judging.verdict import Action, Category

LATENCY_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1.0)  # seconds
FAULTS = ("scan", "hold", "report", "decision-log")

_ROW = np.dtype(
    [
        ("verdicts", np.int64, (len(Category), len(Action))),
        ("latency", np.int64, len(LATENCY_BUCKETS) + 1),
        ("seconds", np.float64),
        ("faults", np.int64, len(FAULTS)),
        ("heartbeat", np.float64),
    ]
)


class Counters:
    def __init__(self) -> None:
        self._rows = np.ndarray(MAX_WORKERS, _ROW, mmap.mmap(-1, MAX_WORKERS * _ROW.itemsize))
        self.worker = 0

    def count_verdicts(self, category: str, action: str, number: int) -> None:
        cell = self.worker, list(Category).index(Category(category)), list(Action).index(Action(action))
        self._rows["verdicts"][cell] += number

    def count_scans(self, seconds: list[float]) -> None:
        buckets = np.searchsorted(LATENCY_BUCKETS, seconds)
        self._rows["latency"][self.worker] += np.bincount(buckets, minlength=len(LATENCY_BUCKETS) + 1)
        self._rows["seconds"][self.worker] += sum(seconds)

    def count_fault(self, kind: str) -> None:
        self._rows["faults"][self.worker, FAULTS.index(kind)] += 1

    def beat(self) -> None:
        self._rows["heartbeat"][self.worker] = time.monotonic()

    def last_beat(self, worker: int) -> float:
        return float(self._rows["heartbeat"][worker])

    def total(self, name: str) -> np.ndarray:
        return np.asarray(self._rows[name].sum(axis=0))
