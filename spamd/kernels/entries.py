"""The way from Python into a compiled function. numba's own would need numba to be loaded.

An entry is a built-in function (METH_FASTCALL). It holds the buffers of arrays and records during the call.
The buffer gives the length, so no caller can make the code leave its memory.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

_POINTER, _SIZE, _INT = cgutils.voidptr_t, cgutils.intp_t, cgutils.int32_t
# Py_buffer: its memory, its owner, its length and that of an item, and then what is not asked for.
_BUFFER = ir.LiteralStructType([_POINTER, _POINTER, _SIZE, _SIZE, ir.ArrayType(_SIZE, 7)])
_GET = ir.FunctionType(_INT, [_POINTER, _BUFFER.as_pointer(), _INT]), "PyObject_GetBuffer"
_RELEASE = ir.FunctionType(ir.VoidType(), [_BUFFER.as_pointer()]), "PyBuffer_Release"
_RAISE = ir.FunctionType(ir.VoidType(), [_POINTER, _POINTER]), "PyErr_SetString"


def add_entry(name: str, made: Any, library: Any, *, frees_gil: bool) -> None:
    """`made` is numba's result of compiling the function."""
    context, module = cpu_target.target_context, library.create_ir_module(name)
    kinds, result_kind = made.signature.args, made.signature.return_type
    called_as = ir.FunctionType(_POINTER, [_POINTER, _POINTER.as_pointer(), _SIZE])
    entry = ir.Function(module, called_as, name)
    builder = ir.IRBuilder(entry.append_basic_block())
    python, (_, arguments, count) = context.get_python_api(builder), entry.args
    get, release, fail = (ir.Function(module, *declared) for declared in (_GET, _RELEASE, _RAISE))
    error = ir.GlobalVariable(module, _POINTER, "PyExc_IndexError")
    buffers: list[Any] = []

    def leave(complaint: str = "", result: Any = None) -> None:
        if complaint:
            builder.call(fail, [builder.load(error), context.insert_const_string(module, complaint)])
        for buffer in buffers:
            builder.call(release, [buffer])
        builder.ret(result or _POINTER(None))

    def take_number(kind: Any, argument: Any) -> Any:
        number = (python.float_as_double if kind == numba.float64 else python.long_as_longlong)(argument)
        with builder.if_then(python.c_api_error(), likely=False):
            leave()
        return number

    def take_buffer(kind: Any, argument: Any) -> Any:
        buffer = cgutils.alloca_once(builder, _BUFFER)
        failure = builder.call(get, [argument, buffer, _INT(int(kind.mutable))])
        with builder.if_then(cgutils.is_not_null(builder, failure), likely=False):
            leave()
        buffers.append(buffer)
        memory, size, item = (builder.load(cgutils.gep_inbounds(builder, buffer, 0, at)) for at in (0, 2, 3))
        if isinstance(kind, numba.types.Array):
            differs = (builder.icmp_signed("!=", item, _SIZE(one)) for one in (1, kind.dtype.bitwidth // 8))
            with builder.if_then(builder.and_(*differs), likely=False):
                leave(f"{name} got items of another size")
            return _array(builder, kind, memory, size)
        with builder.if_then(builder.icmp_signed("<", size, _SIZE(kind.size)), likely=False):
            leave(f"{name} got too small a record")
        return builder.bitcast(memory, context.get_value_type(kind))

    with builder.if_then(builder.icmp_signed("!=", count, _SIZE(len(kinds))), likely=False):
        leave(f"{name} takes {len(kinds)} arguments")
    values = []
    for place, kind in enumerate(kinds):
        take = take_number if isinstance(kind, numba.types.Number) else take_buffer
        values.append(take(kind, builder.load(builder.gep(arguments, [_SIZE(place)]))))
    callee = context.declare_function(module, made.fndesc)
    thread = python.save_thread() if frees_gil else None
    status, value = context.call_conv.call_function(builder, callee, result_kind, kinds, values)
    if frees_gil:
        python.restore_thread(thread)
    with builder.if_then(status.is_error, likely=False):
        leave(f"{name} went out of bounds, or divided by zero")
    box = {numba.int64: python.long_from_longlong, numba.float64: python.float_from_double}
    leave(result=python.make_none() if result_kind == numba.void else box[result_kind](value))
    library.add_ir_module(module)


def _array(builder: Any, kind: Any, memory: Any, size: Any) -> Any:
    context, item = cpu_target.target_context, _SIZE(kind.dtype.bitwidth // 8)
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(memory, array.data.type)
    shape = [builder.udiv(size, item)]
    context.populate_array(array, data=data, shape=shape, strides=[item], itemsize=item, meminfo=None)
    return array._getvalue()
