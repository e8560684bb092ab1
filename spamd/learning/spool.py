"""The folder in which Dovecot's hook leaves its reports, a file each, whether or not spamd runs.

Only spamd can list it, and only `socket_group` can add to it. A file's name has a random word, which no
sender can know, and the file is whole once it ends with that word. It is removed after its label is
committed, so a crash only repeats a few.
"""

import errno
import grp
import logging
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from spamd import SpamdError
from spamd.config import Settings
from spamd.files import is_user_of, try_lock
from spamd.learning import labels, moves
from spamd.records import Label
from spamd.site import Site

SYSTEM_SPOOL = Path("/var/spool/spamd-filter")
MODE = 0o1730
BATCH, BATCH_SECONDS = 100, 0.1  # for one commit
ABANDONED_SECONDS = 30  # Dovecot ends a hook after ten
_NAME = re.compile(r"([0-9]+)\.[0-9a-f-]+")  # the hook's process, and the random word
_NOT_A_REPORT = (errno.ENOENT, errno.ELOOP, errno.ENXIO, errno.EACCES)

log = logging.getLogger("spamd")


class Waiting(NamedTuple):
    """These sort in the order in which they were made."""

    written_ns: int
    process: int  # the hook's, for two within one tick of the file system's clock
    name: str


def place(settings: Settings) -> Path | None:
    """By default beside the socket, which both sides can reach, unless a reboot would empty that folder."""
    if settings.spamc.tell_spool:
        return settings.spamc.tell_spool.absolute()
    if not settings.spamc.tell_socket:
        return None
    socket = settings.spamc.tell_socket.absolute()
    is_fleeting = socket.is_relative_to("/run") or socket.is_relative_to("/var/run")
    return SYSTEM_SPOOL if is_fleeting else socket.with_name(f"{socket.name}.spool")


def prepare(folder: Path, group: str) -> None:
    """Makes the folder, and opens it to the group."""
    try:
        group_id = (int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid) if group else -1
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
        with _opened(folder) as descriptor:
            is_new = stat.S_IMODE(os.fstat(descriptor).st_mode) != MODE
            if is_new and not all(_NAME.fullmatch(entry.name) for entry in folder.iterdir()):
                raise SpamdError(f"{folder} holds other files; give spamc.tell_spool a folder of its own")
            os.fchown(descriptor, -1, group_id)
            os.fchmod(descriptor, MODE)
    except KeyError:
        raise SpamdError(f"socket_group: there is no group {group!r}") from None
    except OSError as error:
        raise SpamdError(f"cannot set up {folder}: {error.strerror}") from None


def take(site: Site, folder: Path) -> Iterator[None]:
    """Learns what is waiting, and yields after each commit. What is left after an error stays."""
    with _opened(folder, site.settings.state_dir) as descriptor:
        # A listing can miss a file and see a later one. The next has all that came before those of the first.
        if not (first := waiting(descriptor)) or not try_lock(descriptor):
            return
        queue = [one for one in reversed(waiting(descriptor)) if one <= first[-1]]
        while queue:
            taken, new = _batch(site, descriptor, queue)
            if new:
                labels.add(site, new, follow=lambda _: None)
            for name in taken:
                with suppress(FileNotFoundError):
                    os.unlink(name, dir_fd=descriptor)
            if taken:
                yield


def drain(site: Site) -> None:
    """Returns once all that is waiting now has been learned, by the daemon or else by this process."""
    if not ((folder := place(site.settings)) and folder.exists()):
        return
    left, deadline = set(waiting(folder)), time.monotonic() + 2 * ABANDONED_SECONDS
    while left:
        for _ in take(site, folder):
            pass
        before, left = left, left.intersection(waiting(folder))
        if left != before:
            deadline = time.monotonic() + 2 * ABANDONED_SECONDS
        elif time.monotonic() > deadline:
            raise SpamdError(f"the daemon does not take the reports in {folder}; see its log")
        time.sleep(BATCH_SECONDS)


def waiting(folder: int | Path) -> list[Waiting]:
    """Oldest first."""
    found = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if (name := _NAME.fullmatch(entry.name)) and not entry.is_dir(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    written = entry.stat(follow_symlinks=False).st_mtime_ns
                    found.append(Waiting(written, int(name[1]), entry.name))
    return sorted(found)


@contextmanager
def _opened(folder: Path, state_dir: Path | None = None) -> Iterator[int]:
    """Root's commands act for the user of `state_dir`."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        found, user = os.fstat(descriptor), os.geteuid()
        is_ours = found.st_uid == user or (not user and state_dir and is_user_of(state_dir, found.st_uid))
        if not is_ours or found.st_mode & stat.S_IWOTH:
            raise SpamdError(f"{folder} must belong to spamd's user and be closed to others, who could teach")
        if not os.access(".", os.W_OK, dir_fd=descriptor):  # or each report would be learned for ever
            raise SpamdError(f"{folder} is read-only")
        yield descriptor
    finally:
        os.close(descriptor)


def _batch(site: Site, folder: int, queue: list[Waiting]) -> tuple[list[str], list[Label]]:
    """Takes files from the end of the queue. Gives the names that are done with, and their labels."""
    limit, deadline = site.settings.limits.message_bytes, time.monotonic() + BATCH_SECONDS
    taken, new = list[str](), dict[tuple[str, str], Label]()
    while queue and len(taken) < BATCH and (not taken or time.monotonic() < deadline):
        report, content = queue.pop(), None
        try:
            if (content := _read(folder, report.name, limit + moves.LONGEST_DESCRIPTION)) is None:
                continue
        except (SpamdError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in _NOT_A_REPORT:
                raise
            log.warning("dropped a report: %s", error)
        taken.append(report.name)
        if content and (label := moves.label_of(site, content, min(report.written_ns / 1e9, time.time()))):
            new.pop(key := (label.mailbox, label.identity), None)  # so that it takes the later place
            new[key] = label
    return taken, [*new.values()]


def _read(folder: int, name: str, limit: int) -> bytes | None:
    """None while it is being written. Follows no link to another file, and does not wait for a pipe."""
    end = f"{name.partition('.')[2]}\n".encode()
    with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
        found = os.fstat(file.fileno())
        if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
            raise SpamdError(f"{name} is not a file of its own")
        if (size := max(found.st_size - len(end), 0)) > limit:
            raise SpamdError("its message is larger than limits.message_bytes")
        if os.pread(file.fileno(), len(end), size) == end:
            return file.read(size)
        if time.time() - found.st_mtime > ABANDONED_SECONDS:
            raise SpamdError("it is cut short, as by a full disk")
        return None
