"""The share of the processor's time in which the GIL is held, by sampling. For Linux."""

import ctypes
import signal

import numba
import numpy as np

_holds_gil = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))
_counts = np.zeros(2, np.int64)
_count_in = ctypes.cast(_counts.ctypes.data, ctypes.c_void_p).value


@numba.extending.intrinsic
def _as_pointer(_, address):
    pointer = numba.types.CPointer(numba.int64)
    return pointer(address), lambda context, builder, _, given: builder.inttoptr(
        given[0], context.get_value_type(pointer)
    )


@numba.cfunc("void(int32)")
def _sample(_):
    _as_pointer(_count_in)[_holds_gil()] += 1


def share_with_gil(function):
    """The profiling signal goes to the thread that is running, which a compiled handler then asks."""
    libc = ctypes.CDLL(None)
    libc.signal(signal.SIGPROF, ctypes.c_void_p(_sample.address))
    _counts[:] = 0
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    try:
        function()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return _counts[1] / _counts.sum()
