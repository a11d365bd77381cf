"""Reading a finished series: its regime, its order, its terms, and its LaTeX."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import sympy as sp

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.exact.moments import expectation
from bcs_symbolic.calculus.floats import Rounded, read_floats
from bcs_symbolic.calculus.inputs import as_expression, symbols_in
from bcs_symbolic.calculus.results import Parts

from .asymptotics import scaled_series
from .constants import in_the_limit
from .homogeneous import Graded, homogeneous_parts
from .regime import Regime
from .remainder import Remainder, error_power, growth
from .taylor import LOG_T
from .writing import for_print, outside_matrices, replacements


class Terms(dict):
    """The terms that are not zero, by order. Any other order within the series gives 0."""

    def __init__(self, terms: Graded, known_below: sp.Rational) -> None:
        super().__init__(terms)
        self.known_below = known_below

    def __missing__(self, order: Any) -> sp.Expr:
        order = sp.Rational(order)
        if order >= self.known_below:
            raise KeyError(f"the series stops before order {order}")
        return self.get(order, sp.S.Zero)


def regime_of(parts: Parts) -> Regime:
    if parts.is_exact:
        raise ValueError("this is an exact moment, which has no terms; use expand_in to get some")
    remainders = sorted(parts.error.atoms(Remainder), key=sp.default_sort_key)
    for regime in (x for remainder in remainders for x in remainder.regimes()):
        if all(x.speed(regime) for x in remainders):
            return regime
    raise ValueError(
        "this series has no regime left, since its sizes were replaced or it mixes two regimes; "
        "read its terms first, and substitute in those"
    )


def remainder_power(parts: Parts) -> sp.Rational:
    """The a of its O(n^-a). For a matrix it is that of the largest entry."""
    regime = regime_of(parts)
    errors = [parts.error]
    if parts.error.is_Matrix:
        is_spelled = isinstance(parts.error, sp.MatrixBase)
        errors = list(parts.error.values()) if is_spelled else [parts.error[0, 0]]
    limit = in_the_limit(parts.domain, regime)
    powers = [error_power(x, regime, limit) for x in errors]
    if None in powers:
        raise ValueError(f"nothing bounds the remainder of this series with growing=[{regime}]")
    return sp.Min(*powers)


def order_of(parts: Parts) -> sp.Rational:
    if parts.is_exact:
        return sp.oo
    return remainder_power(parts) - min(x.power - x.order for x in parts.error.atoms(Remainder))


@lru_cache(maxsize=32)
def _terms(parts: Parts) -> Graded:
    regime, known = regime_of(parts), remainder_power(parts)
    limit, value = in_the_limit(parts.domain, regime), read_floats(parts.value)

    def scalar_terms(scaled: sp.Expr) -> Graded:
        graded = homogeneous_parts(scaled) or scaled_series(scaled, known, limit).terms
        plain = {k: x.xreplace({LOG_T: sp.S.Zero}) for k, x in graded.items() if k < known}
        forms = {k: for_print(x, regime.growing, limit) for k, x in plain.items()}
        return {k: Rounded.resolved(x) for k, x in forms.items() if x != 0}

    if not value.is_Matrix:
        return scalar_terms(regime.scaled(value))
    if isinstance(value, sp.MatrixBase):
        entries = [scalar_terms(regime.scaled(x)) for x in value]
        orders = set().union(*entries)
        return {k: sp.ImmutableMatrix(*value.shape, [x.get(k, 0) for x in entries]) for k in orders}
    products = defaultdict(list)
    for factor, word in regime.words(value):
        for k, term in scalar_terms(factor).items():
            products[k].append(term * word)
    return {k: sp.MatAdd(*x).doit(deep=False) for k, x in products.items()}


def terms_of(parts: Parts) -> Terms:
    return Terms(dict(sorted(_terms(parts).items())), remainder_power(parts))


def with_names(
    parts: Parts, definitions: Mapping[sp.Symbol, sp.Expr], names: Mapping[str, sp.Expr]
) -> Parts:
    """The result in the named parts. A dimension stays only in the shapes of matrices."""
    given = {x: _in_normal_form(value) for x, value in definitions.items()}
    for name, value in names.items():
        value = _in_normal_form(value)
        given[sp.Symbol(name, **({"positive": True} if value.is_positive else {}))] = value
    taken = {str(x) for x in symbols_in(parts.value)}
    for name in given:
        if not isinstance(name, sp.Symbol) or name.name in taken:
            raise ValueError(f"a name must be a symbol that the result does not hold, got {name}")
    dimensions = sp.Tuple(*parts.domain.sizes).free_symbols
    growing = () if parts.is_exact else regime_of(parts).growing
    kept = [x for x in growing if x not in dimensions][:1] or symbols_in(parts.value) - dimensions
    values = replacements(given, kept)
    value = outside_matrices(parts.value, values)
    # Where a matrix is left, its shape still needs the dimension, and so do the limits.
    in_shapes = symbols_in(*value.atoms(sp.MatrixSymbol, sp.Identity))
    in_limits = {x: new for x, new in values.items() if x not in in_shapes}
    named = Parts(
        value,
        outside_matrices(_with_rates_of(parts, given), in_limits),
        _named_domain(parts, in_limits),
    )
    if value.is_Matrix:
        return named
    if parts.is_exact:
        return named._replace(value=for_print(value, (), named.domain))
    is_whole = len(homogeneous_parts(regime_of(named).scaled(value)) or ()) >= len(_terms(named))
    return named._replace(value=sp.Add(*_terms(named).values())) if is_whole else named


def _named_domain(parts: Parts, values: Mapping[sp.Expr, sp.Expr]) -> Domain:
    """Where n > p + 1 was needed, a series in c = p/n also needs c < 1, which holds no n."""
    leads = () if parts.is_exact else in_the_limit(parts.domain, regime_of(parts)).margins
    factored = [sp.factor_terms(outside_matrices(x, values)) for x in leads]
    ratios = [
        sp.Mul(*(x for x in product.args if not x.is_positive))
        for product in factored
        if product.is_Mul
    ]
    named = parts.domain.rewritten(lambda x: outside_matrices(x, values))
    return named & Domain(margins=tuple(x for x in ratios if x != 1), complete=True)


def _in_normal_form(definition: Any) -> sp.Expr:
    """With each trace written as the calculus writes it."""
    definition = as_expression(definition)
    if definition.is_Matrix:
        raise ValueError(f"only a scalar can be named, got {definition}")
    return definition.xreplace({x: expectation(x) for x in definition.atoms(sp.Trace)})


def _with_rates_of(parts: Parts, names: Mapping[sp.Symbol, sp.Expr]) -> sp.Expr:
    """The error, told how each name grows."""
    if parts.is_exact:
        return parts.error
    regime = regime_of(parts)
    rates = [(name, growth(value, regime)) for name, value in names.items()]
    for name, rate in rates:
        if rate not in (0, 1):
            raise ValueError(
                f"{name} = {names[name]} must stay fixed or grow in proportion with "
                f"growing=[{regime}]; multiply or divide it by one of those symbols"
            )
    return parts.error.xreplace(
        {
            x: x.with_rates([*x.rates, *((name, rate / x.speed(regime)) for name, rate in rates)])
            for x in parts.error.atoms(Remainder)
        }
    )


def typeset(parts: Parts, printer: Any) -> str:
    """A series in LaTeX: its terms in their order, then its remainder."""
    if parts.is_exact:
        return printer._print(parts.value)
    try:
        regime, power, terms = regime_of(parts), remainder_power(parts), terms_of(parts)
    except ValueError:
        return rf"{printer._print(parts.value)} + \cdots"
    size = min(regime.growing, key=sp.Tuple(*parts.domain.sizes).has)
    remainder = big_o(printer._print(size), power)
    text, *others = [*map(printer._print, terms.values()), remainder]
    for term in others:
        text += f" {term}" if term.startswith("-") else f" + {term}"
    return text


def big_o(size: str, power: sp.Rational) -> str:
    return rf"O\left({size}^{{{-power}}}\right)" if power else r"O\left(1\right)"
