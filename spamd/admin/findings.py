"""What `spamd doctor` reports."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Grade(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Finding(NamedTuple):
    check: str
    grade: Grade
    text: str
    fix: str = ""


def some(items: Iterable[object], most: int = 5) -> str:
    names = [*map(str, items)]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
