"""Check and broadcast the arguments, and hand the designs to each method in turn.

One design runs on floats. A batch runs in blocks that stay in the cache, so memory does not grow.
"""

import math
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .arguments import Argument, ExpansionWarning, as_floats, at_index, numbers, require
from .functions import ARRAYS, SCALARS, Real
from .tape import Tape, Trace

Result: TypeAlias = np.float64 | NDArray[np.float64]
Progress: TypeAlias = Callable[[int, int], object]

_BLOCK = 16_000
_WORTH_A_TAPE = 2 * _BLOCK
_WORTH_A_KEPT_TAPE = 2_000
_FEW = 24  # a NumPy call costs as much as about so many operations on floats
_PLAIN = frozenset([int, float, np.int64, np.float64])


def overflow(*record: Any) -> str:
    return "a distance is too small or too large for floating point"


class Method(NamedTuple):
    """How a function is computed.

    `read(require, *values)` validates the values together, and returns the record that the rest
    take. `formula(xp, *record)` is elementwise, on floats or on arrays that broadcast. Each of
    `solvers`, with the most designs that it takes at once, then gets those that are still NaN,
    along one leading axis. `excuse(*record)` says why one design is NaN in the end. A method
    that is used again may give a list `kept`, where its tape waits between calls.
    """

    read: Callable[..., tuple]
    formula: Callable | None = None
    solvers: Sequence[tuple[Callable, int]] = ()
    excuse: Callable[..., str] = overflow
    kept: list[Tape] | None = None


def evaluate(
    method: Method, inputs: Sequence[tuple[Argument, Any]], progress: Progress | None = None
) -> Any:
    """One result, or a tuple of them. A NaN or masked input gives NaN, without a warning."""
    plain = []
    for (_, _, low, high, whole, _), value in inputs:
        if type(value) not in _PLAIN or not low <= value <= high or (whole and value % 1):
            break
        plain.append(float(value))
    else:
        if method.formula and progress is None:
            record = method.read(require, *plain)
            try:
                result = method.formula(SCALARS, *record)
            except (ArithmeticError, ValueError):
                return _Batch(method, inputs, progress).run()
            if type(result) is not tuple and result == result:
                return np.float64(result)
            if type(result) is tuple and not math.isnan(sum(result)):
                return tuple(map(np.float64, result))
            method = method._replace(formula=None) if method.solvers else method
        return _Batch(method, inputs, progress).run()
    if method.formula and progress is None:
        # Whatever goes wrong is found again in the batch, which can say where.
        try:
            if (results := _one_by_one(method.read, method.formula, inputs)) is not None:
                return results
        except (ArithmeticError, ValueError):
            pass
    return _Batch(method, inputs, progress).run()


def _one_by_one(read: Callable, formula: Callable, inputs: Sequence[tuple[Argument, Any]]) -> Any:
    """A few ordinary designs on floats, or else None."""
    row, arrays = [], {}
    for place, ((_, _, low, high, whole, axes), value) in enumerate(inputs):
        if type(value) in _PLAIN and low <= value <= high and not (axes or (whole and value % 1)):
            row.append(float(value))
            continue
        array = np.asarray(value) if type(value) is list and len(value) <= _FEW else value
        if axes or type(array) is not np.ndarray or array.dtype.kind not in "iuf":
            return None
        row.append(0.0)
        arrays[place] = array
    shapes = {array.shape for array in arrays.values()}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    if not 0 < (size := math.prod(shape)) <= _FEW:
        return None
    rows = [row.copy() for _ in range(size)]
    for place, array in arrays.items():
        _, _, low, high, whole, _ = inputs[place][0]
        array = array if array.shape == shape else np.broadcast_to(array, shape)
        for row, value in zip(rows, array.ravel().tolist(), strict=True):
            if not low <= value <= high or (whole and value % 1):
                return None
            row[place] = float(value)
    results = []
    for row in rows:
        results.append(result := formula(SCALARS, *read(require, *row)))
        if math.isnan(sum(result) if type(result) is tuple else result):
            return None
    if type(result) is tuple:
        return tuple(np.array(x, float).reshape(shape)[()] for x in zip(*results, strict=True))
    return np.array(results, float).reshape(shape)[()]


def take(record: Any, rows: Any) -> Any:
    """Some designs of a record whose arrays have the designs on their first axis."""
    if isinstance(record, tuple | list):
        parts = [take(part, rows) for part in record]
        return getattr(record, "_make", tuple)(parts)
    return record[rows] if getattr(record, "ndim", 0) else record


def common_shape(shapes: Collection[tuple[str, tuple[int, ...]]]) -> tuple[int, ...]:
    """What the shapes of the named arguments broadcast to."""
    try:
        return np.broadcast_shapes(*{shape for _, shape in shapes})
    except ValueError:
        named = {name: shape for name, shape in shapes if shape}
        raise ValueError(f"the arguments' shapes do not broadcast: {named}") from None


class _Batch:
    def __init__(
        self, method: Method, inputs: Sequence[tuple[Argument, Any]], progress: Progress | None
    ) -> None:
        self.method, self.progress = method, progress or (lambda done, total: None)
        self.arguments = [argument for argument, _ in inputs]
        self.arrays = [numbers(argument.name, value) for argument, value in inputs]
        leading = [x.shape[: x.ndim - a.axes] for a, x in self._each(self.arrays)]
        self.shape = common_shape([(a.name, shape) for a, shape in self._each(leading)])
        self.size = math.prod(self.shape)
        self.outputs: list[NDArray[np.float64]] = []  # each with the designs on one axis
        self.refused, self.refusal, self.many = 0, "", False

    def _each(self, values: Sequence) -> Iterator[tuple[Argument, Any]]:
        return zip(self.arguments, values, strict=True)

    def run(self) -> Any:
        read, formula, solvers, _, kept = self.method
        run: Callable = lambda *x: formula(ARRAYS, *read(lambda *a, **k: None, *x))  # type: ignore[misc]  # noqa: E731
        # Once glibc has freed a large array, it keeps the pages of smaller ones for reuse.
        np.empty(2**21)
        unchecked = self._blocks(0)
        with np.errstate(all="ignore"):
            for start, shape, operands, missing in self._blocks(
                solvers[0][1] if not formula else 0
            ):
                pending = np.logical_not(missing)
                if formula:
                    read(partial(self._require, start, shape), *operands)
                    run = run if start else self._taped(run, operands)
                    pending = pending & self._store(start, shape, run(*operands), missing)
                if pending.any() or not self.outputs:
                    # Solvers are slow, so no later block's bad argument should wait for them.
                    if math.prod(shape) < self.size:
                        deque(unchecked, 0)
                    rows = np.flatnonzero(np.broadcast_to(pending, shape))
                    flat = [_gathered(a, x, shape, rows) for a, x in self._each(operands)]
                    record = read(partial(self._require, start + rows, None), *flat)
                    self._solve(record, start + rows, start + math.prod(shape))
                self.progress(start + math.prod(shape), self.size)
        if kept is not None and isinstance(run, Tape):
            kept[:] = [run]
        if self.refused:
            count = f" for {self.refused:,} of {self.size:,} designs, first" if self.shape else ""
            warnings.warn(f"NaN{count}{self.refusal}", ExpansionWarning, stacklevel=5)
        results = tuple(x.reshape(self.shape + x.shape[1:])[()] for x in self.outputs)
        return results if self.many else results[0]

    def _taped(self, run: Callable, operands: list[Real]) -> Callable:
        """A tape that is not kept holds single numbers fixed, which makes it shorter."""
        kept, shapes = self.method.kept, [x.shape for x in operands]
        if self.size <= (_WORTH_A_TAPE if kept is None else _WORTH_A_KEPT_TAPE):
            return run
        if kept is None:
            return Tape(Trace(run, [None if x.ndim else x for x in operands]), shapes)
        try:
            tape = kept.pop()  # so that no other thread has its buffers
        except IndexError:
            return Tape(Trace(run, [None] * len(operands)), shapes)
        return tape if tape.shapes == shapes else Tape(tape.trace, shapes)

    def _blocks(self, most: int) -> Iterator[tuple[int, tuple[int, ...], list[Real], Any]]:
        """Each block's first place, shape and checked operands, and where one is missing."""
        operands: list[Real] = [None] * len(self.arrays)
        gaps: list[Any] = [False] * len(self.arrays)
        start = 0
        for index in _tiles(self.shape, most or _BLOCK):
            for i, (argument, array) in enumerate(self._each(self.arrays)):
                if (rank := array.ndim - argument.axes) or operands[i] is None:
                    axes = zip(index[len(index) - rank :], array.shape, strict=False)
                    own = tuple(s if size != 1 else slice(0, 1) for s, size in axes)
                    operands[i], gaps[i] = checked(argument, array[(*own, ...)], own)
            shape = tuple(len(range(size)[s]) for s, size in zip(index, self.shape, strict=True))
            missing: Any = False
            for gap in gaps:
                missing = missing if gap is False else missing | gap
            yield start, shape, operands, missing
            start += math.prod(shape)

    def _results(self, result: Any, designs_lead: bool) -> Iterator[tuple[np.ndarray, Any]]:
        self.many = type(result) is tuple
        results = result if self.many else (result,)
        self.outputs = self.outputs or [
            np.full((self.size, *x.shape[1:]), np.nan) if designs_lead else np.empty(self.size)
            for x in results
        ]
        return zip(self.outputs, results, strict=True)

    def _store(self, start: int, shape: tuple[int, ...], result: Any, missing: Any) -> Any:
        """Keep a formula's values for one block, and return where one is NaN."""
        failed: Any = False
        for output, value in self._results(result, False):
            block = output[start : start + math.prod(shape)].reshape(shape)
            block[...] = value if missing is False else np.where(missing, np.nan, value)
            if math.isnan(block.sum()):
                failed = failed | np.isnan(block)
        return failed

    def _solve(self, record: tuple, places: np.ndarray, stop: int) -> None:
        for solver, most in self.method.solvers:
            left = np.zeros(len(places), bool)
            for first in range(0, max(len(places), not self.outputs), most):
                rows = slice(first, first + most)
                for output, value in self._results(solver(*take(record, rows)), True):
                    output[places[rows]] = value
                    left[rows] |= ~np.isfinite(value).all(axis=tuple(range(1, value.ndim)))
                self.progress(stop - len(places[rows.stop :]) - int(left.sum()), self.size)
            if not left.any():
                return
            record, places = take(record, left), places[left]
        if not self.refused:
            place = at_index(np.unravel_index(places[0], self.shape))
            self.refusal = f"{place}: {self.method.excuse(*take(record, slice(1)))}"
        self.refused += len(places)

    def _require(
        self, start: Any, shape: tuple | None, bad: Any, message: str, **values: Any
    ) -> None:
        """For a block of this shape or, without one, for the designs at the places `start`."""
        if bad is False or not np.any(bad):
            return
        if shape is None:
            row = np.unravel_index(np.argmax(bad), np.shape(bad))[0] if np.ndim(bad) else 0
            place, values = start[row], {name: take(x, row) for name, x in values.items()}
        else:
            row = np.argmax(np.broadcast_to(bad, shape))
            place = start + row
            values = {name: np.broadcast_to(x, shape).flat[row] for name, x in values.items()}
        raise ValueError(message.format(**values) + at_index(np.unravel_index(place, self.shape)))


def _tiles(shape: tuple[int, ...], most: int) -> Iterator[tuple[slice, ...]]:
    """Slices that tile an array in C order, in pieces of at most so many elements."""
    if math.prod(shape) <= most:
        yield tuple(slice(0, size) for size in shape)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    step = most // math.prod(shape[axis + 1 :])
    step = math.ceil(shape[axis] / math.ceil(shape[axis] / step))  # so that the last is not short
    inner = [slice(0, size) for size in shape[axis + 1 :]]
    for outer in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield *(slice(i, i + 1) for i in outer), slice(start, start + step), *inner


def _gathered(argument: Argument, operand: Real, shape: tuple, rows: np.ndarray) -> np.ndarray:
    own = np.shape(operand)[np.ndim(operand) - argument.axes :]
    if np.ndim(operand) == argument.axes:
        return operand[None].repeat(len(rows), axis=0)
    return np.broadcast_to(operand, shape + own)[np.unravel_index(rows, shape)]


def checked(argument: Argument, block: np.ndarray, index: tuple[slice, ...]) -> tuple[Real, Any]:
    """The block as float64, and the designs in which it is missing (False if none)."""
    floats = as_floats(block)
    fractions = argument.whole and block.dtype.kind == "f" and np.floor(floats) != floats
    inside = not floats.size or (argument.low <= floats.min() and floats.max() <= argument.high)
    if inside and (fractions is False or not fractions.any()):
        return floats[()], False
    missing = np.isnan(floats)
    bad = (floats < argument.low) | (floats > argument.high) | (fractions & ~missing)
    if bad.any():
        local = np.unravel_index(np.argmax(bad), bad.shape)
        place = at_index(
            [*(i + s.start for i, s in zip(local, index, strict=False)), *local[len(index) :]]
        )
        raise ValueError(
            f"{argument.name} must be {argument.meaning}, got {floats[local]:.15g}{place}"
        )
    return floats[()], missing.any(axis=tuple(range(len(index), floats.ndim)))
