"""bcs_evaluators.two_level: the derived results for two classes."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from bcs_symbolic.codegen.python import Function, Kernel, Parameter, Record, Table, module
from bcs_symbolic.codegen.straight_line import gathered
from bcs_symbolic.notation.two_level import (
    contrast_signal,
    d2,
    d2_mean,
    log_odds,
    m,
    n1,
    n2,
    q,
    r,
    signal,
    u,
)
from bcs_symbolic.theory.two_level import moments, series
from bcs_symbolic.theory.two_level.structure import blocks

from .parameters import D2, N1, N2, N_SITES, N_VARIABLES, POPULATION, PRIOR1

SOURCE = "bcs_symbolic.theory.two_level"
ORDERS = range(4)

DESIGN = [
    N_VARIABLES,
    replace(N_SITES, default="1"),
    N1,
    N2,
    Parameter("d2_mean", "Squared Mahalanobis distance between the populations' site averages."),
    Parameter(
        "d2_contrast",
        "The rest of the squared distance, carried by differences between sites along one "
        "direction. None if omitted.",
        "ArrayLike | None",
        "None",
    ),
    Parameter(
        "contrast_spectrum",
        "In place of d2_contrast, the eigenvalues that sum to it, on the last axis. At most "
        "min(n_variables, n_sites - 1) of them are not zero.",
        "ArrayLike | None",
        "None",
    ),
    PRIOR1,
    POPULATION,
]


def _cumulant_kernels(order: int) -> Iterator[Kernel]:
    """The contrasts' noise and signal are apart so that a design without one can skip it."""
    mean, contrast = blocks()
    terms = {
        series.cumulant_symbol(order, p): series.shortened(c)
        for p, c in series.block_terms(order).items()
    }
    powers = range(1, order + 2)
    doc = (
        f"coefficients of h, h^2, ... at order {order} of the score's cumulant generating function."
    )
    steps = series.variables(mean) | {signal(j): mean.signal(j) for j in powers}
    results = {symbol: gathered(term.xreplace({r: 1}), series.y) for symbol, term in terms.items()}
    yield Kernel(
        f"mean_block_{order}", f"The mean block's {doc}", [m, n1, n2, d2_mean], results, steps
    )

    steps = series.variables(contrast) | {r: contrast.columns}
    noise, signals = {}, {}
    for symbol, term in terms.items():
        factor, rest = term.as_independent(*map(signal, powers), as_Add=False)
        parts = rest.expand().as_independent(*map(signal, powers), as_Add=True)
        noise[symbol], signals[symbol] = (gathered(factor * part, series.y) for part in parts)
    inputs = [m, u, n1, n2]
    yield Kernel(
        f"contrast_noise_{order}", f"Without signal, the contrasts' {doc}", inputs, noise, steps
    )
    inputs = [*inputs, *map(signal, powers)]
    yield Kernel(
        f"contrast_signal_{order}",
        f"What signal adds to the contrasts' {doc}",
        inputs,
        signals,
        steps,
    )


def _terms_kernel(order: int) -> Kernel:
    result = series.series(order)
    inputs = [log_odds, *series.cumulant_symbols(order).values()]
    doc = "z, then each order's term over phi(z). ki_j is the coefficient of h^j at order i."
    results = series.z, *result.corrections
    return Kernel(f"terms_{order}", doc, inputs, results, result.standardise)


def _needed_df(moment: moments.Moment) -> int:
    """The least whole q at which the moment exists."""
    return int(sp.solve(moment.exists.lhs - moment.exists.rhs, q)[0]) + 1


def _moments_kernel() -> Kernel:
    mean, contrast = blocks()
    q_mean, q_contrast = sp.symbols("q_mean q_contrast")
    exact = moments.exact_moments()
    steps = {
        q_mean: mean.df - m,
        # Without contrasts every term has a zero factor, and q need only keep off the poles.
        q_contrast: sp.Piecewise((contrast.df - m, u > 1), (q_mean, True)),
        r: contrast.columns,
    }
    results = {}
    for name, moment in exact.items():
        spares = [(mean, q_mean), (contrast, q_contrast)]
        shares = [block.specialise(moment.block.xreplace({q: x})) for block, x in spares]
        value = sp.Symbol(f"{name}_value")
        steps[value] = sp.Add(*shares, moment.offset).xreplace({contrast.columns: r})
        exists = q_mean >= _needed_df(moment)
        results[sp.Symbol(name)] = sp.Piecewise((value, exists), (sp.nan, True))
    inputs = [m, u, n1, n2, d2_mean, log_odds, contrast_signal(1), contrast_signal(2)]
    return Kernel(
        "moments", "The exact moments; c2 sums the squared eigenvalues.", inputs, results, steps
    )


def _formulas() -> str:
    kernels = [kernel for order in ORDERS for kernel in _cumulant_kernels(order)]
    kernels += map(_terms_kernel, ORDERS)
    parts = ["mean_block", "contrast_noise", "contrast_signal", "terms"]
    items = [
        *kernels,
        Table("SERIES", "Series", {part: [f"{part}_{k}" for k in ORDERS] for part in parts}),
        _moments_kernel(),
        Kernel(
            "bayes_error", "The error with known parameters.", [d2, log_odds], moments.bayes_error()
        ),
    ]
    doc = """The arithmetic behind `two_level`, for population 1.

    A block with r columns has y = m e and 1/e = r n - m. With n = n1 + n2,
    b = (n1 - n2)/n and s2 = 1/n1 + 1/n2. pj is the j-th power sum of its signal's eigenvalues."""
    imports = [
        "from ._runtime.functions import Functions, Real\n"
        "from ._runtime.two_class_series import Series",
    ]
    return module(SOURCE, doc, imports, items)


def _public() -> str:
    needed = {name: _needed_df(moment) for name, moment in moments.exact_moments().items()}
    meanings = ["Mean of U", "Mean of V", "Variance of U", "Variance of V", "Covariance of U and V"]
    fields = {
        name: f"{meaning}. Exists where n1 + n2 - 2 - n_variables is at least {df}."
        for (name, df), meaning in zip(needed.items(), meanings, strict=True)
    }
    order = Parameter(
        "order",
        f"0 to {ORDERS[-1]} returns the series through n^-order as it is, even outside [0, 1]. "
        "Its remainder is O(n^-(order + 1)) as n1, n2 and n_variables grow together.",
        "int | None",
        "None",
    )
    items = [
        Function(
            "epmc",
            """Expected probability that the trained rule misclassifies a subject of one population.

            Without `order`, the answer is within 0.005 of the truth, and usually within 0.0002.
            Where the series cannot promise that, it is NaN, and a warning names the cause.""",
            [*DESIGN, order],
            "two_class_series.epmc",
            ["formulas.SERIES"],
        ),
        Record("Moments", "Moments of U and V over training sets.", fields),
        Function(
            "moments",
            """Exact moments of U and V, where a trained rule's error is Phi(U / sqrt(V)).

            U includes the prior log odds. A moment that does not exist is NaN, with a warning.""",
            DESIGN,
            "two_class.moments",
            ["Moments", "formulas.moments", str(tuple(needed.values()))],
            returns="Moments",
        ),
        Function(
            "bayes_error",
            "Error of the rule that knows the parameters, on subjects of one population. Exact.",
            [D2, PRIOR1, POPULATION],
            "two_class.bayes_error",
            ["formulas.bayes_error"],
        ),
    ]
    doc = """Errors of the two-class linear rule under block compound symmetry, as derived.

    All arguments broadcast. NaN or masked entries give NaN, and an impossible design raises
    ValueError."""
    imports = [
        "from typing import NamedTuple",
        "from numpy.typing import ArrayLike",
        "from . import _two_level as formulas\nfrom ._runtime import two_class, two_class_series\n"
        "from ._runtime.elementwise import Result",
    ]
    return module(SOURCE, doc, imports, items)


def outputs() -> dict[str, str]:
    return {"bcs_evaluators/_two_level.py": _formulas(), "bcs_evaluators/two_level.py": _public()}
