"""Tells systemd how the daemon is doing, as sd_notify(3) describes. Without systemd it does nothing."""

import logging
import os
import socket
import time

from spamd.mail.text import printable

log = logging.getLogger("spamd")


def ready(status: str) -> None:
    _notify("READY=1", f"STATUS={printable(status)}")


def reloading() -> None:
    _notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")


def stopping(seconds: float) -> None:
    _notify("STOPPING=1", f"EXTEND_TIMEOUT_USEC={seconds * 1e6:.0f}")


def _notify(*lines: str) -> None:
    if not (path := os.environ.get("NOTIFY_SOCKET")):
        return
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.settimeout(5)
            manager.sendto("\n".join(lines).encode(), f"\0{path[1:]}" if path.startswith("@") else path)
    except OSError as error:
        log.warning("cannot notify systemd at %s: %s", path, error)
