"""The files that ship with spamd, and the ones it keeps in its state directory."""

import fcntl
import os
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
    """Opens or creates an owner-only file in the state directory, and returns its descriptor."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    _give_to_folders_owner(path)
    return descriptor


def make_private_dir(path: Path) -> None:
    path.mkdir(mode=0o700, exist_ok=True)
    _give_to_folders_owner(path)


def _give_to_folders_owner(path: Path) -> None:
    """A command run by root must not leave files that the daemon's own user cannot open."""
    if os.geteuid() == 0:
        owner = path.parent.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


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
