"""The driver of a formula that has matrices or sums.

Each such part is computed on the broadcast shape of its own operands. The scalars that come of it
go to the elementwise engine. The designs that this leaves in doubt run again in wide numbers.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ..engine.arguments import Argument, numbers
from ..engine.broadcasting import checked, common_shape, gathered
from ..engine.evaluation import Method, evaluate, warn_of_nan
from ..engine.functions import Floats, Functions
from .formulas import finite_floats, on_watched_floats, why_undefined
from .inverses import EPSILON, has_gaps
from .matrices import GIVING_MATRICES, GIVING_SCALARS, refuse, require_symmetry
from .watched import WATCHED, watching
from .wide import ACCURACY, SMALLEST_NORMAL, Wide
from .wide_matrices import WideMatrices

_PART = Argument("a part", "a number", -math.inf, math.inf)
WATCHED_MATRICES = Functions(**vars(WATCHED), **GIVING_MATRICES, **GIVING_SCALARS)
_NEGLIGIBLE = SMALLEST_NORMAL / EPSILON  # a result this small may be given as 0
_CALLER = 4  # frames from the warning up to the user's call


class Parts(NamedTuple):
    """`compute(xp, rank, *arguments)` gives checks of sizes, `scalars`, and then whole matrices."""

    compute: Callable
    scalars: slice


class _Results(NamedTuple):
    scalars: Sequence[Floats]
    matrices: Sequence[Floats]

    def undefined(self, shape: tuple[int, ...]) -> Any:
        """The designs for which some result is not a finite number."""
        flags = [np.isnan(x) for x in self.scalars]
        flags += map(has_gaps, self.matrices)
        return reduce(np.logical_or, flags, np.zeros(shape, bool))


def _if_agreed(first: Floats, second: Floats) -> Floats:
    is_same = np.abs(first - second) <= ACCURACY * np.abs(first) + _NEGLIGIBLE
    return np.where(is_same, first, np.nan)[()]


class MatrixFormula:
    """`formula` takes the scalar arguments, and then the scalars of the `parts`.

    `shapes` has each array's trailing sides: a number, the name of a dimension, or None for any.
    """

    def __init__(
        self,
        arguments: Sequence[Argument],
        formula: Callable,
        arrange: Callable,
        parts: Parts,
        shapes: Mapping[str, tuple],
        symmetric: Sequence[str],
        needs: str = "",
    ) -> None:
        self.arguments, self.formula, self.arrange, self.parts = arguments, formula, arrange, parts
        self.shapes, self.symmetric, self.needs = shapes, symmetric, needs
        # The first operand only carries the shape of the designs.
        self.method = Method(
            read=lambda require, _, *values: values,
            formula=partial(on_watched_floats, formula),
            excuse=None,
            watch=watching,
        )

    def __call__(self, /, **given: Any) -> Any:
        arrays, values, leading = self._arrays(given), [], {}
        missing: Any = False
        for argument in self.arguments:
            name, array = argument.name, arrays[argument.name]
            leading[name] = array.shape[: array.ndim - argument.axes]
            value, gaps = checked(argument, array, (slice(0, None),) * len(leading[name]))
            if name in self.symmetric:
                require_symmetry(name, value)
            values.append(value)
            missing = missing | gaps
        shape = common_shape(leading.items())
        results = self._on_floats(values, shape)
        if results is None:
            results = self._in_wide_numbers(values, shape)
        elif (doubtful := results.undefined(shape) & ~np.asarray(missing)).any():
            results = self._mended(results, values, doubtful)
        if (undefined := results.undefined(shape) & ~np.asarray(missing)).any():
            first, reason = int(np.argmax(undefined)), why_undefined(self.needs)
            warn_of_nan(int(undefined.sum()), shape, first, reason, _CALLER)
        blank = np.where(np.broadcast_to(missing, shape), np.nan, 1.0)
        scalars = [x if missing is False else blank * x for x in results.scalars]
        return self.arrange(scalars, [blank[..., None, None] * x for x in results.matrices])

    def _scalars(self, values: Sequence, parts: Sequence) -> list:
        own = [x for argument, x in zip(self.arguments, values, strict=True) if not argument.axes]
        return [*own, *parts[self.parts.scalars]]

    def _on_floats(self, values: list[Floats], shape: tuple[int, ...]) -> _Results | None:
        """None if a part overflows or underflows."""
        try:
            with watching():
                parts = self.parts.compute(WATCHED_MATRICES, len(shape), *values)
        except FloatingPointError:
            return None
        inputs = [np.broadcast_to(1.0, shape), *self._scalars(values, parts)]
        # A trace is summed where NumPy does not watch for overflow.
        if any(np.isinf(x).any() for x in parts[self.parts.scalars]):
            return None
        scalars = evaluate(self.method, [(_PART, np.asarray(x)[()]) for x in inputs])
        return _Results(scalars, parts[self.parts.scalars.stop :])

    def _mended(self, results: _Results, values: list[Floats], doubtful: Any) -> _Results:
        """With the doubtful designs, and no others, worked out again in wide numbers."""
        shape = np.shape(doubtful)
        if not shape:
            return self._in_wide_numbers(values, shape)
        chosen = [
            x
            if np.ndim(x) == argument.axes
            else gathered(argument, x, shape, np.flatnonzero(doubtful))
            for argument, x in zip(self.arguments, values, strict=True)
        ]

        def merged(old: Floats, new: Floats, own: tuple[int, ...]) -> Floats:
            whole = np.array(np.broadcast_to(old, shape + own))
            whole[doubtful] = new
            return whole

        again = self._in_wide_numbers(chosen, (int(doubtful.sum()),))
        return _Results(
            [merged(*pair, ()) for pair in zip(results.scalars, again.scalars, strict=True)],
            [
                merged(x, y, x.shape[-2:])
                for x, y in zip(results.matrices, again.matrices, strict=True)
            ],
        )

    def _in_wide_numbers(self, values: list[Floats], shape: tuple[int, ...]) -> _Results:
        """If an entry underflows, a result stands only where it is the same with another floor."""
        xp = WideMatrices(floor=0.0)
        with np.errstate(all="ignore"):
            results = self._run_wide(xp, values, shape)
            if not xp.has_underflowed:
                return results
            other = self._run_wide(WideMatrices(floor=SMALLEST_NORMAL), values, shape)
            return _Results(
                *(list(map(_if_agreed, *pair)) for pair in zip(results, other, strict=True))
            )

    def _run_wide(self, xp: Functions, values: list[Floats], shape: tuple[int, ...]) -> _Results:
        pairs = zip(self.arguments, values, strict=True)
        wide = [x if argument.axes else Wide.of(x) for argument, x in pairs]
        parts = self.parts.compute(xp, len(shape), *wide)
        found = self.formula(xp, *map(Wide.of, self._scalars(wide, parts)))
        scalars = [finite_floats(x, shape)[()] for x in found]
        return _Results(scalars, parts[self.parts.scalars.stop :])

    def _arrays(self, given: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Each argument with all its axes, and the dimensions as the arrays have them."""
        optional = {side for sides in self.shapes.values() for side in sides}
        arrays = {k: numbers(k, x) for k, x in given.items() if x is not None or k not in optional}
        sizes: dict[Any, tuple[int, str]] = {}
        # Vectors come last, as the others may tell how to read them.
        for name, sides in sorted(self.shapes.items(), key=lambda item: item[1][1:] == (1,)):
            array, shape = arrays[name], arrays[name].shape
            if sides[1:] == (1,) and shape:
                rows = sizes.get(sides[0], sides)[0]
                if len(shape) == 1 or shape[-1] != 1 or (rows == 1 and shape[-2] != 1):
                    arrays[name] = array = array[..., None]
            wanted = ", ".join("any" if side is None else str(side) for side in sides)
            refusal = f"{name} must have the shape (..., {wanted}), got {shape}"
            if array.ndim < len(sides):
                raise ValueError(refusal)
            for side, size in zip(sides, array.shape[-len(sides) :], strict=True):
                if isinstance(side, str):
                    known, source = sizes.setdefault(side, (size, name))
                    if known != size:
                        raise ValueError(f"{refusal}, where {source} has {side} = {known}")
                elif side not in (None, size):
                    raise ValueError(refusal)
        for side, (size, source) in sizes.items():
            value = arrays.setdefault(side, np.asarray(size))
            refuse(
                np.ma.filled(abs(value - 1.0 * size) > 0, False),
                f"{side} must be {size}, as in {source}",
            )
        return arrays
