"""Whether the addresses that were taken from Postfix can still be believed.

They come with a stamp of each file that could divert mail. What cannot be watched so, such as an SQL table or
another machine, is believed only while the addresses are taken again every day.
"""

import logging
import re
import socket
import time
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from spamd import DAY
from spamd.config.users import Lines

LOOK_SECONDS = 0.1  # between two looks at the files
ROUTING = (
    "virtual_alias_maps",
    "alias_maps",
    "recipient_bcc_maps",
    "recipient_canonical_maps",
    "canonical_maps",
    "transport_maps",
)

# The rest of main.cf may change freely.
_ROUTING_LINES = re.compile(rf"(?m)^(?:{'|'.join(ROUTING)})\b.*(?:\n(?:[ \t#].*)?)*")

log = logging.getLogger("spamd")


def stamps(files: Iterable[Path], unwatched: list[str]) -> Lines:
    return {
        "host": [socket.gethostname()],
        "day": [_day(0)],
        "watched": [f"{_stamp(file)} {file}" for file in files],
        "unwatched": unwatched,
    }


class Snapshot:
    def __init__(self, lines: Lines) -> None:
        is_here = lines.get("host") == [socket.gethostname()]
        self._stamps = [line.partition(" ")[::2] for line in lines.get("watched", ()) if is_here]
        self._day = lines.get("day", [""])[0]
        self.is_watched = is_here and not lines.get("unwatched")  # so that any change is seen at once
        self._doubt, self._look_at = "", 0.0

    def doubt(self) -> str:
        """Why it is not believed; empty if it is."""
        if time.monotonic() >= self._look_at:
            before, self._doubt = self._doubt, self._look()
            self._look_at = time.monotonic() + LOOK_SECONDS
            if self._doubt and not before:
                log.warning("%s; nobody gets links until `spamd setup postfix --refresh`", self._doubt)
        return self._doubt

    def _look(self) -> str:
        for stamp, file in self._stamps:
            if (present := _stamp(Path(file))) == "closed":
                self.is_watched = False
            elif present != stamp:
                return f"{file} has changed since its addresses were taken"
        if not self.is_watched and "" < self._day < _day(1):
            return f"Postfix's addresses were last taken on {self._day}"
        return ""


def _day(ago: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() - ago * DAY))


def _stamp(file: Path) -> str:
    try:
        status = file.stat()
        is_main = file.name == "main.cf"
        return _routing_of(file, status.st_ctime_ns) if is_main else f"{status.st_mtime_ns}/{status.st_size}"
    except PermissionError:
        return "closed"
    except OSError:
        return "missing"


@lru_cache(4)
def _routing_of(main: Path, changed: int) -> str:
    """Read again only when it has changed."""
    found = "\n".join(_ROUTING_LINES.findall(main.read_text(errors="replace")))
    return str(zlib.crc32(" ".join(re.sub(r"(?m)^\s*#.*", "", found).split()).encode()))
