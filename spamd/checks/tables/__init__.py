"""What the checks know of the world. Each table is a text file beside this one, read when first needed."""

from functools import cache
from pathlib import Path


def lines(table: str) -> list[str]:
    text = Path(__file__).with_name(f"{table}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@cache
def words(table: str) -> frozenset[str]:
    return frozenset(" ".join(lines(table)).split())
