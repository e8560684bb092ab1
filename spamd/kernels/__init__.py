"""Hot loops, written once in the part of Python that numba compiles, and run as machine code.

That part is numbers, flat arrays and records, with no strings, lists, recursion or `:=`. Every function is
annotated, and one of another module is imported by its own name. Nothing is allocated, so the caller gives
the arrays for the results too. An index out of bounds raises IndexError.

Compiling takes far longer than a short command does. So where no compiled code is kept yet, Python runs
the very same functions until the process has given them much work.
"""

import time
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar, cast, get_args

import numpy as np

if TYPE_CHECKING:
    from spamd.kernels.native import Native

INTERPRETED_SECONDS = 1.0

Function = TypeVar("Function", bound=Callable[..., Any])


class Items(NamedTuple):
    """How a kernel sees an argument, which may be any contiguous buffer."""

    dtype: type
    is_written: bool = False


U8 = Annotated[Any, Items(np.uint8)]
U8Out = Annotated[Any, Items(np.uint8, True)]
U32 = Annotated[Any, Items(np.uint32)]
U32Out = Annotated[Any, Items(np.uint32, True)]
I64 = Annotated[Any, Items(np.int64)]
I64Out = Annotated[Any, Items(np.int64, True)]
F32 = Annotated[Any, Items(np.float32)]
F32Out = Annotated[Any, Items(np.float32, True)]


def items_of(annotation: Any) -> Items | None:
    return next((one for one in get_args(annotation) if isinstance(one, Items)), None)


class Library:
    """The kernels of one package, which are compiled and kept together."""

    def __init__(
        self, package: str, path: str, title: str, constants: object = None, *, is_slow: bool = False
    ) -> None:
        """`constants` are any that the code has from outside the package's sources.

        Other threads run beside slow kernels. A quick one would lose more by waiting for its turn again.
        """
        self.is_slow = is_slow
        self.package, self.folder, self.title, self.constants = package, Path(path).parent, title, constants
        self.entries: dict[str, Callable[..., Any]] = {}
        self._native: Native | None = None
        self._interpreted_seconds = 0.0

    def entry(self, function: Function) -> Function:
        """Marks a function that `compiled` can give. Those that it calls need no mark."""
        self.entries[name_of(function)] = function
        return function

    def kernel(self, function: Function) -> Function:
        """Gives a function that runs this one, compiled or not."""

        compiled: Callable[..., Any] | None = None

        @wraps(self.entry(function))
        def run(*arguments: Any) -> Any:
            nonlocal compiled
            if compiled:
                return compiled(*arguments)
            if self.is_better_interpreted():
                return self.interpret(function, *arguments)
            compiled = self.compiled(function)
            return compiled(*arguments)

        return cast(Function, run)

    def is_better_interpreted(self, expected_seconds: float = 0.0) -> bool:
        spent = self._interpreted_seconds
        if self._native or spent + expected_seconds > INTERPRETED_SECONDS:
            return False
        return spent > 0 or not self.is_kept()

    def interpret(self, function: Callable[..., Any], *arguments: Any) -> Any:
        started = time.perf_counter()
        result = interpret(function, *arguments)
        self._interpreted_seconds += time.perf_counter() - started
        return result

    def is_kept(self) -> bool:
        from spamd.kernels import native  # most commands need not wait for LLVM

        return native.kept_code(self) is not None

    def load(self) -> "Native":
        """Call this before forking, so that no message waits for it and the processes share the code."""
        if not self._native:
            from spamd.kernels import native

            self._native = native.Native(native.kept_code(self) or native.make_code(self))
        return self._native

    def compiled(self, function: Function) -> Function:
        return cast(Function, self.load().entry(function))


def name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


def interpret(function: Callable[..., Any], *arguments: Any) -> Any:
    """A memory view gives Python's own numbers, which are as wide as the compiled code's."""
    kinds = zip(arguments, map(items_of, function.__annotations__.values()), strict=False)
    return function(*[np.frombuffer(one, items.dtype).data if items else one for one, items in kinds])
