"""A trace's arithmetic as machine code, through numba, which nothing else imports.

The steps go straight to numba's code generator: its Python front end would take ten times as long.
Each operation rounds as NumPy's does, and the special functions stay NumPy's and SciPy's own,
called between loops. So the results are the tape's, bit for bit.
"""

import hashlib
import math
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .tape import Trace, Value, needed_for, select

_LANES = 4
WINDOW = 200  # steps that are interleaved; `python -m benchmarks.prices` compares others
_STUB = "def {}(stage, rows):\n    body(stage, rows)\n"
_INSTRUCTIONS: dict[Callable, tuple[str, str]] = {
    **{np.add: ("plain", "fadd"), np.subtract: ("plain", "fsub"), np.negative: ("plain", "fneg")},
    **{np.multiply: ("plain", "fmul"), np.divide: ("plain", "fdiv"), select: ("select", "")},
    **{np.sqrt: ("call", "sqrt"), np.absolute: ("call", "fabs"), np.floor: ("call", "floor")},
    **{np.less: ("test", "<"), np.less_equal: ("test", "<="), np.equal: ("test", "==")},
    **{np.greater: ("test", ">"), np.greater_equal: ("test", ">="), np.not_equal: ("test", "!=")},
    **{np.bitwise_and: ("logic", "and_"), np.bitwise_or: ("logic", "or_")},
    **{np.bitwise_xor: ("logic", "xor"), np.maximum: ("pick", ">"), np.minimum: ("pick", "<")},
}


def is_compiled(step: Value) -> bool:
    return step.function in _INSTRUCTIONS


@cache
def compiler() -> Any:
    """numba, or None if it is absent, does not suit this NumPy, or is switched off."""
    try:
        numba = import_module("numba")
    except ImportError:
        return None
    return None if numba.config.DISABLE_JIT else numba


def in_threads(task: Callable, items: Sequence) -> list:
    """The first item runs alone, so that it can set up what the others share."""
    first, threads = task(items[0]), min(compiler().config.NUMBA_NUM_THREADS, len(items) // 4)
    if threads < 2:
        return [first, *map(task, items[1:])]
    pool = import_module("concurrent.futures").ThreadPoolExecutor
    with pool(threads, initializer=partial(np.seterr, all="ignore")) as workers:
        return [first, *workers.map(task, items[1:])]


def _interleaved(steps: list[Value]) -> Iterator[Value]:
    """Longest chains first. In Horner's own order each operation would wait for the last."""
    for start in range(0, len(steps), WINDOW):
        window, after = steps[start : start + WINDOW], Counter[int]()
        for step in reversed(window):
            for x in step.inputs:
                after[id(x)] = max(after[id(x)], after[id(step)] + 1)
        yield from sorted(window, key=lambda step: -after[id(step)])


class Loops:
    """A trace that gives NaN for a design that is not valid, in stages.

    A stage is one loop, then the special functions whose inputs are ready. What passes between
    them waits in the rows of one array. In `code`, a value is a number if a float, and otherwise
    the step with that index.
    """

    def __init__(self, trace: Trace) -> None:
        self.many, self.kernel = trace.many, None
        steps = [*_interleaved(needed_for(trace.steps, trace.checked))]
        inputs = [x for x in trace.inputs if type(x) is Value]
        index = {id(x): i for i, x in enumerate(inputs + steps)}
        rows = {i: i for i in range(len(inputs))}
        ready = dict.fromkeys(rows, 0)  # the first stage that can use a value
        self.code: list[list[tuple]] = [[]]
        self.between: list[list[tuple]] = [[]]
        loaded = set()

        def row(x: Any) -> Any:
            if type(x) is not Value:
                return float(x)
            if (i := index[id(x)]) not in rows:
                rows[i] = len(rows)
                if is_compiled(x):
                    self.code[ready[i]].append((i, "store", rows[i], ()))
            return rows[i]

        for i, step in enumerate(steps, len(inputs)):
            values = [x for x in step.inputs if type(x) is Value]
            stage = max(ready[index[id(x)]] for x in values)
            ready[i] = stage + (not is_compiled(step))
            if ready[i] == len(self.code):
                self.code.append([])
                self.between.append([])
            if not is_compiled(step):
                self.between[stage].append((step.function, [*map(row, step.inputs)], row(step)))
                continue
            for x in values:
                j = index[id(x)]
                if (ready[j] < stage or not is_compiled(x)) and (j, stage) not in loaded:
                    loaded.add((j, stage))
                    self.code[stage].append((j, "load", row(x), ()))
            operands = [index[id(x)] if type(x) is Value else float(x) for x in step.inputs]
            self.code[stage].append((i, *_INSTRUCTIONS[step.function], operands))
        self.places = [i for i, x in enumerate(trace.inputs) if type(x) is Value]
        self.outputs, self.height = [*map(row, trace.checked)], len(rows)

        # numba keeps its machine code beside a function's file, so each formula has an empty one.
        text = repr((sys.version, _LANES, _STUB, self.code))
        home = os.getenv("NUMBA_CACHE_DIR") or os.getenv("XDG_CACHE_HOME") or "~/.cache"
        name = f"loops_{hashlib.sha256(text.encode()).hexdigest()[:32]}.py"
        self.file = Path(os.path.expanduser(home), "bcs_evaluators", name).absolute()
        self.cached = os.path.exists(self.file)

    def compile(self) -> None:
        numba = compiler()

        @numba.extending.intrinsic
        def body(typing: Any, stage: Any, rows: Any) -> tuple:
            return numba.void(stage, rows), partial(_emit, self.code)

        # Cached code imports its function's module, so that must be one that any process has.
        scope: dict[str, Any] = {"__name__": "numba", "body": body}
        exec(compile(_STUB.format(self.file.stem), self.file, "exec"), scope)
        build = partial(numba.njit, "void(intp, float64[:, ::1])", nogil=True)
        # A cache that cannot be written or read only costs time.
        with suppress(Exception):
            if not self.file.exists():
                self.file.parent.mkdir(parents=True, exist_ok=True)
                self.file.touch()
            self.kernel = build(cache=True)(scope[self.file.stem])
        self.kernel = self.kernel or build()(scope[self.file.stem])

    def __call__(self, shape: tuple[int, ...], operands: list[np.ndarray]) -> Any:
        size = math.prod(shape)
        padded = np.empty((self.height, size + -size % _LANES))
        padded[:, size:] = 1
        rows = padded[:, :size].reshape(self.height, *shape)
        for row, place in enumerate(self.places):
            rows[row] = operands[place]
        for stage, calls in enumerate(self.between):
            self.kernel(stage, padded)  # type: ignore[misc]
            for function, inputs, out in calls:
                function(*[x if type(x) is float else rows[x] for x in inputs], out=rows[out])
        results = tuple(x if type(x) is float else rows[x] for x in self.outputs)
        return results if self.many else results[0]


def _emit(code: list[list[tuple]], context: Any, builder: Any, types: Any, arguments: Any) -> None:
    ir, utilities = import_module("llvmlite.ir"), import_module("numba.core.cgutils")
    stage, array = arguments[0], context.make_array(types.args[1])(context, builder, arguments[1])
    vector, whole = ir.VectorType(ir.DoubleType(), _LANES), stage.type
    start = builder.bitcast(array.data, vector.as_pointer())
    width = builder.udiv(builder.extract_value(array.shape, 1), whole(_LANES))
    for number, lines in enumerate(code):
        chosen = builder.icmp_signed("==", stage, whole(number))
        with builder.if_then(chosen), utilities.for_range(builder, width) as loop:
            values: dict[int, Any] = {}
            for i, kind, name, operands in lines:
                if kind not in ("load", "store"):
                    x = [vector([j] * _LANES) if type(j) is float else values[j] for j in operands]
                    values[i] = _operation(ir, utilities, builder, kind, name, x)
                    continue
                place = builder.gep(
                    start, [builder.add(builder.mul(width, whole(name)), loop.index)]
                )
                if kind == "load":
                    values[i] = builder.load(place, align=8)
                else:
                    builder.store(values[i], place, align=8)


def _operation(ir: Any, utilities: Any, builder: Any, kind: str, name: str, x: list) -> Any:
    """A truth value is 0.0 or 1.0, and the optimiser takes out the conversions."""
    vector = x[0].type
    true = partial(builder.fcmp_unordered, "!=", rhs=vector([0.0] * _LANES))
    if kind == "plain":
        return getattr(builder, name)(*x)
    if kind == "call":
        signature, name = ir.FunctionType(vector, [vector]), f"llvm.{name}.v{_LANES}f64"
        return builder.call(utilities.get_or_insert_function(builder.module, signature, name), x)
    if kind == "select":
        return builder.select(true(x[0]), *x[1:])
    if kind == "pick":
        is_nan = builder.fcmp_unordered("!=", x[0], x[0])
        return builder.select(builder.or_(builder.fcmp_ordered(name, *x), is_nan), *x)
    if kind == "logic":
        return builder.uitofp(getattr(builder, name)(*map(true, x)), vector)
    compare = builder.fcmp_unordered if name == "!=" else builder.fcmp_ordered
    return builder.uitofp(compare(name, *x), vector)
