"""Run one formula on single numbers with `math`, or on arrays in blocks that stay in the cache."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .arguments import Argument, ExpansionWarning, as_floats, at_index, numbers
from .functions import ARRAYS, SCALARS, Real
from .tape import Tape

Result: TypeAlias = np.float64 | NDArray[np.float64]

_BLOCK = 16_000
_WORTH_A_TAPE = 2 * _BLOCK
_PLAIN = frozenset([int, float, np.int64, np.float64])


class Domain(NamedTuple):
    """What each argument may be alone, and what they may be together.

    `conflicts` takes the values, and returns for each of `rules` whether they break it. Values
    past the last argument are more values of it.
    """

    arguments: tuple[Argument, ...]
    rules: tuple[str, ...] = ()
    conflicts: Callable[..., tuple] = lambda *values: ()


def evaluate(
    formula: Callable, domain: Domain, values: Sequence, excuse: Callable[..., str]
) -> Any:
    """`formula(xp, *values)`, checked and broadcast; a tuple of results if it returns a tuple.

    A NaN or masked input gives NaN. Any other NaN draws one warning, which `excuse` words from
    the values of the first design that has one.
    """
    arguments = domain.arguments
    if len(values) > len(arguments):
        arguments += arguments[-1:] * (len(values) - len(arguments))
    plain = []
    for value, (_, _, low, high, whole) in zip(values, arguments):  # noqa: B905
        if type(value) not in _PLAIN or not low <= value <= high or (whole and value % 1):
            break
        plain.append(float(value))
    else:
        if True not in domain.conflicts(*plain):
            try:
                result = formula(SCALARS, *plain)
            except (ArithmeticError, ValueError):
                result = math.nan
            if type(result) is tuple:
                if not math.isnan(sum(result)):
                    return tuple(map(np.float64, result))
            elif result == result:
                return np.float64(result)
    # The array path also words every error and warning.
    return _evaluate_arrays(formula, domain._replace(arguments=arguments), values, excuse)


def _evaluate_arrays(formula: Callable, domain: Domain, values: Sequence, excuse: Callable) -> Any:
    arrays = [numbers(a.name, value) for a, value in zip(domain.arguments, values, strict=True)]
    shape = _common_shape(domain.arguments, arrays)
    arrays = [x[(None,) * (len(shape) - x.ndim)] if x.ndim else x for x in arrays]
    operands: list[Real] = [None] * len(arrays)
    outputs: list[NDArray[np.float64]] = []
    run: Callable = partial(formula, ARRAYS)
    refused, first_refusal, constants_missing = 0, "", False
    with np.errstate(all="ignore"):
        for index in _blocks(shape):
            missing: Any = constants_missing
            for i, (argument, array) in enumerate(zip(domain.arguments, arrays, strict=True)):
                if array.ndim or operands[i] is None:
                    axes = zip(index, array.shape, strict=False)
                    own = tuple(s if size != 1 else slice(0, 1) for s, size in axes)
                    operands[i], gaps = _checked(argument, array[(*own, ...)], own)
                    missing = missing | gaps
                    constants_missing |= not array.ndim and bool(gaps)
            _check_conflicts(domain, operands, index)
            if not outputs and math.prod(shape) > _WORTH_A_TAPE:
                run = Tape(run, operands, _BLOCK)
            result = run(*operands)
            results = result if type(result) is tuple else (result,)
            outputs = outputs or [np.empty(shape) for _ in results]
            failed: Any = False
            for output, value in zip(outputs, results, strict=True):
                block = output[index] if shape else output
                block[...] = value if missing is False else np.where(missing, np.nan, value)
                if math.isnan(block.sum()):
                    failed = failed | (np.isnan(block) & np.logical_not(missing))
            if failed is not False and failed.any():
                refused += int(failed.sum())
                if not first_refusal:
                    place, design = _first(failed, operands, index)
                    first_refusal = f"{place}: {excuse(*design)}"
    if refused:
        count = f" for {refused:,} of {math.prod(shape):,} designs, first" if shape else ""
        warnings.warn(f"NaN{count}{first_refusal}", ExpansionWarning, stacklevel=5)
    return tuple(x[()] for x in outputs) if type(result) is tuple else outputs[0][()]


def _common_shape(arguments: Sequence[Argument], arrays: Sequence[np.ndarray]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*{array.shape for array in arrays})
    except ValueError:
        shapes = {a.name: x.shape for a, x in zip(arguments, arrays, strict=True) if x.ndim}
        raise ValueError(f"the arguments' shapes do not broadcast: {shapes}") from None


def _blocks(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    """Slices that tile an array in C order, in pieces of at most `_BLOCK` elements."""
    if math.prod(shape) <= _BLOCK:
        yield tuple(slice(0, size) for size in shape)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= _BLOCK)
    step = _BLOCK // math.prod(shape[axis + 1 :])
    inner = [slice(0, size) for size in shape[axis + 1 :]]
    for outer in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield *(slice(i, i + 1) for i in outer), slice(start, start + step), *inner


def _checked(argument: Argument, block: np.ndarray, index: tuple[slice, ...]) -> tuple[Real, Any]:
    """The block as float64, and where it is missing (False if nowhere)."""
    floats = as_floats(block)
    fractions = argument.whole and block.dtype.kind == "f" and np.floor(floats) != floats
    inside = not floats.size or (argument.low <= floats.min() and floats.max() <= argument.high)
    if inside and (fractions is False or not fractions.any()):
        return floats[()], False
    missing = np.isnan(floats)
    bad = (floats < argument.low) | (floats > argument.high) | (fractions & ~missing)
    if bad.any():
        place, (value,) = _first(bad, [floats], index)
        raise ValueError(f"{argument.name} must be {argument.meaning}, got {value:.15g}{place}")
    return floats[()], missing


def _check_conflicts(domain: Domain, operands: list[Real], index: tuple[slice, ...]) -> None:
    for rule, broken in zip(domain.rules, domain.conflicts(*operands), strict=True):
        if broken is not False and broken.any():
            place, design = _first(broken, operands, index)
            named = {a.name: value for a, value in zip(domain.arguments, design, strict=True)}
            raise ValueError(rule.format(**named) + place)


def _first(mask: Any, operands: list[Real], index: tuple[slice, ...]) -> tuple[str, list[Real]]:
    """Where a block's first marked element lies in the whole array, and the values there."""
    shape = np.broadcast_shapes(np.shape(mask), *{np.shape(x) for x in operands})
    local = np.unravel_index(np.argmax(np.broadcast_to(mask, shape)), shape)
    position = [i + s.start for i, s in zip(local, index, strict=True)]
    return at_index(position), [np.broadcast_to(x, shape)[local] for x in operands]
