"""What a series leaves out, and how large that is in a given regime."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.floats import read_floats
from bcs_symbolic.calculus.inputs import symbols_in
from bcs_symbolic.calculus.laws import RandomMatrix

from .asymptotics import leading_power, scaled_series
from .regime import Regime
from .taylor import LOG_T, Fluctuation

# A logarithm is smaller than any power, so this much covers one.
LOG_ALLOWANCE = sp.Rational(1, 4)


_ARGUMENT = sp.Symbol("_argument")


class Remainder(sp.Expr):
    """An unknown of the size t^-power, left out of a series that was derived through `order`.

    `rates` pairs each quantity of the model with the power of t by which it was taken to grow.
    Substitution acts on those quantities, so it shows when a later regime is another one. The
    `label` tells the remainders of different series apart, so that they never cancel.
    """

    is_commutative = True

    @classmethod
    def of(
        cls,
        source: Sequence[sp.Basic],
        regime: Regime,
        order: sp.Rational,
        power: sp.Rational,
        scales: Iterable[sp.Expr] = (),
    ) -> "Remainder":
        """For the series of `source`, which also takes the `scales` not to be zero."""
        symbols = {x for x in symbols_in(*source) if not isinstance(x, RandomMatrix)}
        calls = sp.Tuple(*source).atoms(AppliedUndef)
        symbols |= {x.func(*[_ARGUMENT] * len(x.args)) if x.has(RandomMatrix) else x for x in calls}
        labels = {x.label for x in regime.growing if isinstance(x, sp.IndexedBase)}
        others = sorted((symbols - labels).union(1 / x for x in scales), key=sp.default_sort_key)
        quantities = dict.fromkeys([*regime.growing, *others])
        rates = [(x, rate) for x in quantities if (rate := growth(x, regime)) is not sp.nan]
        text = sp.srepr(sp.Tuple(*source), order="none")
        label = Str(hashlib.sha256(text.encode()).hexdigest()[:16])
        return cls(label, sp.S(order), sp.S(power), sp.Tuple(*rates))

    @property
    def order(self) -> sp.Rational:
        return self.args[1]

    @property
    def power(self) -> sp.Rational:
        return self.args[2]

    @property
    def rates(self) -> sp.Tuple:
        return self.args[3]

    def with_rates(self, rates: Iterable[tuple]) -> "Remainder":
        return Remainder(*self.args[:3], sp.Tuple(*dict.fromkeys(map(tuple, rates))))

    def regimes(self) -> list[Regime]:
        """The likely regimes, once its own growing symbols may have been substituted."""
        growing = [x for x, rate in self.rates if rate.is_positive]
        held = sp.Tuple(*(x for x, rate in self.rates if rate == 0 and x.is_Atom)).free_symbols
        bare = [x for x in growing if isinstance(x, sp.Symbol | sp.IndexedBase)]
        scalars = sp.Tuple(*(x for x in growing if not x.has(sp.MatrixSymbol, sp.IndexedBase)))
        inside = sorted(scalars.free_symbols - held, key=str)
        return [Regime(tuple(dict.fromkeys(x))) for x in (bare, [*bare, *inside]) if x]

    def speed(self, regime: Regime) -> sp.Rational | None:
        """The a for which the series' own t is this regime's t^a, or None if there is none."""
        growing = [x for x, rate in self.rates if rate.is_positive]
        if not set(regime.growing) <= symbols_in(*growing).union(growing):
            return None
        found = [(growth(x, regime), rate) for x, rate in self.rates]
        if any(actual is sp.nan or (rate == 0 and actual != 0) for actual, rate in found):
            return None
        speeds = {actual / rate for actual, rate in found if rate != 0}
        return speeds.pop() if len(speeds) == 1 and min(speeds).is_positive else None

    def _noting(self, replacements: Mapping[sp.Basic, Any]) -> list[tuple]:
        """A name given to a part of the model, such as a trace, must grow as that part did."""
        regime = next((x for x in self.regimes() if self.speed(x) == 1), None)
        own = symbols_in(*(x for x, _ in self.rates))
        return [
            (new, growth(old, regime) if regime else sp.nan)
            for old, new in replacements.items()
            if isinstance(old, sp.Expr) and old not in own and set() < old.free_symbols <= own
        ]

    def _eval_subs(self, old: sp.Basic, new: sp.Basic) -> "Remainder":
        rates = [(x.subs(old, new), rate) for x, rate in self.rates]
        return self.with_rates([*rates, *self._noting({old: new})])

    def _xreplace(self, rule: Mapping) -> tuple[Any, bool]:
        if self in rule:
            return rule[self], True
        rates = [(x.xreplace(rule), rate) for x, rate in self.rates]
        result = self.with_rates([*rates, *self._noting(rule)])
        return result, result != self

    def _eval_derivative(self, symbol: sp.Symbol) -> "Remainder":
        return Remainder(Str(f"{self.args[0]}'{symbol}"), *self.args[1:])

    def _sympystr(self, printer: Any) -> str:
        return f"O(t**{-self.power})"


def growth(quantity: sp.Basic, regime: Regime) -> sp.Rational:
    """The power of t by which it grows, or NaN if that is not known."""
    if isinstance(quantity, sp.IndexedBase):
        return sp.S(int(quantity in regime.growing))
    if quantity.has(sp.zoo, sp.nan):
        return sp.nan
    if isinstance(quantity, sp.MatrixSymbol) or not quantity.has(*regime.growing):
        return sp.S.Zero
    try:
        if isinstance(quantity, sp.MatrixBase):
            return max(growth(entry, regime) for entry in quantity.values())
        if quantity.is_Matrix:
            return max(-leading_power(factor) for factor, _ in regime.words(quantity))
        scaled = regime.scaled(read_floats(quantity))
        power = leading_power(scaled)
        return -power if power == _size(scaled, Domain()) else sp.nan
    except (ValueError, TypeError):
        return sp.nan


def error_power(error: sp.Expr, regime: Regime, domain: Domain) -> sp.Rational | None:
    """The a for which a scalar error is O(t^-a), or None if nothing bounds it in this regime."""
    t = sp.Dummy(positive=True)
    extended = Regime((*regime.growing, t))
    powers = {}
    for remainder in error.atoms(Remainder):
        if (speed := remainder.speed(regime)) is None:
            return None
        powers[remainder] = speed * remainder.power
    # As a fluctuation, a remainder is never divided by.
    unknowns = {x: Fluctuation(real=True) * t**-power for x, power in powers.items()}
    # The parts of a difference such as f(x + remainder) - f(x) have to stay together.
    multiples, others = sp.sift(sp.Add.make_args(error), _is_multiple, binary=True)
    try:
        sizes = [_size(extended.scaled(sp.Add(*others).xreplace(unknowns)), domain)]
        for term in multiples:
            remainders, factor = sp.sift(
                term.args if term.is_Mul else [term], powers.__contains__, True
            )
            own = _size(extended.scaled(sp.Mul(*factor).xreplace(unknowns)), domain)
            sizes.append(own + sum(powers[x] for x in remainders))
    except (ValueError, ZeroDivisionError):
        return None
    return min(sizes)


def _is_multiple(term: sp.Expr) -> bool:
    return any(isinstance(factor, Remainder) for factor in sp.Mul.make_args(term))


def _size(scaled: sp.Expr, domain: Domain) -> sp.Rational:
    power = leading_power(scaled, domain)
    if power.is_finite and scaled.has(sp.log):
        lead = scaled_series(scaled, power, domain).terms.get(power, sp.S.Zero)
        return power - LOG_ALLOWANCE if lead.has(LOG_T) else power
    return power
