"""Compile any expression to a checked NumPy function."""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import sympy as sp

from bcs_symbolic.calculus.results import parts_of

from .guards import guards
from .lowering import Lowering, MatrixCall, is_matrix, needed
from .signature import Slot, python_name, slots
from .source import Function, Kernel, Parameter, Table, importing_runtime, standalone

_DOC = """The compiled expression.

Arguments broadcast, apart from the trailing axes of a matrix or an indexed array. NaN or masked
entries give NaN, and a value that its symbol rules out raises ValueError."""
_GIVES = "Its value, in the shape that the arguments broadcast to and then any matrix's own."
_RANK = sp.Symbol("_rank")


class Evaluator(partial):
    """The function `compiled` that some `code` defines, on top of a module of the runtime."""

    runtime: str
    code: str

    def __new__(cls, runtime: str, code: str) -> "Evaluator":
        scope: dict[str, Any] = {"__name__": "compiled"}
        exec(compile(importing_runtime(runtime, code), "<evaluator>", "exec"), scope)
        self = super().__new__(cls, scope["compiled"])
        self.runtime, self.code, self.__doc__ = runtime, code, self.func.__doc__
        return self

    @property
    def source(self) -> str:
        """A module that needs only NumPy and SciPy, since it holds the runtime too."""
        doc = "An expression compiled by bcs_symbolic.evaluator: see `compiled`, at the end."
        return standalone(doc, self.runtime, self.code)

    def __reduce__(self) -> Any:
        return Evaluator, (self.runtime, self.code)

    def __repr__(self) -> str:
        return f"<evaluator of {', '.join(inspect.signature(self.func).parameters) or 'nothing'}>"


def evaluator(expression: Any, arguments: Iterable | None = None) -> Evaluator:
    """A NumPy function of the `arguments`, by keyword, that checks and broadcasts them.

    `expression` is a scalar, a matrix, or a tuple, list or dict of those. `arguments` are symbols
    or their names, by default all that occur. The function's `source` is a module that needs only
    NumPy and SciPy.
    """
    outputs = _Outputs(expression)
    found = outputs.guard(arguments)
    inputs = {node: slot for slot in found for node in slot.nodes}
    lower = Lowering(
        {node: slot.symbol for node, slot in inputs.items()},
        {node: slot.origin for node, slot in inputs.items()},
        _RANK,
    )
    scalars, matrices = tuple(map(lower, outputs.scalars)), tuple(map(lower, outputs.matrices))
    sizes = _size_checks(found, lower)
    taken = {x: sp.Symbol(f"_part{i}") for i, x in enumerate(needed(lower.steps, scalars))}
    arithmetic = {x: v for x, v in lower.steps.items() if not isinstance(v, MatrixCall)}
    scalar_inputs = [*(slot.symbol for slot in found if not slot.shape), *taken.values()]
    steps = {x: (taken | arithmetic)[x] for x in lower.steps if x in taken or x in arithmetic}
    items: list = [Kernel("_formula", "The arithmetic.", scalar_inputs, scalars, steps)]
    entries: dict[str, Any] = {
        "arguments": [repr(slot.check()) for slot in found],
        "formula": "_formula",
        "arrange": f"lambda x, y: {outputs.layout}",
        "needs": repr(" and ".join(outputs.needs)),
    }
    runtime, driver = "formulas", "Formula"
    if len(arithmetic) < len(lower.steps) or any(slot.shape for slot in found):
        runtime, driver = "matrix_formulas", "MatrixFormula"
        doc = "The scalars that `_formula` takes from matrices and sums, then whole matrices."
        every_input = [_RANK, *(slot.symbol for slot in found)]
        items.append(Kernel("_parts", doc, every_input, (*sizes, *taken, *matrices), lower.steps))
        entries |= {
            "parts": f"Parts(_parts, slice({len(sizes)}, {len(sizes) + len(taken)}))",
            "shapes": repr({slot.name: _sides(slot) for slot in found if slot.shape}),
            "symmetric": repr([slot.name for slot in found if slot.symmetric]),
        }
    items += [Table("_COMPILED", driver, entries), _public(found, outputs.layout)]
    return Evaluator(runtime, "\n\n\n".join(item.render() for item in items))


class _Outputs:
    """The results to compute. `layout` is code that arranges the scalars x and the matrices y."""

    def __init__(self, expression: Any) -> None:
        self.scalars: list[sp.Basic] = []
        self.matrices: list[sp.Basic] = []
        self.needs: dict[str, sp.Expr] = {}
        self.layout = self._collect(expression)

    def _collect(self, value: Any) -> str:
        if isinstance(value, Mapping):
            keys = [key if type(key) in (str, int) else str(key) for key in value]
            pairs = zip(keys, map(self._collect, value.values()), strict=True)
            return "{" + ", ".join(f"{key!r}: {code}" for key, code in pairs) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(self._collect, value))}]"
        if isinstance(value, tuple | sp.Tuple):
            return f"({' '.join(self._collect(part) + ',' for part in value)})"
        if isinstance(value, sp.MatrixBase):
            entries = ", ".join(map(self._collect, value.flat()))
            return f"stacked({value.rows}, {value.cols}, {entries})"
        try:
            value = sp.sympify(value, strict=True)
        except sp.SympifyError:
            raise TypeError(f"only SymPy expressions can be compiled, got {value!r}") from None
        letter, results = ("y", self.matrices) if is_matrix(value) else ("x", self.scalars)
        results.append(value)
        return f"{letter}[{len(results) - 1}]"

    def guard(self, arguments: Iterable | None) -> list[Slot]:
        """Make each result NaN outside its domain, and give the arguments of them all."""
        given = [parts_of(x) for x in [*self.scalars, *self.matrices]]
        found = slots([x.value for x in given], arguments)
        names = {slot.name for slot in found}
        names |= {getattr(node, "name", "") for slot in found for node in slot.nodes}
        guarded = []
        for value, _, domain in given:
            self.needs |= (own := guards(domain, names))
            if own and not isinstance(value, sp.Expr):
                value = sp.Piecewise((1, value), (0, True))
            guarded.append(sp.Mul(*own.values()) * value if own else value)
        count = len(self.scalars)
        self.scalars, self.matrices = guarded[:count], guarded[count:]
        if not self.needs:
            return found
        # A condition may hold an argument that its formula does not.
        listed = [slot.nodes[0] if slot.nodes else slot.name for slot in found if slot.listed]
        return slots(guarded, listed)


def _size_checks(found: list[Slot], lower: Lowering) -> list[sp.Basic]:
    """For the sides that are formulas, such as p + 1."""
    return [
        lower.call("sized", slot.name, slot.symbol, axis - len(slot.shape), lower(side))
        for slot in found
        for axis, side in enumerate(slot.shape)
        if side is not None and not side.is_Atom
    ]


def _sides(slot: Slot) -> tuple[str | int | None, ...]:
    """A number, the name of a dimension, or None for a length that is checked later or is free."""

    def side(size: sp.Expr | None) -> str | int | None:
        if size is None or not size.is_Atom:
            return None
        return python_name(size) if size.is_Symbol else int(size)

    return tuple(map(side, slot.shape))


def _public(found: list[Slot], layout: str) -> Function:
    dimensions = {side for slot in found for side in _sides(slot)}
    parameters = [_parameter(slot, slot.name in dimensions) for slot in found]
    returns = "Result" if layout == "x[0]" else "Any"
    return Function(
        "compiled", _DOC, parameters, "_COMPILED", [], returns, gives=_GIVES, example=""
    )


def _parameter(slot: Slot, is_dimension: bool) -> Parameter:
    if is_dimension:
        return Parameter(slot.name, "Read from the arrays if omitted.", "ArrayLike | None", "None")
    doc = f"Must be {slot.check().meaning}."
    if slot.shape:
        sides = ", ".join("any" if x is None else str(x) for x in _sides(slot))
        doc += f" Its shape is (..., {sides}), and its indices count from {slot.origin}."
    return Parameter(slot.name, f"{doc} It is symmetric." if slot.symmetric else doc)
