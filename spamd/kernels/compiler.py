"""Compiles a library's functions, and all that they call, with numba. Their annotations give the types.

The functions themselves stay as they are, so Python can still run them. All go into one library, since
`njit` on each would optimise a callee again for every caller, and take minutes.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import FunctionType
from typing import Any, TypeVar, get_args

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import make_concrete_template

from spamd.kernels import items_of
from spamd.kernels.entries import add_entry
from spamd.kernels.native import target_machine

_PLAIN = {int: numba.int64, float: numba.float64, bool: numba.boolean, None: numba.void}


@global_compiler_lock  # type: ignore[untyped-decorator]
def object_code(package: str) -> bytes:
    """Of the package's `KERNELS`, for this processor. It needs nothing of numba's to run."""
    kernels = import_module(package).KERNELS
    for found in iter_modules([str(kernels.folder)]):
        import_module(f"{package}.{found.name}")
    library = cpu_target.target_context.codegen().create_library(package)
    for name, function in kernels.entries.items():
        add_entry(name, _add(function, library), library, frees_gil=kernels.is_slow)
    library.finalize()
    module = library._final_module.clone()
    for defined in module.functions:
        if not defined.is_declaration and defined.name not in kernels.entries:
            defined.linkage = llvm.Linkage.internal  # so that it can be merged into its callers
    machine = target_machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


@cache
def _add(function: FunctionType, library: Any) -> Any:
    for name in function.__code__.co_names:
        if isinstance(callee := function.__globals__.get(name), FunctionType):
            _add(callee, library)
    flags = compiler.Flags()
    flags.boundscheck = flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = False  # nothing is allocated, so no references are counted
    typing, target = cpu_target.typing_context, cpu_target.target_context
    *arguments, result = map(_numba_type, function.__annotations__.values())
    made = compiler.compile_extra(typing, target, function, tuple(arguments), result, flags, {}, library)
    template = make_concrete_template(function.__name__, function, [made.signature])
    typing.insert_user_function(function, template)
    target.insert_user_function(function, made.fndesc)
    return made


@cache
def _numba_type(annotation: Any) -> Any:
    if items := items_of(annotation):
        item = numba.from_dtype(np.dtype(items.dtype))
        return numba.types.Array(item, 1, "C", readonly=not items.is_written)
    if isinstance(annotation, TypeVar):  # one number here, where Python's callers may give whole arrays
        return _numba_type(annotation.__constraints__[0])
    if members := get_args(annotation):
        return numba.types.Tuple([_numba_type(member) for member in members])
    return _PLAIN[annotation] if annotation in _PLAIN else numba.from_dtype(np.dtype(annotation))
