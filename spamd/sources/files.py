"""The messages at a path that a person names, or that a TREC index lists."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from spamd import SpamdError
from spamd.files import read_lines
from spamd.sources.folders import in_folder, in_mailbox, is_thunderbirds
from spamd.sources.roles import left_out, unfit
from spamd.sources.stored import MAILDIR_FOLDERS, STDIN, Stored, cannot_read, spoken

Warn = Callable[[str], None]


def _quiet(_: str) -> None:
    pass


def find_all(path: str, warn: Warn = _quiet, any_text: bool = False) -> list[Stored]:
    """Deleted ones too."""
    named = Path(path)
    try:
        is_folder = path != STDIN and named.is_dir()
        found = list(in_folder(path)) if is_folder else in_mailbox(path)
    except OSError as error:
        raise SpamdError(cannot_read(error.filename or path, error)) from None
    if not is_folder and (named.suffix == ".eml" or named.absolute().parent.name in MAILDIR_FOLDERS):
        if len(found) > 1:
            warn(f"{path} is taken as one message, as its name says; if it is an mbox, rename it")
        found = [Stored(path)] if named.is_file() else found
    return [stored._replace(any_text=True) for stored in found] if any_text else found


def find_messages(path: str, warn: Warn = _quiet, spam: bool | None = None) -> list[Stored]:
    """Those that can be learned as spam, or as ham, or with None be judged. `warn` hears of the others."""
    found = find_all(path, warn, any_text=spam is None)
    # What a sender wrote into a message must not keep it from being reported or judged.
    if spam is not False and _is_one_message(path, found):
        return found
    return leave_out(found, spam, spoken(path), warn)


def read_one(path: str, advice: str, any_text: bool = False) -> bytes:
    """The only message at a path, whatever its headers say of it. `advice` is for when there are more."""
    found = find_all(path, any_text=any_text)
    if len(found) != 1:
        raise SpamdError(f"{spoken(path)} holds {len(found):,} messages, and {advice}")
    return found[0].read()


def read_index(
    index: Path, warn: Warn = _quiet, one_each: bool = False, any_text: bool = False
) -> list[tuple[bool, Stored]]:
    """Lines of `spam PATH` or `ham PATH`, with paths relative to the index. True is spam.

    A line that names one message always gives it. With `one_each`, every line must name one.
    """
    entries, folder = [], str(index.parent)
    for number, line in read_lines(index):
        label, *path = line.split(None, 1)
        if label.lower() not in ("spam", "ham") or not path:
            raise SpamdError(f"{index}, line {number}: expected `spam PATH` or `ham PATH`, not {line[:80]!r}")
        spam = label.lower() == "spam"
        file = os.path.join(folder, path[0].strip('"').replace("\\", "/"))  # noqa: PTH118  (a Path is slow)
        if not os.access(file, os.R_OK):
            raise SpamdError(f"{index}, line {number}: cannot read {file}")
        if file.endswith(".eml"):
            entries.append((spam, Stored(file, any_text=any_text)))
            continue
        found = find_all(file, any_text=any_text)
        if one_each and len(found) != 1:
            raise SpamdError(
                f"{index}, line {number}: {file} holds {len(found):,} messages, so the scores would not "
                "match the index's lines; name it after --spam or --ham"
            )
        if not (one_each or _is_one_message(file, found)):
            found = leave_out(found, spam, file, warn)
        entries += [(spam, stored) for stored in found]
    if not entries:
        raise SpamdError(f"{index} lists no messages")
    return entries


def leave_out(found: list[Stored], spam: bool | None, place: str, warn: Warn) -> list[Stored]:
    counts = Counter(stored.role for stored in found)
    unwanted = unfit(spam, counts)
    for role, count in counts.items():
        if role in unwanted:
            warn(left_out(place, count, role))
    return [stored for stored in found if stored.role not in unwanted]


def _is_one_message(path: str, found: list[Stored]) -> bool:
    return len(found) == 1 and found[0].path == path and not is_thunderbirds(Path(path))
