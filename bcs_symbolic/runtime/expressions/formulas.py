"""The driver of a function that is one elementwise formula.

It runs on watched floats. The designs that this leaves in doubt run again in wide numbers.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..engine.arguments import Argument
from ..engine.evaluation import Method, evaluate
from ..engine.functions import SCALARS, Floats, Functions, Real
from .watched import WATCHED, watching
from .wide import Wide
from .wide_functions import WIDE

_WIDE_BLOCK = 16_000  # designs at once, which keeps them in the cache


def why_undefined(needs: str) -> str:
    """The reason for a NaN, given what the moment needs in order to exist."""
    reason = "the formula has no real value there, or none that floating point can give"
    return (
        f"the moment does not exist, since it needs {needs}; or else {reason}" if needs else reason
    )


def on_watched_floats(formula: Callable, xp: Functions, *values: Real) -> tuple[Real, ...]:
    """Its results, with NaN for any that is infinite."""
    if xp is SCALARS:
        # Python's own floats do not report an overflow, and NumPy's do.
        with watching():
            return on_watched_floats(formula, WATCHED, *map(np.float64, values))
    return tuple([x + (x - x) for x in formula(WATCHED, *values)])


def finite_floats(number: Any, shape: tuple[int, ...]) -> Floats:
    values = np.broadcast_to(Wide.of(number).floats(), shape)
    return np.where(np.isinf(values), np.nan, values)


def _in_wide_numbers(formula: Callable, *values: Floats) -> tuple[Floats, ...]:
    shape = np.shape(values[0]) if values else (1,)
    return tuple(finite_floats(x, shape) for x in formula(WIDE, *map(Wide.of, values)))


class Formula:
    """`formula` gives a tuple of scalars x, which `arrange(x, y)` puts in the user's order."""

    def __init__(
        self, arguments: Sequence[Argument], formula: Callable, arrange: Callable, needs: str = ""
    ) -> None:
        self.arguments, self.arrange = arguments, arrange
        self.method = Method(
            read=lambda require, *values: values,
            formula=partial(on_watched_floats, formula),
            solvers=[(partial(_in_wide_numbers, formula), _WIDE_BLOCK)],
            excuse=lambda *values: why_undefined(needs),
            watch=watching,
        )

    def __call__(self, /, **values: Any) -> Any:
        results = evaluate(self.method, [*zip(self.arguments, values.values(), strict=True)])
        return self.arrange(results, ())


def stacked(rows: Real, columns: Real, *entries: Real) -> Floats:
    """The matrix with these entries, row by row."""
    flat = np.stack(np.broadcast_arrays(*entries), axis=-1)
    return flat.reshape(*flat.shape[:-1], int(rows), int(columns))
