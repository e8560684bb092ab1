"""The files that ship with spamd, and the ones it keeps in its state directory."""

import fcntl
import os
import pwd
import stat
from pathlib import Path

from spamd import SpamdError


def shipped(name: str) -> Path:
    """`migrations` or `config`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "shipped" / name
    return installed if installed.exists() else package.parent / name


def read_text(path: Path) -> str:
    """A file that a person wrote: configuration, an index, aliases or a list."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SpamdError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise SpamdError(f"cannot read {path}: {error.strerror}") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The numbered lines of such a file, without blank lines and comments."""
    lines = enumerate((line.strip() for line in read_text(path).split("\n")), start=1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def open_private(path: Path) -> int:
    """Opens or creates a file in the state directory that is the daemon's alone, and gives its descriptor."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    hand_over(descriptor, path.parent)
    return descriptor


def make_private_dir(path: Path) -> None:
    path.mkdir(mode=0o700, exist_ok=True)
    if not path.is_symlink():
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            hand_over(descriptor, path.parent)
        finally:
            os.close(descriptor)


def hand_over(descriptor: int, folder: Path) -> None:
    """Root must not leave anything that the folder's own user cannot open: its owner, or else its group."""
    if os.geteuid():
        return
    found, home = os.fstat(descriptor), folder.stat()
    is_folder = stat.S_ISDIR(found.st_mode)
    if found.st_nlink > 1 and not is_folder:  # it may be any file of the machine
        return
    if home.st_uid:
        os.fchown(descriptor, home.st_uid, home.st_gid)
    elif is_groups(home) and not found.st_uid:
        os.fchown(descriptor, -1, home.st_gid)
        os.fchmod(descriptor, 0o2770 if is_folder else 0o660)


def is_groups(folder: os.stat_result) -> bool:
    """Whether root has given the folder to a service through its group, as in `root:spamd-filter 2770`."""
    return not folder.st_uid and bool(folder.st_gid and folder.st_mode & stat.S_IWGRP)


def is_user_of(folder: Path, user_id: int) -> bool:
    """Its owner is, and so is a member of the group that it was given to."""
    home = folder.stat()
    if user_id == home.st_uid or not is_groups(home):
        return user_id == home.st_uid
    try:
        user = pwd.getpwuid(user_id)
    except KeyError:
        return False
    return home.st_gid in os.getgrouplist(user.pw_name, user.pw_gid)


def make_state_dir(path: Path) -> None:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SpamdError(f"cannot make the state directory {path}: {error.strerror}") from None


def try_lock(descriptor: int) -> bool:
    """Takes the file's lock if it is free. Closing the descriptor, or dying, gives it back."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def sync(path: Path) -> None:
    """Waits until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
