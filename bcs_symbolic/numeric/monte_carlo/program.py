"""A list of NumPy calls, in which nothing is computed twice and constants are computed once."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from bcs_symbolic.runtime.engine.functions import Floats
from bcs_symbolic.runtime.noise import Noise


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
            if any(isinstance(x, Node) and x.random for x in arguments):
                self._nodes[key] = Node(shape, None, function, arguments)
            else:
                values = (x.value if isinstance(x, Node) else x for x in arguments)
                self._nodes[key] = self.constant(function(*values))
        return self._nodes[key]

    def entrywise(self, function: Callable, *arguments: Any) -> Node:
        rows, columns = np.broadcast_shapes(*(x.shape for x in arguments if isinstance(x, Node)))
        return self.call((rows, columns), function, *arguments)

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
        self._result = places[result]
        last_use = {place: node for node, inputs in calls for place in inputs}
        sizes = {places[node]: prod(node.shape) for node, _ in calls}
        self._steps, self.width, held = [], 1, 0
        for node, inputs in calls:
            spent = {place for place in inputs if place in sizes and last_use[place] is node}
            self._steps.append((places[node], node.function, inputs, spent))
            held += prod(node.shape)
            self.width = max(self.width, held)
            held -= sum(sizes[place] for place in spent)

    def _hold(self, value: Any) -> int:
        self._slots.append(value)
        return len(self._slots) - 1

    def __call__(self, noise: Noise) -> Floats:
        """The values of a chunk, (entries, runs)."""
        # Once it has freed a block this large, glibc keeps a chunk's memory for the next chunk.
        np.empty(2**21)
        slots: list[Any] = [noise.rng, noise.runs, *self._slots[2:]]
        # A branch that is not taken may be undefined; the result itself is checked.
        with np.errstate(all="ignore"):
            for place, function, inputs, spent in self._steps:
                slots[place] = function(*(slots[i] for i in inputs))
                for i in spent:
                    slots[i] = None
        return slots[self._result].reshape(noise.runs, -1).T
