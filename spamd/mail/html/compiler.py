"""Compiles a function, and all that it calls, with numba. Their annotations give the types.

The functions themselves stay as they are, so Python can still run them. All go into one library, since
`njit` on each would optimise a callee again for every caller, and take minutes.
"""

from functools import cache
from types import FunctionType
from typing import Any, get_args

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import make_concrete_template

from spamd.mail.html.native import ENTRY, target_machine

_PLAIN = {int: numba.int64, float: numba.float64, bool: numba.boolean, None: numba.void}


@global_compiler_lock  # type: ignore[untyped-decorator]
def object_code(function: Any) -> bytes:
    """For this processor. It needs nothing of numba's to run."""
    library = cpu_target.target_context.codegen().create_library(ENTRY)
    name = _add(function, library)
    library.finalize()
    module = library._final_module.clone()
    module.get_function(name).name = ENTRY
    for defined in module.functions:
        if not defined.is_declaration and defined.name != ENTRY:
            defined.linkage = llvm.Linkage.internal  # so that it can be merged into its callers
    machine = target_machine()
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


@cache
def _add(function: FunctionType, library: Any) -> str:
    """Returns its name in the library."""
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
    return made.fndesc.llvm_func_name


@cache
def _numba_type(annotation: Any) -> Any:
    if items := get_args(annotation):
        return numba.types.Tuple([_numba_type(item) for item in items])
    return _PLAIN[annotation] if annotation in _PLAIN else numba.from_dtype(np.dtype(annotation))
