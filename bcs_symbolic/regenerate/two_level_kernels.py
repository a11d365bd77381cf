"""bcs_evaluators._two_level: the arithmetic of one block, which the runtime adds over blocks."""

from collections.abc import Iterator

import sympy as sp
from sympy.codegen.cfunctions import log1p

from bcs_symbolic.calculus.series import edgeworth
from bcs_symbolic.notation.two_level import d2, log_odds, m, n, n1, n2, q, q0, r, signal
from bcs_symbolic.numeric.source import Kernel, Table, module
from bcs_symbolic.numeric.straight_line import gathered
from bcs_symbolic.theory.two_level import moments, series, transform
from bcs_symbolic.theory.two_level.score import TARGETS, Target
from bcs_symbolic.theory.two_level.structure import lost_df

SOURCE = "bcs_symbolic.theory.two_level"
ORDERS = range(4)
# With these, e is a common factor and the signal's terms are shorter.
_s, _w = sp.symbols("s w", real=True)


def _cumulant_kernels(target: Target, order: int) -> Iterator[Kernel]:
    """One column is the common case. With more, a design without signal can skip its terms."""
    terms = {
        series.cumulant_symbol(order, p): series.shortened(c).xreplace({series.s2: _s * series.e})
        for p, c in series.block_terms(order, target).items()
    }
    sums = [signal(j) for j in range(1, order + 2)]
    doc = f"coefficients of h, h^2, ... at order {order} of the cumulant generating function."
    variables = series.VARIABLES | {_s: series.s2 * q0, _w: 2 * n1 / n}
    steps = {q0: n - m} | variables | {x: d2**j for j, x in enumerate(sums, 1)}
    results = {symbol: gathered(term.xreplace({r: 1}), series.y) for symbol, term in terms.items()}
    yield Kernel(f"{target}_column_{order}", f"One column's {doc}", [m, n1, n2, d2], results, steps)

    steps = {q0: r * n - m} | variables
    noise, signals = {}, {}
    for symbol, term in terms.items():
        factor, rest = term.as_independent(*sums, as_Add=False)
        parts = rest.expand().as_independent(*sums, as_Add=True)
        noise[symbol] = gathered(factor * parts[0], series.y)
        signals[symbol] = gathered((factor * parts[1]).xreplace({series.b: _w - 1}), series.y)
    inputs = [m, r, n1, n2]
    yield Kernel(
        f"{target}_noise_{order}", f"Without signal, a block's {doc}", inputs, noise, steps
    )
    name = f"{target}_signal_{order}"
    yield Kernel(name, f"What signal adds to a block's {doc}", [*inputs, *sums], signals, steps)


def _terms_kernel(order: int) -> Kernel:
    result = series.series(order)
    inputs = [log_odds, *series.cumulant_symbols(order).values()]
    doc = "z, then each order's term over phi(z). ki_j is the coefficient of h^j at order i."
    results = edgeworth.z, *result.corrections.values()
    return Kernel(f"terms_{order}", doc, inputs, results, result.standardise)


def _exponential_kernel() -> Kernel:
    parts = {(k, 0): sp.Symbol(f"K{k}") for k in ORDERS[1:]}
    terms = edgeworth.exponential(parts, ORDERS[-1])
    doc = "The terms of exp(K1 + K2 + ...) by order, from 1."
    return Kernel("exponential", doc, [*parts.values()], tuple(terms[key] for key in parts))


def _transform_kernels(target: Target) -> Iterator[Kernel]:
    z, R, found = transform.z, transform.R, transform.transform()
    law, steps = transform.row_law(target), {}

    def named(letter: str, polynomial: sp.Expr) -> sp.Expr:
        """The coefficients depend on the sizes alone, so they are computed apart from the grid."""
        total = sp.S.Zero
        for (i, j), coefficient in sp.Poly(polynomial, z, R).terms():
            symbol = sp.Symbol(f"{letter}{i}")
            steps[symbol] = sp.factor(coefficient.xreplace(law))
            total += symbol * z**i * R**j
        return total

    P, change = named("P", found.P), named("Q", found.Q - 1)
    inputs = [R, m, d2, n1, n2]
    logarithm = -m / 2 * log1p(change) + d2 * P / (1 + change)
    doc = "log E exp(z T / g) for one column of m variables, given g and R."
    yield Kernel(f"{target}_transform", doc, [z, *inputs], logarithm, steps)
    cumulants = tuple(logarithm.diff(z, k).xreplace({z: sp.S.Zero}) for k in (1, 2))
    yield Kernel(f"{target}_spread", "The mean and variance of T / g.", inputs, cumulants, steps)


def needed_df() -> dict[str, int]:
    """The least whole q at which each moment exists."""
    return {
        name: int(sp.solve(moment.exists.lhs - moment.exists.rhs, q)[0]) + 1
        for name, moment in moments.exact_moments().items()
    }


def _moments_kernel() -> Kernel:
    # Without columns every term has a zero factor, and q need only keep off the poles.
    spare = sp.Piecewise((r * (n - lost_df()) - m, r >= 1), (max(needed_df().values()), True))
    steps, results = {q: spare}, {}
    for name, moment in moments.exact_moments().items():
        value = sp.Symbol(f"{name}_value")
        steps[value] = moment.block + moment.offset
        results[sp.Symbol(name)] = sp.Piecewise((value, q >= needed_df()[name]), (sp.nan, True))
    inputs = [m, r, n1, n2, log_odds, signal(1), signal(2)]
    return Kernel(
        "block_moments", "One block's share of the exact moments.", inputs, results, steps
    )


def kernels() -> str:
    items: list[Kernel | Table] = [*map(_terms_kernel, ORDERS), _exponential_kernel()]
    for target in TARGETS:
        items += [kernel for order in ORDERS for kernel in _cumulant_kernels(target, order)]
        items += _transform_kernels(target)
        entries: dict[str, str | list[str]] = {
            **{x: [f"{target}_{x}_{k}" for k in ORDERS] for x in ("column", "noise", "signal")},
            "terms": [f"terms_{k}" for k in ORDERS],
            "exponential": "exponential",
            **{x: f"{target}_{x}" for x in ("transform", "spread")},
        }
        items.append(Table(target.upper(), "Score", entries))
    bayes = Kernel(
        "bayes_error", "The error with known parameters.", [d2, log_odds], moments.bayes_error()
    )
    doc = """The arithmetic behind `two_level` and `blocks`, for population 1.

    A block with r columns has y = m e and 1/e = r n - m. With n = n1 + n2,
    b = (n1 - n2)/n, w = 1 + b, s2 = 1/n1 + 1/n2 and s = s2/e. pj is the j-th power sum of its
    signal's eigenvalues."""
    imports = [
        "from ._runtime.engine.functions import Functions, Real\n"
        "from ._runtime.error_rates.scores import Score"
    ]
    return module(SOURCE, doc, imports, [*items, _moments_kernel(), bayes])
