"""The process in which native parsers run. It reads one file after another until its input closes.

Its first answer has no request: it is empty once the process is confined, or else says what went wrong.
"""

import encodings
import importlib
import pkgutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from spamd.mail.attachments.contents import Contents, Trait
from spamd.mail.attachments.kinds import Kind
from spamd.mail.attachments.wire import ANSWER, REQUEST

Readers = dict[Kind, Callable[[bytes], Contents]]


def main() -> None:
    try:
        readers = prepare()
    except Exception as error:
        _answer(0, f"{type(error).__name__}: {error}".encode())
        return
    _answer(0, b"")
    used = time.process_time()  # it moves in ticks while a timer is set, so none of it is left uncounted
    while request := sys.stdin.buffer.read(REQUEST.size):
        kind, seconds, size = REQUEST.unpack(request)
        data = sys.stdin.buffer.read(size)
        signal.setitimer(signal.ITIMER_PROF, seconds)  # ends the process, even in the middle of native code
        try:
            found = readers[Kind(kind.rstrip(b"\0").decode())](data)
        except Exception:  # each library has errors of its own, and one is MemoryError
            found = Contents(traits=[Trait.UNREADABLE])
        signal.setitimer(signal.ITIMER_PROF, 0)
        before, used = used, time.process_time()
        _answer(used - before, found.pack())


def prepare() -> Readers:
    """Loads all that will ever be needed, and then gives up the means to load anything."""
    from spamd.mail.attachments import archive, ole, pdf, picture, rtf, sandbox

    for codec in pkgutil.iter_modules(encodings.__path__, "encodings."):
        with suppress(ImportError):  # those of Windows
            importlib.import_module(codec.name)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    sandbox.confine()
    return {
        Kind.PDF: pdf.read_pdf,
        Kind.PICTURE: picture.read_picture,
        Kind.ZIP: archive.read_zip,
        Kind.ARCHIVE: archive.read_archive,
        Kind.OLE: ole.read_ole,
        Kind.RTF: rtf.read_rtf,
    }


def _answer(seconds: float, packed: bytes) -> None:
    sys.stdout.buffer.write(ANSWER.pack(seconds, len(packed)) + packed)
    sys.stdout.buffer.flush()
