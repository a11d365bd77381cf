"""Terms as a person would write them: cancelled, collected, and with recurring parts named."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from itertools import takewhile
from math import comb, prod

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from bcs_symbolic.calculus.domain import Domain
from bcs_symbolic.calculus.floats import Rounded
from bcs_symbolic.calculus.lowest_terms import lowest_terms
from bcs_symbolic.calculus.rational import Field, Ratio, atoms_of
from bcs_symbolic.calculus.standing import Held
from bcs_symbolic.calculus.zeros import vanishes

from .taylor import LOG_T, Truncated

# Operations in the held values of a term that is multiplied out at once. It affects only the form:
# a longer term stays nested, which is quicker to derive and to evaluate, until `terms` is read.
_SHORT = 300
_MOST_MONOMIALS = 500  # past this, even `terms` cancels the parts of a term one by one
_CONTRACTIONS = sp.Trace, sp.Determinant, MatrixElement, sp.Sum


def written(series: Truncated, domain: Domain) -> sp.Expr:
    """The sum of its terms, with their values put in."""
    terms = [x for x in series.terms.values() if not vanishes(x, domain)]
    return sp.Add(*(written_term(x, domain) for x in terms))


def written_term(term: sp.Expr, domain: Domain) -> sp.Expr:
    """With its held values put in, and in lowest terms if that is short."""
    reduce = lowest_terms(domain)

    @cache
    def resolved(part: sp.Expr) -> sp.Expr:
        values = {x: resolved(x.value) for x in part.atoms(Held)}
        whole = part.xreplace(values | {LOG_T: sp.S.Zero})
        if sum(map(_length, values.values())) > _SHORT:
            return whole
        lowest = reduce.oriented(reduce(whole))
        return lowest if _length(lowest) <= 2 * _length(whole) else whole

    return Rounded.resolved(resolved(term))


def _length(expression: sp.Basic) -> int:
    """The number of operations, as it would be printed."""
    operations = 0
    stack = [expression]
    while stack:
        node = stack.pop()
        if node.args and not isinstance(node, _CONTRACTIONS):
            operations += max(len(node.args) - 1, 1)
            stack += node.args
    return operations


def collected(expression: sp.Expr, by: Collection[sp.Expr]) -> sp.Expr:
    """One term for each product of the atoms `by`, with its coefficient cancelled and factored."""
    field = Field(dict.fromkeys([*by, *atoms_of(expression)]))
    ratio, count = field.reduce_roots(field.read(expression)), len(by)
    groups: dict[tuple, dict] = defaultdict(dict)
    for exponents, number in ratio.numerator.terms():
        groups[exponents[:count]][(0,) * count + exponents[count:]] = number
    return sp.Add(
        *(
            sp.Mul(
                *(atom ** int(k) for atom, k in zip(by, exponents, strict=True)),
                *field.factors(Ratio(field.ring.from_dict(part), ratio.denominator)),
            )
            for exponents, part in groups.items()
        )
    )


@lru_cache(maxsize=4096)
def for_print(term: sp.Expr, sizes: tuple[sp.Basic, ...], domain: Domain) -> sp.Expr:
    """In lowest terms and factored, with each factor collected in whichever way is shortest.

    Where one fraction would be far longer than the term, its parts are written so one by one.
    """
    if not term.args or isinstance(term, _CONTRACTIONS):
        return term
    reduce = lowest_terms(domain)
    if _monomials(term):
        factors = sp.Mul.make_args(reduce.oriented(reduce(term)))
        whole = sp.Mul(*(_shortest(x, sizes, domain) for x in factors))
        if _length(whole) <= max(2 * _length(term), _SHORT):
            return whole
    return term.func(*(for_print(x, sizes, domain) for x in term.args))


def _shortest(factor: sp.Expr, sizes: Collection[sp.Basic], domain: Domain) -> sp.Expr:
    base, exponent = factor.as_base_exp()
    if not base.is_Add:
        return factor
    atoms = atoms_of(base)
    own, others = sp.sift(atoms, sizes.__contains__, binary=True)
    ways = [others, own] if own and others else [[x] for x in atoms if len(atoms) > 1]
    forms = [base, *(_oriented_terms(collected(base, by), domain) for by in ways)]
    return min(forms, key=_length) ** exponent


@lru_cache(maxsize=4096)
def _monomials(term: sp.Expr) -> int:
    """How many it has as one fraction, or 0 if too many. Its parts are counted first."""
    if isinstance(term, _CONTRACTIONS) or not term.args:
        return 1
    counts = list(takewhile(bool, map(_monomials, term.args)))
    if len(counts) < len(term.args):
        return 0
    if term.is_Pow and term.exp.is_Rational:
        power = int(abs(term.exp))
        bound = comb(counts[0] + power - 1, power)
    else:
        bound = prod(counts) if term.is_Mul else 1
    if bound > _MOST_MONOMIALS**2:
        return 0
    field = Field(atoms_of(term))
    total = field.constant(0)
    for part in sp.Add.make_args(term):
        total += field.read(part)
        if (count := max(len(total.numerator), len(total.denominator))) > _MOST_MONOMIALS:
            return 0
    return count


def _oriented_terms(total: sp.Expr, domain: Domain) -> sp.Expr:
    return sp.Add(*map(lowest_terms(domain).oriented, sp.Add.make_args(total)))


def replacements(
    definitions: Mapping[sp.Symbol, sp.Expr], kept: Collection[sp.Basic] = ()
) -> dict[sp.Expr, sp.Expr]:
    """Each definition solved for one of its parts: c = p/n gives p = c n.

    A trace or an entry is replaced before a symbol is, and one of the symbols `kept` last of all.
    """
    found: dict[sp.Expr, sp.Expr] = {}
    for name, definition in definitions.items():
        rest = outside_matrices(definition, found)
        atoms = [x for x in atoms_of(rest) if x not in definitions and not x.is_number]
        atoms.sort(key=lambda x: (isinstance(x, sp.Symbol), x in kept))
        solutions = ((x, _solved(name, rest, x)) for x in atoms)
        part, value = next(
            ((x, value) for x, value in solutions if value is not None), (None, None)
        )
        if part is None:
            raise ValueError(
                f"{name} = {definition} cannot be solved for any of its parts; "
                "a name must be a ratio of linear functions of one symbol or trace"
            )
        found = {x: outside_matrices(old, {part: value}) for x, old in found.items()}
        found[part] = value
    return found


def _solved(name: sp.Symbol, definition: sp.Expr, part: sp.Expr) -> sp.Expr | None:
    unknown = sp.Dummy()
    above, below = sp.together(outside_matrices(definition, {part: unknown})).as_numer_denom()
    equation = sp.expand(above - name * below)
    slope = equation.diff(unknown)
    if slope == 0 or slope.has(unknown):
        return None
    return sp.factor_terms(-equation.xreplace({unknown: sp.S.Zero}) / slope)


def outside_matrices(expression: sp.Expr, values: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """Replace scalars, but leave the shapes of matrices as they are."""
    whole = expression.atoms(sp.MatrixSymbol, sp.Identity, sp.OneMatrix, sp.ZeroMatrix)
    return expression.xreplace({x: x for x in whole} | dict(values))
