"""Checks on the expressions that users hand to the calculus."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import sympy as sp


class Qualified:
    """A formula together with the limits of its validity. `results` defines the two kinds."""

    __slots__ = ()
    args: tuple

    @property
    def value(self) -> Any:
        """The formula alone, as an ordinary SymPy expression."""
        return self.args[0]


def distinct_nodes(
    roots: Iterable[sp.Basic], whole: Callable[[sp.Basic], bool]
) -> Iterator[sp.Basic]:
    """Each distinct node once, after its arguments. Those that are `whole` are not opened.

    Nodes are told apart by identity, since comparing two equal ones walks their whole trees.
    """
    seen: set[int] = set()
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, opened = stack.pop()
        if opened:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            stack.append((node, True))
            stack += [] if whole(node) else [(arg, False) for arg in reversed(node.args)]


def as_sympy(value: Any) -> sp.Basic:
    try:
        return sp.sympify(value, strict=True)
    except sp.SympifyError:
        raise ValueError(f"expected a SymPy expression or a number, got {value!r}") from None


def is_result(node: sp.Basic) -> bool:
    return isinstance(node, Qualified)


def results_in(expression: sp.Basic) -> list[Any]:
    return list(filter(is_result, distinct_nodes([expression], is_result)))


def as_expression(value: Any) -> sp.Basic:
    """An ordinary expression. An earlier result in it stands for its formula."""
    expression = as_sympy(value)
    return expression.xreplace({x: x.value for x in results_in(expression)})


def symbols_in(*expressions: sp.Basic) -> set[sp.Basic]:
    """The free symbols, and those in the shapes and laws of matrices, which SymPy leaves out."""
    found = set().union(*(x.free_symbols for x in expressions))
    inner = [part for x in found if isinstance(x, sp.MatrixSymbol) for part in x.args[1:]]
    return found | symbols_in(*inner) if inner else found


def refuse_namesakes(*expressions: sp.Basic) -> None:
    """SymPy treats n and a positive n as unrelated, which would change an answer unnoticed."""
    symbols = {x for x in symbols_in(*expressions) if type(x) is sp.Symbol}
    if repeated := [name for name, count in Counter(map(str, symbols)).items() if count > 1]:
        raise ValueError(f"two symbols are named {min(repeated)} but differ in their assumptions")
