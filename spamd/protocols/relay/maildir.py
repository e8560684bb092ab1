"""Delivery into a Maildir. Once `deliver` returns, the message survives a power cut. Faults are OSError."""

import os
import secrets
import time
from pathlib import Path

from spamd.files import hand_over, make_private_dir, sync


def deliver(folder: Path, raw: bytes) -> None:
    if not all((folder / part).is_dir() for part in ("tmp", "new", "cur")):
        for one in (*reversed(folder.parents), folder, folder / "tmp", folder / "new", folder / "cur"):
            if not one.is_dir():
                make_private_dir(one)
        sync(folder)
        sync(folder.parent)
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    name = f"{seconds}.M{nanoseconds // 1000:06}R{secrets.token_hex(8)}.spamd"
    draft = folder / "tmp" / name
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            hand_over(file.fileno(), folder / "new")
            file.write(raw)
            file.flush()
            os.fsync(file.fileno())
        draft.rename(folder / "new" / name)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    sync(folder / "new")
