"""What spamd needs of the machine, said in one line before something fails in a stranger way."""

import os
from pathlib import Path

from spamd import SpamdError

OLDEST_SQLITE, OLDEST_POSTGRESQL, OLDEST_LIBSECCOMP = (3, 34), (13,), (2, 5)  # those of RHEL 9

_MOUNTS, _STATUS = Path("/proc/self/mountinfo"), Path("/proc/self/status")
_NETWORK_DISKS = ("nfs", "nfs4", "cifs", "smb3", "ceph", "fuse.glusterfs", "fuse.sshfs")


class TooOld(SpamdError):
    def __init__(self, name: str, found: tuple[object, ...], oldest: tuple[int, ...]) -> None:
        has, needs = (".".join(map(str, version)) for version in (found, oldest))
        super().__init__(f"{name} {has} is too old; spamd needs {needs} or newer")


def require_sqlite() -> None:
    """With PostgreSQL too, since the model and backups are SQLite files."""
    try:
        import sqlite3
    except ImportError as error:
        raise SpamdError(f"this Python cannot load SQLite, which spamd needs: {error}") from None
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise TooOld("SQLite", sqlite3.sqlite_version_info, OLDEST_SQLITE)


def require_seccomp() -> None:
    """Only the helper that parses attachments needs it."""
    import ctypes

    try:
        ask = ctypes.CDLL("libseccomp.so.2").seccomp_version
    except (OSError, AttributeError):
        raise SpamdError("libseccomp is missing (libseccomp2 on Debian)") from None
    ask.restype = ctypes.POINTER(ctypes.c_uint * 3)
    if (version := tuple(ask().contents)) < OLDEST_LIBSECCOMP:
        raise TooOld("libseccomp", version, OLDEST_LIBSECCOMP)
    if _STATUS.exists() and b"\nSeccomp:" not in _STATUS.read_bytes():
        raise SpamdError(f"the kernel, {os.uname().release}, was built without seccomp")


def require_local_disk(database: Path) -> None:
    """SQLite's processes agree through shared memory, which another machine's would not see."""
    device = database.stat().st_dev
    for mount in _MOUNTS.read_text(errors="replace").splitlines() if _MOUNTS.exists() else ():
        kind = mount.partition(" - ")[2].split()[0]
        if kind in _NETWORK_DISKS and mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            raise SpamdError(
                f"{database} is on {kind}, where SQLite can lose data; "
                "move it to a local disk, or set database_url to PostgreSQL"
            )
