"""Check and broadcast the arguments, and hand the designs to each method in turn.

One design runs on floats. A batch runs in blocks that stay in the cache, so memory does not grow.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import repeat
from operator import length_hint
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .arguments import Argument, ExpansionWarning, as_floats, at_index, numbers, require
from .broadcasting import Tile, checked, common_shape, gathered, take, tiled
from .functions import SCALARS, Real
from .plans import SWITCHES, Plan, plan_for
from .threads import in_threads

Result: TypeAlias = np.float64 | NDArray[np.float64]
Progress: TypeAlias = Callable[[int, int], object]

_BLOCK = 16_000
_FEW = 40  # a NumPy call costs at most so many operations on floats
_BATCH_CALLER = 6  # frames from a batch's warning up to the user's call
_PLAIN = frozenset([int, float, np.int64, np.float64])


def overflow(*record: Any) -> str:
    return "a distance is too small or too large for floating point"


def warn_of_nan(count: int, shape: tuple[int, ...], first: int, reason: str, frames: int) -> None:
    """`first` is a flat position, and the user's call is so many `frames` up from here."""
    share = f" for {count:,} of {math.prod(shape):,} designs, first" if shape else ""
    place = at_index(np.unravel_index(first, shape))
    warnings.warn(f"NaN{share}{place}: {reason}", ExpansionWarning, stacklevel=frames)


class Method(NamedTuple):
    """How a function is computed.

    `read(require, *values)` validates the values together, and returns the record that the rest
    take. `formula(xp, *record)` is elementwise, on floats or on arrays that broadcast. Each of
    `solvers`, with the most designs that it takes at once, then gets those that are still NaN,
    along one leading axis. `excuse(*record)` says why one design is NaN in the end. A formula
    gets faster with use if each call gives the same objects for `read` and `formula`.

    Without an `excuse` there is no warning. If `watch` gives a context in which overflow raises
    FloatingPointError, a block in which that happens is left to the solvers.
    """

    read: Callable[..., tuple]
    formula: Callable | None = None
    solvers: Sequence[tuple[Callable, int]] = ()
    excuse: Callable[..., str] | None = overflow
    watch: Callable[[], AbstractContextManager] = nullcontext


def evaluate(
    method: Method, inputs: Sequence[tuple[Argument, Any]], progress: Progress | None = None
) -> Any:
    """One result, or a tuple of them. A NaN or masked input gives NaN, without a warning."""
    read, formula = method.read, method.formula
    if formula is None or progress is not None or (few := _few(inputs)) is None:
        return _Batch(method, inputs, progress).run()
    row, rank, several = few
    try:
        if several:
            result, total = _one_by_one(read, formula, row, rank, several)
        elif type(result := formula(SCALARS, *read(require, *row))) is tuple:
            total = sum(result)
            result = tuple(
                [np.array(x, float, ndmin=rank) if rank else np.float64(x) for x in result]
            )
        else:
            total = result
            result = np.array(result, float, ndmin=rank) if rank else np.float64(result)
    except (ArithmeticError, ValueError):
        total, result = math.nan, None  # The batch finds it again, and can say where.
    return result if total == total else _Batch(method, inputs, None).run(result)


def _few(inputs: Sequence[tuple[Argument, Any]]) -> tuple[list, int, dict] | None:
    """Valid single numbers as floats, the most axes, and by place any array of a few numbers."""
    row: list[float] = []
    rank, several = 0, {}
    for (name, _, low, high, whole, axes), value in inputs:
        if type(value) not in _PLAIN:
            if type(value) is not np.ndarray:
                value = numbers(name, value) if length_hint(value) <= _FEW else None
            if axes or type(value) is not np.ndarray or not 0 < value.size <= _FEW:
                return None
            if value.dtype.kind not in "iuf":
                return None
            rank = value.ndim if value.ndim > rank else rank
            if value.size > 1:
                several[len(row)] = value
                for x in value.ravel().tolist():
                    if not low <= x <= high or (whole and x % 1):
                        return None
            value = value.item(0)
        if not low <= value <= high or (whole and value % 1):
            return None
        row.append(float(value))
    return row, rank, several


def _one_by_one(
    read: Callable, formula: Callable, row: list, rank: int, several: dict[int, np.ndarray]
) -> tuple[Any, float]:
    """The results and their sum, or None and NaN if the arrays broadcast to too many designs."""
    arrays, shapes = [*several.values()], {array.shape for array in several.values()}
    if len(shapes) > 1:
        arrays = [*np.broadcast_arrays(*arrays)]
    if arrays[0].size > _FEW:
        return None, math.nan
    results, shape = [], (1,) * (rank - arrays[0].ndim) + arrays[0].shape
    for values in zip(*[array.ravel().tolist() for array in arrays]):  # noqa: B905
        for place, value in zip(several, values):  # noqa: B905
            row[place] = float(value)
        results.append(formula(SCALARS, *read(require, *row)))
    if type(results[0]) is tuple:
        columns = [np.array(x, float).reshape(shape) for x in zip(*results)]  # noqa: B905
        return tuple(columns), sum(map(sum, results))
    return np.array(results, float).reshape(shape), sum(results)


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
        self.many = False
        self.refused, self.first_refused, self.reason = 0, 0, ""

    def _each(self, values: Sequence) -> Iterator[tuple[Argument, Any]]:
        return zip(self.arguments, values, strict=True)

    def run(self, found: Any = None) -> Any:
        """`found` is the formula's result, if that is known already."""
        unchecked = tiled(self.shape, _BLOCK)
        with np.errstate(all="ignore"):
            for (start, shape, _), operands, pending in self._open(found):
                rows = np.flatnonzero(np.broadcast_to(pending, shape))
                if len(rows) or not self.outputs:
                    # Solvers are slow, so no later block's bad argument should wait for them.
                    if math.prod(shape) < self.size:
                        for tile in unchecked:
                            self._checked(tile)
                    flat = [gathered(a, x, shape, rows) for a, x in self._each(operands)]
                    record = self.method.read(partial(self._require, start + rows, None), *flat)
                    self._solve(record, start + rows, start + math.prod(shape))
        if self.reason:
            warn_of_nan(self.refused, self.shape, self.first_refused, self.reason, _BATCH_CALLER)
        results = tuple([x.reshape(self.shape + x.shape[1:])[()] for x in self.outputs])
        return results if self.many else results[0]

    def _open(self, found: Any) -> Iterator[tuple[Tile, list[Real], Any]]:
        """Run the formula, and give each block that it leaves open: its operands, and where."""
        formula, solvers = self.method.formula, self.method.solvers
        tiles, plan = tiled(self.shape, _BLOCK if formula else solvers[0][1]), None
        unfinished: Iterator[bool] = repeat(True)
        if formula and found is None:
            plan = self._plan()
            if loops := plan.compiled(tuple([x.shape for x in self.arrays]), self.size):
                # The loops check as they go, so only a block with a NaN needs a closer look.
                attempt = partial(self._by_loops, loops)
                count = math.ceil(self.size / _BLOCK)
                unfinished = iter(in_threads(attempt, tiled(self.shape, _BLOCK), count))
                plan = None
        elif formula:
            self._store(next(tiled(self.shape, _BLOCK)), found, False)
        run = None
        for tile, is_open in zip(tiles, unfinished, strict=False):
            if is_open:
                operands, missing = self._checked(tile, together=formula is not None)
                pending = np.logical_not(missing)
                if plan:
                    run = run or plan.in_numpy(tuple([x.shape for x in operands]))
                    is_open = self._run_and_store(tile, partial(run, *operands), missing)
            if is_open:
                for_solvers = np.isnan(self._blocks(tile)).any(axis=0) if formula else True
                yield tile, operands, pending & for_solvers
            self.progress(tile.start + math.prod(tile.shape), self.size)

    def _plan(self) -> Plan:
        singles = [None if x.ndim else float(as_floats(x)) for x in self.arrays]
        # Arithmetic on a fixed input is done only once, where it could not be watched.
        switches = SWITCHES if self.method.watch is nullcontext else ()
        fixed = tuple([x if x in switches else None for x in singles])
        plan = plan_for(self.method.read, self.method.formula, tuple(self.arguments), fixed)
        if not plan.work:  # so that no formula is traced at fixed values that are not valid
            self._checked(next(tiled(self.shape, _BLOCK)), together=True)
        return plan

    def _by_loops(self, loops: Callable, tile: Tile) -> bool:
        parts = [as_floats(part) for part, _ in self._parts(tile)]
        return self._run_and_store(tile, partial(loops, tile.shape, parts), False)

    def _run_and_store(self, tile: Tile, run: Callable[[], Any], missing: Any) -> bool:
        try:
            with self.method.watch():
                result = run()
        except FloatingPointError:
            # Nothing tells which designs are at fault, so all are left open.
            result, missing = run(), True
        return self._store(tile, result, missing)

    def _parts(self, tile: Tile) -> Iterator[tuple[np.ndarray, tuple[slice, ...]]]:
        """Each argument's part of a block, and where that lies in it."""
        for argument, array in self._each(self.arrays):
            rank = array.ndim - argument.axes
            if rank and tile.shape != self.shape:
                axes = zip(tile.slices[-rank:], array.shape, strict=False)
                own = tuple([s if size != 1 else slice(0, 1) for s, size in axes])
                yield array[own], own
            else:
                yield array, tile.slices[:rank]

    def _checked(self, tile: Tile, together: bool = False) -> tuple[list[Real], Any]:
        """A block's operands, checked alone and maybe `together`, and where one is missing."""
        operands: list[Real] = []
        missing: Any = False
        for argument, part in zip(self.arguments, self._parts(tile), strict=True):
            operand, gap = checked(argument, *part)
            operands.append(operand)
            missing = missing if gap is False else missing | gap
        if together:
            self.method.read(partial(self._require, tile.start, tile.shape), *operands)
        return operands, missing

    def _results(self, result: Any, designs_lead: bool) -> tuple:
        self.many = type(result) is tuple
        results = result if self.many else (result,)
        self.outputs = self.outputs or [
            np.full((self.size, *x.shape[1:]), np.nan) if designs_lead else np.empty(self.size)
            for x in results
        ]
        return results

    def _blocks(self, tile: Tile) -> list[np.ndarray]:
        start, shape, _ = tile
        return [x[start : start + math.prod(shape)].reshape(shape) for x in self.outputs]

    def _store(self, tile: Tile, result: Any, missing: Any) -> bool:
        """Keep a formula's values for one block, and say whether one may be NaN."""
        values, total = self._results(result, False), 0.0
        for block, value in zip(self._blocks(tile), values, strict=True):
            block[...] = value if missing is False else np.where(missing, np.nan, value)
            total += block.sum()
        return math.isnan(total)

    def _solve(self, record: tuple, places: np.ndarray, stop: int) -> None:
        for solver, most in self.method.solvers:
            left = np.zeros(len(places), bool)
            for first in range(0, max(len(places), not self.outputs), most):
                rows = slice(first, first + most)
                values = self._results(solver(*take(record, rows)), True)
                for output, value in zip(self.outputs, values, strict=True):
                    output[places[rows]] = value
                    left[rows] |= ~np.isfinite(value).all(axis=tuple(range(1, value.ndim)))
                self.progress(stop - len(places[rows.stop :]) - int(left.sum()), self.size)
            if not left.any():
                return
            record, places = take(record, left), places[left]
        if not self.refused and self.method.excuse:
            self.first_refused, self.reason = places[0], self.method.excuse(*take(record, slice(1)))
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
