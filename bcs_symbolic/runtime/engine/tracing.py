"""A formula's trace: the ufunc calls that it makes, recorded once so that they can be run again."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_NEUTRAL = {np.add: 0, np.multiply: 1}


def select(condition: np.ndarray, yes: np.ndarray, no: np.ndarray, out: np.ndarray) -> None:
    """`np.where`, called as a ufunc is."""
    out[...] = yes if condition.all() else np.where(condition, yes, no)


@cache
def _one_output(ufunc: np.ufunc, place: int) -> Callable:
    """One result of a ufunc that has several, such as `np.modf`. It takes `out` last."""

    def call(*operands: np.ndarray) -> None:
        *inputs, out = operands
        out[...] = ufunc(*inputs)[place]

    return call


class Value(NDArrayOperatorsMixin):
    """An array that is not computed yet: an input of the formula, or a step.

    A step is a `function` of `operands`, which are values or constants. Its `dtype` is the one
    that NumPy would give. Values overload `==`, so sets and dicts hold their `number` instead.
    """

    def __init__(self, record: dict, function: Any, operands: Sequence, dtype: np.dtype) -> None:
        self.record, self.number = record, len(record)
        self.function, self.operands, self.dtype = function, operands, dtype
        self.sources = [x for x in operands if type(x) is Value]
        self.is_truth = dtype.kind == "b"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        if ufunc in _NEUTRAL and self.dtype.kind == "f":
            other = operands[1] if operands[0] is self else operands[0]
            if type(other) is not Value and other == _NEUTRAL[ufunc]:
                return self
        dtypes = _loop_types(ufunc, *map(_operand_type, operands))
        cast = [
            x if type(x) is Value else np.asarray(x, dtype)
            for x, dtype in zip(operands, dtypes, strict=False)
        ]
        if ufunc.nout == 1:
            return self._step(ufunc, cast, dtypes[-1])
        outputs = enumerate(dtypes[ufunc.nin :])
        return tuple(self._step(_one_output(ufunc, i), cast, dtype) for i, dtype in outputs)

    def __array_function__(self, function: Any, types: Any, args: tuple, options: dict) -> Any:
        if function is np.any:
            return True  # A formula asks this only to skip work, so yes is always safe.
        if function is not np.where:
            return NotImplemented
        _, yes, no = operands = [_value_or_array(x) for x in args]
        return self._step(select, operands, np.result_type(yes.dtype, no.dtype))

    def _step(self, function: Callable, operands: Sequence, dtype: np.dtype) -> "Value":
        """An operation that was seen before is not repeated."""
        key = function, *[x.number if type(x) is Value else x.tobytes() for x in operands]
        if key not in self.record:
            self.record[key] = Value(self.record, function, operands, dtype)
        return self.record[key]


def _value_or_array(x: Any) -> Any:
    if type(x) is Value:
        return x
    return np.asarray(x, bool if np.asarray(x).dtype == bool else float)


def _operand_type(x: Any) -> Any:
    """Python's own numbers adapt to the other operands, so they have no dtype."""
    if type(x) in (int, float):
        return type(x)
    return x.dtype if type(x) is Value else np.asarray(x).dtype


@cache
def _loop_types(ufunc: np.ufunc, *operand_types: Any) -> tuple[np.dtype, ...]:
    """The types in which NumPy would take each operand and give each result."""
    return ufunc.resolve_dtypes(operand_types + (None,) * ufunc.nout)


class Trace:
    """The `steps` of a formula, in order. Where `fixed` has a number, that input is held at it.

    The formula gives its `results`, and whether its inputs are valid. `checked` holds the same
    results, but NaN where they are not.
    """

    def __init__(self, formula: Callable, fixed: Sequence[float | None]) -> None:
        record: dict[Any, Value] = {}
        self.inputs: dict[int, Value] = {}  # by place, without those that are fixed
        for place, x in enumerate(fixed):
            if x is None:
                record[place] = self.inputs[place] = Value(record, None, (), np.dtype(float))
        operands = [self.inputs[i] if x is None else np.float64(x) for i, x in enumerate(fixed)]
        result, valid = formula(*operands)
        self.many = type(result) is tuple
        self.results = [_value_or_array(x) for x in (result if self.many else [result])]
        self.checked = [np.where(valid, x, np.nan) for x in self.results]
        self.steps = [x for x in record.values() if x.function is not None]
        record.clear()

    def needed_for(self, results: Sequence) -> list[Value]:
        """The steps on which these results depend, in order."""
        wanted = {x.number for x in results if type(x) is Value}
        for step in reversed(self.steps):
            if step.number in wanted:
                wanted.update([x.number for x in step.sources])
        return [step for step in self.steps if step.number in wanted]
