"""Results that carry their own limits: where they exist and, for a series, what was left out.

A `Result` is a node of its own round an ordinary formula. It prints and evaluates as that formula,
and its limits follow it through substitution, arithmetic and pickling. A formula that needs no
limits is returned bare.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy as sp
from mpmath.libmp import prec_to_dps
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.printing.precedence import PRECEDENCE, precedence

from .domain import Domain
from .inputs import Qualified, distinct_nodes, is_result
from .laws import RandomMatrix

if TYPE_CHECKING:
    from .series.reading import Terms


class Parts(NamedTuple):
    """The true quantity is `value + error`, in the `domain`. An exact one has the error 0.

    An error is written in `Remainder`s, which are unknown but for their size.
    """

    value: Any
    error: Any = sp.S.Zero
    domain: Domain = Domain(complete=True)

    @property
    def is_exact(self) -> bool:
        return _is_zero(self.error)

    @property
    def truth(self) -> Any:
        return self.value if self.is_exact else self.value + self.error


def _is_zero(error: sp.Basic) -> bool:
    return error is sp.S.Zero or isinstance(error, sp.ZeroMatrix)


def parts_of(expression: sp.Basic) -> Parts:
    """Of a result, or of any expression that holds some. A bare formula tells nothing more."""
    if isinstance(expression, _Result):
        return Parts(expression.value, expression.error, expression.domain)
    nodes = list(distinct_nodes([expression], is_result))
    inner = {x: parts_of(x) for x in nodes if is_result(x)}
    value = expression.xreplace({x: parts.value for x, parts in inner.items()})
    # A pole outside the results may mark a condition that was never stated.
    has_poles = any(x.is_Pow and x.base.is_Add and x.exp.is_negative for x in nodes)
    domain = Domain(complete=not has_poles)
    for parts in inner.values():
        domain &= parts.domain
    if all(parts.is_exact for parts in inner.values()):
        return Parts(value, domain=domain)
    truth = expression.xreplace({x: parts.truth for x, parts in inner.items()})
    return Parts(value, truth - value if isinstance(value, sp.Expr) else truth, domain)


def qualified(parts: Parts) -> Any:
    """The formula with its limits. It is bare if there are none, and NaN outside its domain."""
    value, error, domain = parts
    if domain.is_empty or value is sp.nan:
        return _undefined(value)
    if isinstance(value, sp.MatrixBase) and parts.is_exact:
        return value.applyfunc(lambda entry: qualified(Parts(entry, domain=domain)))
    domain = domain.bearing_on(value)
    if parts.is_exact and (not domain.restricts or isinstance(value, sp.ZeroMatrix)):
        return value
    kind = MatrixResult if value.is_Matrix else Result
    return kind(value, sp.S.Zero if parts.is_exact else error, domain)


def _undefined(value: sp.Basic) -> sp.Basic:
    if not value.is_Matrix:
        return sp.nan
    if all(sp.S(size).is_Integer for size in value.shape):
        return sp.ImmutableMatrix(*value.shape, lambda i, j: sp.nan)
    return sp.MatMul(sp.nan, sp.OneMatrix(*value.shape))


def _added(left: Parts, right: Parts) -> Any:
    errors = [x.error for x in (left, right) if not x.is_exact]
    return sum(errors[1:], errors[0])


def _subtracted(left: Parts, right: Parts) -> Any:
    return _added(left, right._replace(error=-right.error))


def _multiplied(left: Parts, right: Parts) -> Any:
    if right.is_exact:
        return left.error * right.value
    if left.is_exact:
        return left.value * right.error
    return left.value * right.error + left.error * right.truth


def _divided(left: Parts, right: Parts) -> Any:
    if right.is_exact:
        return left.error / right.value
    return left.truth / right.truth - left.value / right.value


def _raised(left: Parts, right: Parts) -> Any:
    return left.truth**right.truth - left.value**right.value


def _arithmetic(operation: Callable, error_of: Callable) -> tuple[Callable, Callable]:
    """An operator and its reflection. Beside a random quantity a result is just its formula."""

    def combined(first: Any, second: Any) -> Any:
        try:
            operands = [sp.sympify(x, strict=True) for x in (first, second)]
        except sp.SympifyError:
            return NotImplemented
        if not all(isinstance(x, sp.Expr) for x in operands):
            return NotImplemented
        left, right = map(parts_of, operands)
        value = operation(left.value, right.value)
        if any(not isinstance(x, _Result) and x.has(RandomMatrix) for x in operands):
            return value
        error = sp.S.Zero if left.is_exact and right.is_exact else error_of(left, right)
        result = qualified(Parts(value, error, left.domain & right.domain))
        return _noting_cancellation(result) if error_of in (_added, _subtracted) else result

    return combined, lambda self, other: combined(other, self)


def _of_the_formula(name: str) -> Callable:
    """A method that takes a formula apart or inspects it. Its answer has no limits."""

    def method(self: "_Result", *args: Any, **options: Any) -> Any:
        bare = [x.value if isinstance(x, _Result) else x for x in args]
        return getattr(self.value, name)(*bare, **options)

    return method


def _printed(self: "_Result", printer: Any) -> Any:
    return printer._print(self.value)


class _Result(Qualified):
    """What scalar and matrix results share. To SymPy, a result is a function of its formula."""

    __slots__ = ()
    error: sp.Expr
    domain: Domain
    _op_priority = 20.0  # above that of SymPy's matrices, so that `A * result` keeps the limits

    __add__, __radd__ = _arithmetic(operator.add, _added)
    __sub__, __rsub__ = _arithmetic(operator.sub, _subtracted)
    __mul__, __rmul__ = _arithmetic(operator.mul, _multiplied)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv, _divided)
    __pow__, __rpow__ = _arithmetic(operator.pow, _raised)

    _sympystr = _pretty = _mathml = _ccode = _cxxcode = _fcode = _rcode = _octave = _printed
    _sympyrepr = _mcode = _maple = _rust_code = _javascript = _cupycode = _printed
    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _jaxcode = _julia = _printed

    def __new__(cls, value: sp.Expr, error: sp.Expr, domain: Domain) -> Any:
        self = sp.Basic.__new__(cls, value)
        self.error, self.domain = error, domain
        return self

    def __getnewargs__(self) -> tuple:
        return self.value, self.error, self.domain

    def _hashable_content(self) -> tuple:
        return self.value, self.error, self.domain.parts, self.domain.complete

    @property
    def func(self) -> Callable[[sp.Expr], Any]:
        return self._rewritten

    def __neg__(self) -> Any:
        return -1 * self

    def __eq__(self, other: object) -> bool:
        """A result that is just a number equals it, unless it is a series that starts later."""
        if isinstance(other, _Result):
            return parts_of(self) == parts_of(other)
        is_number = self.value.is_Number and (self.value != 0 or _is_zero(self.error))
        return bool(is_number and self.value == other)

    __hash__ = sp.Basic.__hash__

    def __getattr__(self, name: str) -> Any:
        """What only the formula's own class has, such as a rational's `p` and `q`."""
        if name.startswith("_") or hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        is_spelled = isinstance(self.value, sp.MatrixBase)
        return getattr(self.as_explicit() if is_spelled else self.value, name)

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return self.value.free_symbols

    @property
    def order(self) -> sp.Rational:
        """The series is right through this power of 1/n. An exact moment's order is infinite."""
        from .series.reading import order_of

        return order_of(parts_of(self))

    @property
    def growing(self) -> tuple[sp.Symbol, ...]:
        """The symbols that grow in proportion. An exact moment has none."""
        from .series.reading import regime_of

        parts = parts_of(self)
        return () if parts.is_exact else regime_of(parts).growing

    @property
    def terms(self) -> "Terms":
        """Each term of the series by its order, with its coefficient cancelled and collected."""
        from .series.reading import terms_of

        return terms_of(parts_of(self))

    def named(self, definitions: Mapping[sp.Symbol, sp.Expr] = {}, /, **names: sp.Expr) -> Any:
        """The result with names for its recurring parts, as in `series.named(c=p / n)`."""
        from .series.reading import with_names

        return qualified(with_names(parts_of(self), definitions, names))

    def _latex(self, printer: Any) -> str:
        from .series.reading import typeset

        return typeset(parts_of(self), printer)

    @property
    def precedence(self) -> int:
        """Where it is part of a product, a series needs brackets for its remainder."""
        return precedence(self.value) if parts_of(self).is_exact else PRECEDENCE["Add"]

    def _rewritten(self, value: Any) -> Any:
        """The same quantity in another form."""
        return _noting_cancellation(qualified(parts_of(self)._replace(value=value)))

    def _mapped(self, linear: Callable) -> Any:
        """A linear function of the result, such as an entry or a derivative."""
        value, error, domain = parts = parts_of(self)
        return qualified(Parts(linear(value), error if parts.is_exact else linear(error), domain))

    def _substituted(self, substitute: Callable) -> Any:
        value, error, domain = parts_of(self)
        try:
            domain = domain.rewritten(lambda x: parts_of(substitute(x)).value)
        except ZeroDivisionError:
            return _undefined(value)
        # What is put in may be a result too.
        new = parts_of(substitute(value))
        error = parts_of(substitute(error)).value
        if not new.is_exact:
            error = new.error if _is_zero(error) else new.error + error
        domain &= replace(new.domain, complete=True)
        return qualified(Parts(worked_out(new.value), error, domain))

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> Any:
        return self._substituted(lambda x: x.subs(old, new))

    def _xreplace(self, rule: Mapping) -> tuple[Any, bool]:
        if self in rule:
            return rule[self], True
        if isinstance(rule, Mapping):
            result = self._substituted(lambda x: sp.sympify(x.xreplace(rule)))
        else:  # SymPy's own rewriting, as of fractions into floats
            result = self._rewritten(self.value.xreplace(rule))
        return result, not (isinstance(result, _Result) and result == self)

    def replace(self, query: Any, value: Any, *args: Any, **options: Any) -> Any:
        if isinstance(query, sp.Expr) and not query.has(sp.Wild) and not (args or options):
            return self.xreplace({query: value})
        return sp.Basic.replace(self, query, value, *args, **options)

    def diff(self, *symbols: Any, **options: Any) -> Any:
        """SymPy would give 0 for a symbol that only the remainder depends on."""
        symbols = symbols or tuple(self.free_symbols)
        return self._mapped(lambda x: x.diff(*symbols, **options))

    def _eval_simplify(self, **options: Any) -> Any:
        return self._rewritten(sp.simplify(self.value, **options))

    def _eval_derivative(self, symbol: sp.Symbol) -> Any:
        return self._mapped(lambda x: x.diff(symbol))

    def _eval_evalf(self, prec: int) -> Any:
        value = self.value.evalf(prec_to_dps(prec))
        return self._rewritten(value) if value.free_symbols else value

    equals = _of_the_formula("equals")


class Result(_Result, sp.Expr):
    """A scalar result of the calculus, which knows where it exists and how far it is right.

    It prints, substitutes, evaluates and compiles as its formula does. `value` is that formula
    alone, for SymPy's tools that take an expression apart, such as `Poly` and `collect`.
    """

    __slots__ = ("domain", "error")
    is_commutative = is_Function = True

    coeff = _of_the_formula("coeff")
    as_coefficients_dict = _of_the_formula("as_coefficients_dict")
    as_poly = _of_the_formula("as_poly")
    is_polynomial = _of_the_formula("is_polynomial")
    is_rational_function = _of_the_formula("is_rational_function")
    series = _of_the_formula("series")
    _eval_nseries = _of_the_formula("_eval_nseries")
    _eval_as_leading_term = _of_the_formula("_eval_as_leading_term")
    __lt__, __le__ = _of_the_formula("__lt__"), _of_the_formula("__le__")
    __gt__, __ge__ = _of_the_formula("__gt__"), _of_the_formula("__ge__")

    def __bool__(self) -> bool:
        return bool(self.value) or not _is_zero(self.error)

    @property
    def is_number(self) -> bool:
        return bool(self.value.is_number)

    def _mpmath_(self, prec: int, rounding: str) -> Any:
        return self.value._to_mpmath(prec)

    def _eval_is_extended_real(self) -> bool | None:
        return self.value.is_extended_real

    def _eval_is_integer(self) -> bool | None:
        return self.value.is_Integer or None

    def _eval_is_finite(self) -> bool | None:
        return self.value.is_finite

    def _eval_is_zero(self) -> bool | None:
        # SymPy would turn exp(0 + O(1/n)) into an exact 1.
        return self.value.is_zero if parts_of(self).is_exact else None

    def _eval_is_extended_positive(self) -> bool | None:
        return self.value.is_extended_positive or None

    def _eval_is_extended_negative(self) -> bool | None:
        return self.value.is_extended_negative or None

    def _eval_power(self, exponent: sp.Expr) -> Any:
        return None if exponent.is_Integer else self**exponent

    def inverse(self, argindex: int = 1) -> Callable[[sp.Expr], sp.Expr]:
        """As a function of its formula it is the identity, which lets `solve` look inside."""
        return sp.Id

    def _eval_factor(self, **options: Any) -> Any:
        """SymPy passes on no generators, so the degrees of freedom lead: n - p, not -p + n."""
        margins = parts_of(self).domain.margins
        leading = {x for m in margins for x in m.free_symbols if m.diff(x).is_positive}
        return self._rewritten(sp.factor(self.value, wrt=sorted(leading, key=str), **options))

    def as_numer_denom(self) -> tuple[sp.Expr, sp.Expr]:
        """In lowest terms, for `cancel`. The top keeps the error, and the bottom the domain."""
        top, bottom = sp.cancel(self.value).as_numer_denom()
        numerator = _noting_cancellation(qualified(Parts(top, self.error * bottom)))
        return numerator, bottom if bottom == 1 else qualified(Parts(bottom, domain=self.domain))

    def collect(self, *args: Any, **options: Any) -> Any:
        collected = self.value.collect(*args, **options)
        return collected if isinstance(collected, dict) else self._rewritten(collected)


class MatrixResult(_Result, sp.MatrixExpr):
    """A matrix result of the calculus. Its entries and its trace keep its limits."""

    __slots__ = ("domain", "error")

    __matmul__, __rmatmul__ = _Result.__mul__, _Result.__rmul__

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.value.shape

    def _entry(self, i: sp.Expr, j: sp.Expr, **options: Any) -> Any:
        return self._mapped(lambda x: x[i, j])

    def _eval_transpose(self) -> Any:
        return self._mapped(lambda x: x.T)

    def _eval_trace(self) -> Any:
        return self._mapped(sp.trace)

    def as_explicit(self) -> Any:
        """An ordinary matrix, whose entries keep the limits."""
        return sp.ImmutableMatrix(*self.value.as_explicit().shape, self._entry)

    def __iter__(self) -> Iterator[sp.Expr]:
        return iter(self.as_explicit())


class _Cancelled:
    """A series whose terms have all cancelled. It equals 0, for `simplify(series - formula) == 0`.

    One that was derived as 0 does not, since SymPy would then drop it from a matrix.
    """

    __slots__ = ()
    value: Any

    def __eq__(self, other: object) -> bool:
        return bool(
            super().__eq__(other) or (not isinstance(other, _Result) and self.value == other)
        )

    __hash__ = sp.Basic.__hash__


class CancelledResult(_Cancelled, Result):
    __slots__ = ()


class CancelledMatrixResult(_Cancelled, MatrixResult):
    __slots__ = ()


def _noting_cancellation(result: Any) -> Any:
    if not isinstance(result, _Result) or not _is_zero(result.value):
        return result
    kind = CancelledMatrixResult if result.is_Matrix else CancelledResult
    return kind(*parts_of(result))


def worked_out(formula: sp.Basic) -> sp.Basic:
    """With each trace, determinant and entry of matrices that are all written out evaluated."""
    values = {
        x: x.func(x.args[0].doit(), *x.args[1:]).doit()
        for x in formula.atoms(sp.Trace, sp.Determinant, MatrixElement)
        if x.args[0].has(sp.ImmutableMatrix, sp.Identity) and not x.args[0].has(sp.MatrixSymbol)
    }
    spelled = {
        x: value.replace(_is_left_whole, lambda y: y.func(y.args[0].as_explicit(), *y.args[1:]))
        for x, value in values.items()
    }
    return formula.xreplace({x: value.doit() for x, value in spelled.items()})


def _is_left_whole(node: sp.Basic) -> bool:
    is_contraction = isinstance(node, sp.Trace | sp.Determinant | MatrixElement)
    return is_contraction and all(sp.S(size).is_Integer for size in node.args[0].shape)
