"""All that a formula needs beyond arithmetic, for floats and for arrays. It gets them as `xp`."""

import math
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

Real: TypeAlias = Any  # a float, or an array of them
Floats: TypeAlias = NDArray[np.float64]
Functions: TypeAlias = SimpleNamespace

_PEAK = 1 / math.sqrt(2 * math.pi)
_ROOT_HALF = math.sqrt(0.5)
_SHARED = (
    "nan inf sqrt exp log log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"
)


def _choose(condition: Any, yes: Real, no: Real) -> Real:
    if isinstance(condition, bool | np.bool_):
        return yes if condition else no
    return np.where(condition, yes, no)


ARRAYS = Functions(
    **{name: getattr(np, name) for name in _SHARED.split()},
    **{name: getattr(np, name) for name in "abs sign floor ceil mod power maximum minimum".split()},  # noqa: SIM905
    **{name: getattr(special, name) for name in ("ndtr", "erf", "erfc", "erfinv", "gamma")},
    lgamma=special.gammaln,
    density=lambda x: _PEAK * np.exp(-0.5 * x * x),
    where=_choose,
    any=np.any,
)
SCALARS = Functions(
    **vars(ARRAYS)
    | {name: getattr(math, name) for name in _SHARED.split()}
    | {
        "abs": abs,
        "mod": lambda x, y: x % y,
        "power": math.pow,
        # Python's own max and min may drop a NaN.
        "maximum": lambda x, y: x if x > y or x != x else y,
        "minimum": lambda x, y: x if x < y or x != x else y,
        "ndtr": lambda x: 0.5 * math.erfc(-_ROOT_HALF * x),
        "density": lambda x: _PEAK * math.exp(-0.5 * x * x),
        "where": lambda condition, yes, no: yes if condition else no,
        "any": bool,
    }
)
