"""Postfix's settings and lookup tables, read by its own commands."""

import re
import shutil
import subprocess
from collections.abc import Collection, Iterator
from pathlib import Path

from spamd import SpamdError
from spamd.files import read_lines

UNKNOWN = ":unknown"  # what a table that fails is taken to answer
COMMAND_SECONDS = 300

_SYSTEM_PATH = "/usr/sbin:/usr/local/sbin"
_LISTABLE = ("btree", "cdb", "dbm", "hash", "inline", "lmdb", "sdbm", "texthash")
_SUFFIXES = {"btree": ".db", "cdb": ".cdb", "dbm": ".pag", "hash": ".db", "lmdb": ".lmdb", "sdbm": ".pag"}
_PATTERNS = ("pcre", "regexp", "socketmap", "tcp")  # which Postfix asks about whole addresses only


class NoPostfix(SpamdError):
    pass


class Postfix:
    def __init__(self, folder: Path | None) -> None:
        self._options = ["-c", str(folder.absolute())] if folder else []
        self._listings: dict[str, dict[str, str] | None] = {}
        self.failures: dict[str, str] = {}  # by table
        self.settings = self.postconf()

    def postconf(self, *options: str) -> dict[str, str]:
        lines = (line.partition(" =") for line in self._run("postconf", "-x", *options).splitlines())
        return {name: value.strip() for name, _, value in lines}

    @property
    def unlisted(self) -> list[str]:
        """The tables so far that can only be asked about one key at a time."""
        return [name for name, found in self._listings.items() if found is None and name not in self.failures]

    def items(self, parameter: str) -> list[str]:
        """Its names and tables, with those in any file that it names."""
        return [*_expanded(self.settings.get(parameter, ""), frozenset())]

    def listing(self, table: str) -> dict[str, str] | None:
        if table not in self._listings:
            self._listings[table] = self._entries(table, "-s") if _kind(table) in _LISTABLE else None
        return self._listings[table]

    def look_up(self, parameter: str, whole: Collection[str], parts: Collection[str] = ()) -> dict[str, str]:
        """All that its tables list, and what the others say to these keys. The first table wins."""
        found: dict[str, str] = {}
        for table in self.items(parameter):
            found = self.look_up_in(table, whole, parts) | found
        return found

    def look_up_in(self, table: str, whole: Collection[str], parts: Collection[str] = ()) -> dict[str, str]:
        if (entries := self.listing(table)) is None:
            entries = self.ask(table, whole if _kind(table) in _PATTERNS else [*whole, *parts])
        return dict.fromkeys(whole, UNKNOWN) if entries is None else entries

    def ask(self, table: str, keys: Collection[str]) -> dict[str, str] | None:
        if table in self.failures:
            return None
        return self._entries(table, "-q", "-", keys=keys) if keys else {}

    def _entries(self, table: str, *options: str, keys: Collection[str] = ()) -> dict[str, str] | None:
        try:
            text = self._run("postmap", *options, table, given="".join(f"{key}\n" for key in keys))
        except SpamdError as error:
            self.failures[table] = str(error)
            return None
        lines = (line.partition("\t") for line in text.split("\n") if line)
        return {key.lower(): value for key, _, value in lines}

    def _run(self, name: str, *arguments: str, given: str = "") -> str:
        if not (program := shutil.which(name) or shutil.which(name, path=_SYSTEM_PATH)):
            raise NoPostfix(f"Postfix's {name} is not on this machine")
        try:
            done = subprocess.run(
                [program, *self._options, *arguments],
                input=given,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=COMMAND_SECONDS,
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise SpamdError(str(error)) from None
        if problem := re.search(r": (?:error|fatal|panic): (.*)", done.stderr):
            raise SpamdError(f"{name}: {problem[1]}")
        if done.returncode not in (0, 1):  # 1 also means that no key was found
            raise SpamdError(f"{name} ended with status {done.returncode}")
        return done.stdout


def file_of(table: str) -> Path | None:
    """The file that decides what it answers, if one does. For a table that is spelt out, that is main.cf."""
    kind, _, name = table.partition(":")
    if kind in ("inline", "static") or (kind in ("pcre", "regexp") and name.startswith("{")):
        return Path("main.cf")
    is_file = kind in (*_LISTABLE, "pcre", "regexp") and name.startswith("/")
    return Path(name + _SUFFIXES.get(kind, "")) if is_file else None


def _kind(table: str) -> str:
    return table.partition(":")[0]


def _expanded(text: str, passed: frozenset[str]) -> Iterator[str]:
    for item in split_list(text):
        if not item.startswith("/"):
            yield item.removeprefix("proxy:")  # which would need Postfix to be running
        elif item not in passed:
            yield from _expanded(" ".join(line for _, line in read_lines(Path(item))), passed | {item})


def split_list(text: str) -> Iterator[str]:
    """At commas and white space, but not inside braces."""
    depth = start = 0
    for mark in re.finditer(r"[{}\s,]|$", text):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if not mark[0] or (depth <= 0 and mark[0] != "}"):
            if item := text[start : mark.start()]:
                yield item
            start = mark.end()
