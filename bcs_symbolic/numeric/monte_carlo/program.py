"""A list of NumPy calls, in which nothing is computed twice and constants are computed once."""

import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.expressions.inverses import EPSILON
from bcs_symbolic.runtime.expressions.matrices import GIVING_MATRICES
from bcs_symbolic.runtime.expressions.watched import WATCHED, watching
from bcs_symbolic.runtime.expressions.wide import SMALLEST_NORMAL, Wide
from bcs_symbolic.runtime.expressions.wide_functions import WIDE
from bcs_symbolic.runtime.noise import Noise

from . import stacks


@dataclass(eq=False)
class Node:
    """A stack of matrices: a constant `value`, or the result of a call. A scalar is 1 x 1."""

    shape: tuple[int, int]
    value: Any = None
    function: Any = None
    arguments: tuple = ()

    @property
    def random(self) -> bool:
        return self.value is None


_ARITHMETIC: dict[str, Callable] = {
    "add": operator.add,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "reciprocal": lambda x: 1 / x,
    "square": lambda x: x * x,
}
# A run needs few digits, since the runs themselves differ by far more.
_ACCURACY = 2.0**-10
_LEAST_PRODUCT = SMALLEST_NORMAL / EPSILON  # below this, underflow can outweigh rounding


@dataclass(frozen=True)
class ScalarOperation:
    """Arithmetic, or an operation of the runtime's table. It acts entry by entry."""

    name: str

    def __call__(self, *arguments: Floats) -> Floats:
        function = _ARITHMETIC.get(self.name) or getattr(WATCHED, self.name)
        return function(*arguments)

    def in_wide_numbers(self, *arguments: Any) -> Wide:
        function = _ARITHMETIC.get(self.name) or getattr(WIDE, self.name)
        return function(*map(Wide.of, arguments))


@dataclass(frozen=True)
class MatrixOperation:
    """An operation of the runtime's table, on stacks, in which scalars are 1 x 1 too."""

    name: str
    are_matrices: tuple[bool, ...]

    def __call__(self, *arguments: Any) -> Floats:
        pairs = zip(arguments, self.are_matrices, strict=True)
        operands = [x if is_matrix else _as_scalar(x) for x, is_matrix in pairs]
        return np.array(GIVING_MATRICES[self.name](*operands), ndmin=3, copy=None)


def _as_scalar(stack: Any) -> Any:
    if isinstance(stack, str):
        return stack
    return stack[0, 0, 0] if len(stack) == 1 else stack[:, 0, 0]


def _in_wide_numbers(function: Callable, arguments: Iterable) -> Any:
    if isinstance(function, ScalarOperation):
        return function.in_wide_numbers(*arguments)
    operands = list(map(_as_floats, arguments))
    result = function(*operands)
    if function is stacks.signed_log_determinant:  # whose logarithm may be minus infinity
        return result
    # A stack stays in floats, so one that has left their range is lost.
    is_lost = np.isinf(result).any(axis=(1, 2))
    if function in (stacks.product, stacks.inner):
        first, second = (np.log(np.abs(x).max(axis=(1, 2))) for x in operands)
        is_lost |= np.isfinite(first + second) & (first + second < np.log(_LEAST_PRODUCT))
    return np.where(is_lost[:, None, None], np.nan, result)


def _on_floats(function: Callable, arguments: Iterable) -> Floats:
    """NumPy does not watch the sums of products that end in a scalar, so their range is tested."""
    result = function(*arguments)
    if (
        function in (stacks.product, stacks.inner, stacks.trace, stacks.part)
        and result[0].size == 1
    ):
        size = np.abs(result)
        if not (size.min() > _LEAST_PRODUCT and size.max() < np.inf):
            raise FloatingPointError
    return result


def _as_floats(value: Any) -> Any:
    return value.floats(_ACCURACY) if isinstance(value, Wide) else value


def _folded(function: Callable, arguments: list) -> Floats | None:
    """A call on constants. None if floats cannot hold its value, which has to stay a call."""
    with suppress(FloatingPointError), watching():
        if np.isfinite(value := _on_floats(function, arguments)).all():
            return value
    with np.errstate(all="ignore"):
        value = _in_wide_numbers(function, arguments)
        is_single = isinstance(value, Wide) and value.value.size == 1
        if is_single and not (value.is_float | np.isnan(value.log)).all():
            return None
        return _as_floats(value)


_RNG, _RUNS = Node((0, 0)), Node((0, 0))


class Graph:
    """Makes nodes, and gives the same node for the same call."""

    def __init__(self) -> None:
        self._nodes: dict[tuple, Node] = {}

    def constant(self, value: Any) -> Node:
        array = np.array(value, dtype=float, ndmin=3)
        node = Node((array.shape[1], array.shape[2]), array)
        return self._nodes.setdefault((array.shape, array.tobytes()), node)

    def call(self, shape: tuple[int, int], function: Callable, *arguments: Any) -> Node:
        if (key := (function, arguments)) not in self._nodes:
            value = None
            if not any(isinstance(x, Node) and x.random for x in arguments):
                value = _folded(
                    function, [x.value if isinstance(x, Node) else x for x in arguments]
                )
            is_call = value is None
            self._nodes[key] = (
                Node(shape, None, function, arguments) if is_call else self.constant(value)
            )
        return self._nodes[key]

    def scalar(self, name: str, *arguments: Node) -> Node:
        """A scalar operation, entry by entry."""
        rows, columns = np.broadcast_shapes(*(x.shape for x in arguments))
        return self.call((rows, columns), ScalarOperation(name), *arguments)

    def draw(self, shape: tuple[int, int], function: Callable, *parameters: Any) -> Node:
        """Independent of every other draw."""
        return Node(shape, None, function, (_RNG, _RUNS, *shape, *parameters))


def ancestors(result: Node) -> list[Node]:
    """The node and all that it needs, each after its own arguments."""
    done, pending = dict.fromkeys([_RNG, _RUNS]), [result]
    while pending:  # not recursive, because a long sum is a deep graph
        if needed := [x for x in pending[-1].arguments if isinstance(x, Node) and x not in done]:
            pending.extend(reversed(needed))
        else:
            done[pending.pop()] = None
    return list(done)[2:]


class _Step(NamedTuple):
    """A call. Its result and inputs are places among the slots; `spent` ones are then freed."""

    place: int
    function: Callable
    inputs: list[int]
    spent: set[int]


class Program:
    """The calls that one node needs. `width` is the most floats that a run holds at once."""

    def __init__(self, result: Node) -> None:
        places = {_RNG: 0, _RUNS: 1}
        self._slots: list[Any] = [None, None]
        calls = []
        for node in ancestors(result):
            inputs = [places[x] if isinstance(x, Node) else self._hold(x) for x in node.arguments]
            places[node] = self._hold(node.value)
            if node.random:
                calls.append((node, inputs))
        self._result, self._needs_wide_numbers = places[result], False
        last_use = {place: node for node, inputs in calls for place in inputs}
        sizes = {places[node]: prod(node.shape) for node, _ in calls}
        self._steps, self.width, held = [], 1, 0
        for node, inputs in calls:
            spent = {place for place in inputs if place in sizes and last_use[place] is node}
            self._steps.append(_Step(places[node], node.function, inputs, spent))
            held += prod(node.shape)
            self.width = max(self.width, held)
            held -= sum(sizes[place] for place in spent)

    def _hold(self, value: Any) -> int:
        self._slots.append(value)
        return len(self._slots) - 1

    def __call__(self, noise: Noise) -> Floats:
        """The values of a chunk, (entries, runs).

        If floats may have lost one, the same draws are worked through again in wide numbers.
        """
        start = noise.rng.bit_generator.state
        values = None
        if not self._needs_wide_numbers:
            with suppress(FloatingPointError), watching():
                values = self._run(noise, _on_floats)
        if values is None or not np.isfinite(values.sum()):
            noise.rng.bit_generator.state, self._needs_wide_numbers = start, True
            with np.errstate(all="ignore"):
                values = _as_floats(self._run(noise, _in_wide_numbers))
        return np.broadcast_to(values, (noise.runs, *values.shape[1:])).reshape(noise.runs, -1).T

    def _run(self, noise: Noise, call: Callable[[Callable, Iterable], Any]) -> Any:
        slots: list[Any] = [noise.rng, noise.runs, *self._slots[2:]]
        for place, function, inputs, spent in self._steps:
            slots[place] = call(function, [slots[i] for i in inputs])
            for i in spent:
                slots[i] = None
        return slots[self._result]
