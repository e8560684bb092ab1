"""Looks for text in a state folder, as somebody who has stolen the disk would."""

import re
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import zstandard

from spamd.store import tables
from tests.store.databases import sql

_PACKED = re.compile(re.escape(zstandard.FRAME_HEADER))


def traces(site, *texts):
    """Pairs of a place and a text: in any file's bytes, any value of its databases, or packed in either."""
    places = {str(path.relative_to(site.state)): path for path in site.state.rglob("*") if path.is_file()}
    contents = [(name, data) for name, path in places.items() for data in _contents(path)]
    if "SPAMD_DATABASE_URL" in site.env and site.env["SPAMD_DATABASE_URL"].startswith("postgresql"):
        for table in tables.metadata.tables:
            contents += [(table, data) for data in _values(sql(site, f"SELECT * FROM {table}"))]
    found = set()
    for name, data in contents:
        for plain in map(bytes.lower, (data, *_unpacked(data))):
            found |= {(name, text) for text in texts if text.lower().encode() in plain}
    return found


def _contents(path):
    with suppress(FileNotFoundError):
        yield (data := path.read_bytes())
        if data.startswith(b"SQLite format 3"):  # a long value lies in pieces
            with tempfile.TemporaryDirectory() as folder:
                for part in (path, *path.parent.glob(f"{path.name}-wal")):
                    shutil.copy(part, folder)
                with closing(sqlite3.connect(Path(folder, path.name))) as copy:
                    for (table,) in copy.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                        yield from _values(copy.execute(f"SELECT * FROM {table}"))


def _values(rows):
    return [value if isinstance(value, bytes) else str(value).encode() for row in rows for value in row]


def _unpacked(data):
    for start in _PACKED.finditer(data):
        with suppress(zstandard.ZstdError):
            yield zstandard.ZstdDecompressor().decompressobj().decompress(data[start.start() :][: 2**18])
