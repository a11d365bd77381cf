"""The arguments of a compiled function: their names, shapes and checks."""

import keyword
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import ulp

import sympy as sp
from sympy.core.function import AppliedUndef

from bcs_symbolic.calculus.inputs import distinct_nodes
from bcs_symbolic.calculus.laws import RandomMatrix
from bcs_symbolic.notation import Symmetric, multiclass
from bcs_symbolic.notation.two_level import E
from bcs_symbolic.runtime.engine.arguments import Argument

_NAMED = sp.Symbol | sp.MatrixSymbol | sp.IndexedBase
_BINDING = sp.Sum | sp.Product | sp.Lambda
_UNKNOWN = E | AppliedUndef
# The names that the body of the public function, or of a kernel, has other uses for.
_RESERVED = re.compile(r"xp|_\w*")


@dataclass
class Slot:
    """One argument, and every node of the expression that it stands for."""

    name: str
    nodes: list[sp.Basic] = field(default_factory=list)
    shape: tuple[sp.Expr | None, ...] = ()  # None is any length
    origin: int = 0
    listed: bool = True

    @property
    def symbol(self) -> sp.Symbol:
        return sp.Symbol(self.name)

    @property
    def symmetric(self) -> bool:
        return any(isinstance(node, Symmetric) for node in self.nodes)

    def check(self) -> Argument:
        """What any symbol of this name assumes."""

        def holds(fact: str) -> bool:
            scalars = (getattr(x, "label", x) for x in self.nodes if not x.is_Matrix)
            return any(getattr(x, f"is_{fact}") for x in scalars)

        whole = holds("integer")
        most, least = (2**53, 1) if whole else (sys.float_info.max, ulp(0))
        low, high, words = -most, most, "a whole number" if whole else "finite"
        if holds("nonnegative"):
            low, sign = (least, "positive") if holds("positive") else (0, "not negative")
            words += f" and {sign}"
        if holds("nonpositive"):
            high, sign = (-least, "negative") if holds("negative") else (0, "not positive")
            words += f" and {sign}"
        return Argument(self.name, words, low, high, whole, len(self.shape))


def python_name(node: sp.Basic | str) -> str:
    """`lambda` becomes `lambda_`, `x_{1}` becomes `x_1`, and `E(U1*V1)` becomes `E_U1_V1`."""
    text = unicodedata.normalize("NFKC", _spelling(node))
    name = text if text.isidentifier() else re.sub(r"[\W_]+", "_", text).strip("_")
    if not name.isidentifier() or name.startswith("_"):
        raise ValueError(f"{text} cannot name an argument: it must start with a letter")
    return f"{name}_" if keyword.iskeyword(name) or _RESERVED.fullmatch(name) else name


def _spelling(node: sp.Basic | str) -> str:
    return node.name if isinstance(node, _NAMED) else str(node)


def slots(results: Sequence[sp.Basic], arguments: Iterable | None) -> list[Slot]:
    """The arguments as listed, then the dimensions that are only read from the arrays."""
    given = None if arguments is None else _listed(arguments)
    opaque = {x for x in given or () if not isinstance(x, str | _NAMED)}

    def is_leaf(node: sp.Basic) -> bool:
        return isinstance(node, _NAMED | _UNKNOWN) or node in opaque

    nodes = list(distinct_nodes(results, is_leaf))
    leaves = list(dict.fromkeys(filter(is_leaf, _free(results, nodes))))
    arrays = [
        x for x in [*leaves, *(given or ())] if isinstance(x, sp.MatrixSymbol | sp.IndexedBase)
    ]
    sides = [sp.sympify(side) for x in arrays for side in x.shape or ()]
    leaves += [x for x in distinct_nodes(sides, is_leaf) if is_leaf(x) and x not in leaves]
    if given is None:
        given = sorted({_spelling(x) for x in leaves if not isinstance(x, RandomMatrix)})

    found: dict[str, Slot] = {}
    for item in given:
        if (name := python_name(item)) in found:
            raise ValueError(f"two arguments would both be named {name}")
        found[name] = Slot(name, [] if isinstance(item, str) else [item])
    for leaf in leaves:
        name = python_name(leaf)
        slot = found.setdefault(name, Slot(name, listed=False))
        if any(_differ(leaf, other) for other in slot.nodes if other in leaves):
            raise ValueError(f"two different things in the expression would both be named {name}")
        slot.nodes.insert(0, leaf)
    for slot in found.values():
        measure(slot, nodes)

    read = {python_name(x) for slot in found.values() for x in slot.shape if x and x.is_Symbol}
    missing = [x for x in found.values() if not x.listed and x.name not in read]
    for node in (x.nodes[0] for x in missing if isinstance(x.nodes[0], RandomMatrix)):
        raise ValueError(f"{node} is random: take an expectation, or list it as an argument")
    if missing:
        names = ", ".join(sorted(_spelling(x.nodes[0]) for x in missing))
        raise ValueError(f"the expression depends on {names}, which the arguments do not list")
    return list(found.values())


def _listed(arguments: Iterable) -> list:
    if isinstance(arguments, set | frozenset):
        arguments = sorted(arguments, key=str)
    single = isinstance(arguments, str | sp.Expr) or not isinstance(arguments, Iterable)
    items = [arguments] if single else list(arguments)
    for item in items:
        if not isinstance(item, str | sp.Expr) or getattr(item, "is_number", False):
            raise TypeError(f"an argument must be a symbol or its name, got {item!r}")
    return items


def _differ(a: sp.Basic, b: sp.Basic) -> bool:
    """Symbols that differ only in their assumptions are one argument."""
    kinds = [(_spelling(x), x.is_Matrix, isinstance(x, sp.IndexedBase)) for x in (a, b)]
    return a != b and (kinds[0] != kinds[1] or a.is_Dummy or b.is_Dummy)


def _free(roots: Iterable[sp.Basic], nodes: list[sp.Basic]) -> list[sp.Basic]:
    """The nodes, less the indices that occur only inside their own sums."""
    indices = {x for node in nodes if isinstance(node, _BINDING) for x in node.variables}
    loose: dict[int, set] = {}
    for node in nodes:
        inner = ({node} & indices).union(*(loose.get(id(arg), ()) for arg in node.args))
        loose[id(node)] = inner.difference(node.variables if isinstance(node, _BINDING) else ())
    bound = indices.difference(*(loose[id(root)] for root in roots))
    return [node for node in nodes if node not in bound]


def measure(slot: Slot, nodes: list[sp.Basic]) -> None:
    """Set an array's shape and first index, from its uses among the nodes."""
    node = slot.nodes[0] if slot.nodes else None
    if isinstance(node, sp.MatrixSymbol):
        slot.shape = tuple(map(sp.sympify, node.shape))
    elif isinstance(node, sp.IndexedBase):
        entries = [x for x in nodes if isinstance(x, sp.Indexed) and x.base in slot.nodes]
        ranks = {x.rank for x in entries} or {len(node.shape or [None])}
        if len(ranks) > 1:
            raise ValueError(f"{node} is used with different numbers of indices")
        from_zero = {
            0,
            *(x[0] for s in nodes if isinstance(s, sp.Sum) for x in s.limits if x[1] == 0),
        }
        zero = any(index in from_zero for x in entries for index in x.indices)
        slot.origin = int(multiclass.is_over_classes(node) and not zero)
        side = multiclass.l if slot.origin and multiclass.l in nodes else None
        slot.shape = tuple(node.shape or [side] * ranks.pop())
