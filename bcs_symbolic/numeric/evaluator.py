"""Compile any expression to a checked NumPy function, as one module of source."""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import sympy as sp
from sympy.core.symbol import Str

from bcs_symbolic.calculus.results import parts_of

from .guards import conditions, guard
from .lowering import Lowering, needed
from .printer import Call
from .signature import Slot, python_name, slots
from .source import Function, Kernel, Parameter, Table, standalone

_DOC = """The compiled expression.

Arguments broadcast, apart from the trailing axes of a matrix or an indexed array. NaN or masked
entries give NaN, and a value that its symbol rules out raises ValueError."""
_GIVES = "Its value, in the shape that the arguments broadcast to and then any matrix's own."


class Evaluator(partial):
    """The function `compiled` of the module `source`."""

    source: str

    def __new__(cls, source: str) -> "Evaluator":
        scope: dict[str, Any] = {"__name__": "compiled"}
        exec(compile(source, "<evaluator>", "exec"), scope)
        self = super().__new__(cls, scope["compiled"])
        self.source, self.__doc__ = source, self.func.__doc__
        return self

    def __reduce__(self) -> Any:
        return Evaluator, (self.source,)

    def __repr__(self) -> str:
        return f"<evaluator of {', '.join(inspect.signature(self.func).parameters) or 'nothing'}>"


def evaluator(expression: Any, arguments: Iterable | None = None) -> Evaluator:
    """A NumPy function of the `arguments`, by keyword, that checks and broadcasts them.

    `expression` is a scalar, a matrix, or a tuple, list or dict of those. `arguments` are symbols
    or their names, by default all that occur. The function's `source` is a module that needs only
    NumPy and SciPy.
    """
    scalars: list[sp.Basic] = []
    matrices: list[sp.Basic] = []
    layout = _layout(expression, scalars, matrices)
    given = [parts_of(x) for x in [*scalars, *matrices]]
    found = slots([x.value for x in given], arguments)
    names = {str(getattr(node, "name", node)) for slot in found for node in slot.nodes}
    needs = [conditions(x.domain, names | {slot.name for slot in found}) for x in given]
    # A condition may hold an argument that its formula does not.
    tests = [test for x in needs for test in x.values()]
    if tests:
        listed = [slot.name if not slot.nodes else slot.nodes[0] for slot in found if slot.listed]
        found = slots([*(x.value for x in given), *tests], listed)
    values = [
        x.value * guard(own.values()) if own else x.value
        for x, own in zip(given, needs, strict=True)
    ]
    scalars, matrices = values[: len(scalars)], values[len(scalars) :]
    if matrices and tests:
        scalars.append(guard(tests))  # only scalars are searched for NaN
    rank = sp.Symbol("_rank")
    lower = Lowering(
        {node: slot.symbol for slot in found for node in slot.nodes},
        {node: slot.origin for slot in found for node in slot.nodes},
        rank,
    )
    results, whole = tuple(map(lower, scalars)), tuple(map(lower, matrices))
    sizes = tuple(
        lower.call("sized", Str(slot.name), slot.symbol, axis - len(slot.shape), lower(side))
        for slot in found
        for axis, side in enumerate(slot.shape)
        if side is not None and not side.is_Atom
    )
    taken = {x: sp.Symbol(f"_part{i}") for i, x in enumerate(needed(lower.steps, results))}
    steps = {
        x: taken.get(x, v) for x, v in lower.steps.items() if x in taken or type(v) is not Call
    }
    inputs = [*(slot.symbol for slot in found if not slot.shape), *taken.values()]
    single = layout == "x[0]"
    items: list = [
        Kernel("_formula", "The arithmetic.", inputs, results[0] if single else results, steps)
    ]
    entries: dict[str, Any] = {"arguments": [repr(slot.check()) for slot in found]}
    entries |= {"formula": "_formula"} | ({} if single else {"arrange": f"lambda x, y: {layout}"})
    if tests:
        entries["needs"] = repr(" and ".join(dict.fromkeys(words for x in needs for words in x)))
    runtime, constructor = "expressions.formulas", "Formula"
    if (
        lower.steps.keys() - steps.keys()
        or taken
        or "stacked" in layout
        or any(x.shape for x in found)
    ):
        runtime, constructor = "expressions.matrices", "MatrixFormula"
        doc = "The scalars that `_formula` takes from matrices and sums, then whole matrices."
        inputs = [rank, *(slot.symbol for slot in found)]
        items.append(Kernel("_parts", doc, inputs, (*sizes, *taken, *whole), lower.steps))
        entries |= {
            "formula": "_formula" if results else "None",
            "parts": "_parts",
            "scalars": f"slice({len(sizes)}, {len(sizes) + len(taken)})",
            "shapes": repr({slot.name: _sides(slot) for slot in found if slot.shape}),
            "symmetric": repr([slot.name for slot in found if slot.symmetric]),
        }
    read = {side for slot in found for side in _sides(slot)}
    parameters = [_parameter(slot, slot.name in read) for slot in found]
    returns = "Result" if single else "Any"
    items.append(Table("_COMPILED", constructor, entries))
    items.append(
        Function("compiled", _DOC, parameters, "_COMPILED", [], returns, gives=_GIVES, example="")
    )
    doc = "An expression compiled by bcs_symbolic.evaluator: see `compiled`, at the end."
    return Evaluator(standalone(doc, runtime, items))


def _layout(value: Any, scalars: list[sp.Basic], matrices: list[sp.Basic]) -> str:
    """Collect the results, and give the code that arranges them: scalars x and matrices y."""
    inner = partial(_layout, scalars=scalars, matrices=matrices)
    if isinstance(value, Mapping):
        keys = [key if type(key) in (str, int) else str(key) for key in value]
        pairs = zip(keys, map(inner, value.values()), strict=True)
        return "{" + ", ".join(f"{key!r}: {code}" for key, code in pairs) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(inner, value))}]"
    if isinstance(value, tuple | sp.Tuple):
        return f"({' '.join(inner(part) + ',' for part in value)})"
    if isinstance(value, sp.MatrixBase):
        first = len(scalars)
        scalars += value.flat()
        return f"_stacked({value.rows}, {value.cols}, *x[{first}:{len(scalars)}])"
    try:
        value = sp.sympify(value, strict=True)
    except sp.SympifyError:
        raise TypeError(f"only SymPy expressions can be compiled, got {value!r}") from None
    if value.is_Matrix:
        matrices.append(value)
        return f"y[{len(matrices) - 1}]"
    scalars.append(value if isinstance(value, sp.Expr) else sp.Piecewise((1, value), (0, True)))
    return f"x[{len(scalars) - 1}]"


def _sides(slot: Slot) -> tuple[str | int | None, ...]:
    """A number, the name of a dimension, or None for a length that is checked later or is free."""
    return tuple(
        None if x is None or not x.is_Atom else python_name(x) if x.is_Symbol else int(x)
        for x in slot.shape
    )


def _parameter(slot: Slot, is_dimension: bool) -> Parameter:
    doc = f"Must be {slot.check().meaning}."
    if is_dimension:
        return Parameter(slot.name, "Read from the arrays if omitted.", "ArrayLike | None", "None")
    if slot.shape:
        sides = ", ".join("any" if x is None else str(x) for x in _sides(slot))
        doc += f" Its shape is (..., {sides}), and its indices count from {slot.origin}."
    return Parameter(slot.name, doc + " It is symmetric." * slot.symmetric)
