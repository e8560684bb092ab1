"""Disk that is kept back for cleaning up, since SQLite needs room even to delete."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from spamd import StoreError
from spamd.files import open_private

RESERVE_BYTES = 16 * 2**20


def clean_up(state_dir: Path, delete_rows: Callable[[], None]) -> None:
    """Gives up the reserve if the disk is too full for `delete_rows`, and lays it by again later."""
    reserve = state_dir / "reserve"
    try:
        delete_rows()
    except StoreError:
        if shutil.disk_usage(state_dir).free > RESERVE_BYTES or not reserve.exists():
            raise
        reserve.unlink()
        delete_rows()
    if hasattr(os, "posix_fallocate") and shutil.disk_usage(state_dir).free > 4 * RESERVE_BYTES:
        with suppress(OSError), os.fdopen(open_private(reserve), "wb") as file:
            os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
