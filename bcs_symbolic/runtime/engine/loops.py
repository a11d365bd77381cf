"""Run a trace as compiled loops, with the ufuncs that they lack called between them.

The special functions stay NumPy's and SciPy's own, so the results are the tape's, bit for bit. What
passes from a loop to a call, or back, waits in a row of one array.
"""

import ctypes
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .llvm_ir import LANES, ModuleWriter, has_instruction
from .machine_code import compile_functions
from .tape import aligned_zeros, bound_call
from .tracing import Trace, Value

_LOOP_ARGUMENTS = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64
_THREAD = threading.local()  # holds a thread's `memory` for rows, and its last `workspace`


class _Stage(NamedTuple):
    looped: list[Value]  # the steps of one loop
    called: list[Value]  # the ufunc calls that follow it


def _stages(steps: Sequence[Value]) -> list[_Stage]:
    """Each step goes in the first stage at which its operands are ready."""
    stages: dict[int, _Stage] = defaultdict(lambda: _Stage([], []))
    ready: dict[int, int] = defaultdict(int)  # by a value's number
    for step in steps:
        stage = max([ready[x.number] for x in step.sources])
        if has_instruction(step):
            stages[stage].looped.append(step)
            ready[step.number] = stage
        else:
            stages[stage].called.append(step)
            ready[step.number] = stage + 1
    return list(stages.values())


def _row_numbers(trace: Trace, stages: Sequence[_Stage]) -> dict[int, int]:
    """A row for every value but those that stay within one loop, by the value's number."""
    stored = [x.number for x in [*trace.inputs.values(), *trace.checked] if type(x) is Value]
    for looped, called in stages:
        own = {step.number for step in looped}
        stored += [x.number for step in looped for x in step.sources if x.number not in own]
        stored += [x.number for step in called for x in [*step.sources, step]]
    return {number: row for row, number in enumerate(dict.fromkeys(stored))}


class _Workspace(NamedTuple):
    """Some loops, bound to one thread's rows for blocks of one shape."""

    loops: "Loops"
    shape: tuple[int, ...]
    inputs: dict[int, np.ndarray]  # by the operand's place
    calls: list[Callable]
    result: Any


class Loops:
    """A compiled trace. It gives NaN for a design that is not valid.

    A call reports overflow and underflow through `np.errstate`, as a ufunc does. Threads may call
    it at once. A thread's results last until it next calls any loops.
    """

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._stages = _stages(trace.needed_for(trace.checked))
        self._rows = _row_numbers(trace, self._stages)
        writer = ModuleWriter(self._rows)
        names = {i: f"stage{i}" for i, stage in enumerate(self._stages) if stage.looped}
        for i, name in names.items():
            writer.add_loop(name, self._stages[i].looped)
        functions = compile_functions(writer.text, list(names.values()), _LOOP_ARGUMENTS)
        # NumPy clears the processor's floating-point flags before a ufunc, and reads them after.
        self._ufuncs = {
            i: np.frompyfunc(function, len(_LOOP_ARGUMENTS), 1)
            for i, function in zip(names, functions, strict=True)
        }
        constants = writer.constants()
        self._constants = aligned_zeros(constants.shape)
        self._constants[...] = constants

    def __call__(self, shape: tuple[int, ...], operands: Sequence[np.ndarray]) -> Any:
        workspace = getattr(_THREAD, "workspace", None)
        if workspace is None or workspace.loops is not self or workspace.shape != shape:
            workspace = _THREAD.workspace = self._bind(shape)
        for place, row in workspace.inputs.items():
            row[...] = operands[place]
        for call in workspace.calls:
            call()
        return workspace.result

    def _bind(self, shape: tuple[int, ...]) -> _Workspace:
        # A loop takes at least `LANES` designs, so a smaller block is repeated.
        copies = math.ceil(LANES / math.prod(shape))
        size = copies * math.prod(shape)
        memory = _thread_memory(len(self._rows), LANES * math.ceil(size / LANES))
        rows = [row[:size].reshape(copies, *shape) for row in memory]
        numbers = memory.ctypes.data, self._constants.ctypes.data, size, memory.shape[1]
        arguments = [np.array(x, object) for x in numbers]

        def array(x: Any) -> np.ndarray:
            return rows[self._rows[x.number]] if type(x) is Value else x

        calls: list[Callable] = []
        for i, stage in enumerate(self._stages):
            if stage.looped:
                calls.append(partial(self._ufuncs[i], *arguments))
            calls += [_call_on_rows(x, [*map(array, x.operands)], array(x)) for x in stage.called]
        inputs = {place: array(x) for place, x in self._trace.inputs.items()}
        results = tuple(array(x)[0] if type(x) is Value else x for x in self._trace.checked)
        return _Workspace(self, shape, inputs, calls, results if self._trace.many else results[0])


def _thread_memory(height: int, length: int) -> np.ndarray:
    """Rows in this thread's own memory, which is reused because fresh pages are slow."""
    if not hasattr(_THREAD, "memory") or _THREAD.memory.size < height * length:
        _THREAD.memory = aligned_zeros((height * length,))
    return _THREAD.memory[: height * length].reshape(height, length)


def _call_on_rows(step: Value, arrays: Sequence[np.ndarray], out: np.ndarray) -> Callable:
    """Rows hold doubles, so an operand of another type, such as a truth value, is cast back."""
    if all(x.dtype == float for x in step.sources):
        return bound_call(step.function, arrays, out)

    def call() -> None:
        cast = [array.astype(x.dtype) for array, x in zip(arrays, step.operands, strict=True)]
        bound_call(step.function, cast, out)()

    return call
