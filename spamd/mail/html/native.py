"""The reader's machine code: making it once, keeping it, and loading it.

numba runs in a process of its own, since it takes long to load and never gives its memory back. The code
is kept in a folder that only this user can write to: beside the package, or else in the user's cache.
"""

import ctypes
import fcntl
import hashlib
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

from spamd import SpamdError
from spamd.mail.html.names import VOCABULARY

ENTRY = "read_page"
_PACKAGE = Path(__file__).parent
_COMPILE = """import sys
sys.path[:] = sys.argv[1:]
from spamd.mail.html import compiler, reading
sys.stdout.buffer.write(compiler.object_code(reading.read_page))"""
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Native:
    """Calls the code on a workspace. numba's functions take where to put a result and an error first."""

    def __init__(self, code: bytes, workspace: Any) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
        self._entry = signature(self._engine.get_function_address(ENTRY))
        self._kept = ctypes.c_void_p(), ctypes.c_void_p(), workspace
        self._arguments = [ctypes.addressof(kept) for kept in self._kept]

    def __call__(self) -> None:
        if self._entry(*self._arguments) > 0:
            raise IndexError("the HTML reader went out of bounds")


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_processor(), opt=3, jit=True)


def _processor() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def kept_code() -> bytes | None:
    """None if there is none for these sources and this processor, or if it is damaged."""
    with suppress(OSError):
        if path := cache_file():
            kept = path.read_bytes()
            checksum, code = kept[:_CHECKSUM_BYTES], kept[_CHECKSUM_BYTES:]
            return code if hashlib.sha256(code).digest() == checksum else None
    return None


def make_code() -> bytes:
    path = cache_file()
    with _alone_in(path.parent if path else None):
        if code := kept_code():
            return code
        code = _compile()
        with suppress(OSError):  # then the next start compiles again
            if path:
                path.touch(0o600)
                path.write_bytes(hashlib.sha256(code).digest() + code)
        return code


@contextmanager
def _alone_in(folder: Path | None) -> Iterator[None]:
    if not folder:
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _compile() -> bytes:
    logging.getLogger("spamd").warning("compiling the HTML reader, which takes about 20 s, once")
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread takes address space
    command = [sys.executable, "-P", "-c", _COMPILE, *sys.path]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SpamdError(f"cannot compile the HTML reader: {reason or f'status {done.returncode}'}")
    return done.stdout


def cache_file() -> Path | None:
    sources = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    setting = repr((_processor(), sys.version, VOCABULARY))
    name = hashlib.sha256(sources + setting.encode()).hexdigest()[:16]
    own = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    for folder in (_PACKAGE / "__pycache__" / "native", Path(own, "spamd")):
        with suppress(OSError):
            if folder.is_absolute() and _make_private(folder):
                return folder / f"html-{name}"
    return None


def _make_private(folder: Path) -> bool:
    """Whoever can write there can run code as this user. So root keeps out of other users' folders."""
    nearest = next(parent for parent in folder.parents if parent.exists())
    if not _is_private(nearest):
        return False
    folder.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    return _is_private(folder) and os.access(folder, os.W_OK)


def _is_private(folder: Path) -> bool:
    status = folder.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022
