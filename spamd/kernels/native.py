"""A library's machine code: making it once, keeping it, and loading it.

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
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from llvmlite import binding as llvm

from spamd import SpamdError
from spamd.kernels import Library, name_of

_COMPILE = """import sys
sys.path[:] = sys.argv[2:]
from spamd.kernels import compiler
sys.stdout.buffer.write(compiler.object_code(sys.argv[1]))"""
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_METH_FASTCALL = 0x80


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


class Native:
    """The code, loaded."""

    def __init__(self, code: bytes) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def entry(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if not (address := self._engine.get_function_address(name_of(function))):
            raise SpamdError(f"the compiled code lacks {name_of(function)}; was spamd upgraded just now?")
        definition = _MethodDef(function.__name__.encode(), address, _METH_FASTCALL)
        needed = definition, self._engine  # for as long as the function lives
        entry: Callable[..., Any] = _new_function(ctypes.addressof(definition), needed, None)
        return entry


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_processor(), opt=3, jit=True)


def _processor() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def kept_code(library: Library) -> bytes | None:
    """None if there is none for these sources and this processor, or if it is damaged."""
    with suppress(OSError):
        if path := cache_file(library):
            kept = path.read_bytes()
            checksum, code = kept[:_CHECKSUM_BYTES], kept[_CHECKSUM_BYTES:]
            return code if hashlib.sha256(code).digest() == checksum else None
    return None


def make_code(library: Library) -> bytes:
    path = cache_file(library)
    with _alone_in(path.parent if path else None):
        if code := kept_code(library):
            return code
        code = _compile(library)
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


def _compile(library: Library) -> bytes:
    logging.getLogger("spamd").warning("compiling %s, which takes up to half a minute, once", library.title)
    # numba's own variables could turn the bounds checks off.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # each thread takes address space
    command = [sys.executable, "-P", "-c", _COMPILE, library.package, *sys.path]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SpamdError(f"cannot compile {library.title}: {reason or f'status {done.returncode}'}")
    return done.stdout


def cache_file(library: Library) -> Path | None:
    paths = [*library.folder.rglob("*.py"), *Path(__file__).parent.glob("*.py")]
    sources = b"".join(path.read_bytes() for path in sorted(paths))
    setting = repr((_processor(), sys.version, library.constants))
    name = hashlib.sha256(sources + setting.encode()).hexdigest()[:16]
    own = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    for folder in (library.folder / "__pycache__" / "native", Path(own, "spamd")):
        with suppress(OSError):
            if folder.is_absolute() and _make_private(folder):
                return folder / f"{library.package}-{name}"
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
