"""bcs_evaluators.multiclass: the derived results for k classes."""

from dataclasses import replace

import sympy as sp

from bcs_symbolic.notation.multiclass import FREE, Delta, l, log_odds, n, n_1, n_k, p, rho
from bcs_symbolic.notation.two_level import m, q, r
from bcs_symbolic.numeric.contractions import as_einsums
from bcs_symbolic.numeric.source import Function, Kernel, Parameter, Record, module
from bcs_symbolic.theory.multiclass import coefficients, high_dimensional, rates, two_class

from .parameters import BROADCAST, N_SITES, PROGRESS, TWO_CLASSES

SOURCE = "bcs_symbolic.theory.multiclass"

_eye, _ones, _sizes, _sigma, _inverse, _gram = sp.symbols(
    "eye ones size_reciprocal sigma sigma_inv gram"
)
_SLOPES = sp.symbols("dF1:5")
_CONSTANTS = p, n, n_k, _sizes

D2 = Parameter("d2", "Squared Mahalanobis distances between the class means, (..., k, k).")
SIZES = Parameter("sizes", "Training subjects in each class, (..., k).")
N_VARIABLES = Parameter("n_variables", "Variables at one site. At most sum(sizes) - k.")
PRIORS = Parameter(
    "priors", "The rule's priors, (..., k). Equal if omitted.", "ArrayLike | None", "None"
)
ORDER = Parameter("order", "0 or 1 returns that partial sum as it is.", "int | None", "None")
DESIGN = [D2, SIZES, N_VARIABLES, PRIORS]

RATES = {
    "bayes": "With the parameters known.",
    "actual_mean": "Mean, over training sets, of the trained rule's rate on new subjects.",
    "apparent_mean": "Mean of its rate on its own training subjects.",
    "plugin_mean": "Mean of the rate that it would have if the estimates were the truth.",
    "actual_var": "Variance of the actual rate.",
    "apparent_var": "Variance of the apparent rate.",
    "plugin_var": "Variance of the plug-in rate.",
}


def _example(call: str, printed: str) -> str:
    return f">>> d2 = [[0, 4, 3], [4, 0, 5], [3, 5, 0]]\n>>> {call}.round(3)\n{printed}"


def _basis_arrays() -> dict[str, tuple[sp.Expr, int]]:
    """Each of the paper's arrays, with its number of indices."""
    arrays = coefficients.named_coefficients()
    arrays = arrays | {f"J{degree}": coefficients.integral(degree) for degree in (1, 2, 3, 4)}
    return {"rho": (rho, 0)} | {name: (x, int(name[1])) for name, x in arrays.items()}


def _formulas() -> str:
    terms = rates.first_order()
    first_order = {sp.Symbol(name): as_einsums(terms[name]) for name in list(RATES)[1:]}
    biases = {sp.Symbol(rate): as_einsums(rates.bias(rate)) for rate in ("apparent", "plugin")}
    basis = {
        sp.Symbol(name): as_einsums(array, FREE[:rank])
        for name, (array, rank) in _basis_arrays().items()
    }
    limit, cov = high_dimensional.block_limit()
    block = m, r, q, n_k, _sizes, _sigma
    closed = two_class.closed_forms()
    items = [
        Kernel(
            "first_order",
            "The 1/N terms of the three means and the three variances.",
            [*_CONSTANTS, _sigma, rho, *_SLOPES],
            first_order,
        ),
        Kernel("biases", "Q2 - Q1 and Q3 - Q1.", [*_CONSTANTS, _sigma, *_SLOPES], biases),
        Kernel(
            "basis",
            "The coefficients and integrals in Schervish's basis.",
            [l, *_CONSTANTS, _eye, _ones, _sigma, _inverse, rho, *_SLOPES],
            tuple(basis.values()),
        ),
        Kernel(
            "block_limit",
            "One block's share of the scores' limits and covariance, with q = r sum(sizes) - m.",
            [_eye, _ones, *block],
            {
                sp.Symbol("limits"): as_einsums(limit, FREE[:1]),
                sp.Symbol("cov"): as_einsums(cov, FREE[:2]),
            },
        ),
        Kernel(
            "block_correction",
            "One block's share of the term of order 1 in the rate of the BCS rule.",
            [l, *block, _gram, *_SLOPES],
            as_einsums(rates.applied(high_dimensional.block_operator(1))),
        ),
        Kernel(
            "two_class_biases",
            "`biases` for two classes, in closed form.",
            [p, n_1, n_k, Delta, log_odds],
            {sp.Symbol(rate): closed[f"{rate}_bias"] for rate in ("apparent", "plugin")},
            {n: n_1 + n_k - 2},
        ),
    ]
    doc = """The arithmetic behind `multiclass`, for one class k and the l others.

    Arrays have their class indices first and the batch last. dFj holds the j-th derivatives of the
    normal probability F in its limits, and n is the pooled degrees of freedom."""
    imports = ["from numpy import einsum", "from ._runtime.engine.functions import Functions, Real"]
    return module(SOURCE, doc, imports, items)


def _public() -> str:
    basis = {
        name: f"(..., {', '.join('l' * rank)}), with l = k - 1." if rank else "The Bayes rate."
        for name, (_, rank) in _basis_arrays().items()
    }
    corrections = {
        "apparent": "Q2 - Q1. Added to the apparent error rate, it gives Schervish's e_A.",
        "plugin": "Q3 - Q1. Added to the plug-in error rate, it gives his e_P.",
    }
    items = [
        Record(
            "Rates", "Correct-classification rates of each class, each (..., k).", RATES, "Floats"
        ),
        Function(
            "rates",
            """Means and variances of the correct-classification rates of ordinary LDA, to O(1/N).

            The number of variables is held fixed, and the remainders are O(N^-2). The means may be
            collinear. Without `order`, each design's remainder is measured on fixed training sets,
            which takes milliseconds, and the means are within 0.01. A variance that could be off by
            more than 25% is NaN, with a warning.""",
            [*DESIGN, ORDER],
            "many_classes.rates",
            ["Rates", "formulas.first_order"],
            "Rates",
            gives="The seven rates, each (..., k).",
            example=_example(
                "rates(d2=d2, sizes=[60, 80, 90], n_variables=3).actual_mean",
                "array([0.695, 0.776, 0.735])",
            ),
        ),
        Record("Corrections", "How optimistic the two estimates are, to O(1/N).", corrections),
        Function(
            "corrections",
            """The first-order biases of each class's apparent and plug-in rates, each (..., k).

            Without `order` they are measured as in `rates`, and are within 0.01 of the true
            biases.""",
            [*DESIGN, ORDER],
            "many_classes.corrections",
            ["Corrections", "formulas.biases", "formulas.first_order"],
            "Corrections",
            gives="The two biases, each (..., k).",
            example=_example(
                "corrections(d2=d2, sizes=[30, 40, 50], n_variables=4).apparent",
                "array([0.034, 0.022, 0.021])",
            ),
        ),
        Function(
            "two_class_corrections",
            """`corrections` for one of two classes, in closed form. All arguments broadcast.

            Nothing is measured. Without `order`, a bias that could be off by more than 0.02 is NaN,
            with a warning.""",
            [*TWO_CLASSES, ORDER],
            "many_classes.two_class_corrections",
            ["Corrections", "formulas.two_class_biases"],
            "Corrections",
            gives=f"The two biases, each {BROADCAST}.",
            example="""
            >>> two_class_corrections(n_variables=4, n1=[30, 60], n2=30, d2=4).apparent.round(3)
            array([0.029, 0.016])""",
        ),
        Record(
            "Expansion", "The arrays of Schervish's Theorems 1 and 2, as derived.", basis, "Floats"
        ),
        Function(
            "expansion",
            """The coefficients C, D, F and G and the integrals J, for the last class.

            The coefficients are symmetric in their indices. They need the means to span k - 1
            dimensions, and are NaN otherwise, with a warning.""",
            DESIGN,
            "many_classes.expansion",
            ["Expansion", "formulas.basis"],
            "Expansion",
            gives="The arrays, with their own indices last.",
            example=_example(
                "expansion(d2=d2, sizes=[30, 40, 50], n_variables=4).C1", "array([0.091, 0.079])"
            ),
        ),
        Function(
            "epmc",
            """Each class's expected error under the BCS rule, (..., k), with many variables.

            The answer is within `tolerance` on every valid design of up to 50 classes. It is a
            series that lets n_variables grow with the sizes, plus its remainder as measured on
            fixed training sets. Two classes go as in `two_level.epmc`.""",
            [
                N_VARIABLES,
                replace(N_SITES, default="1"),
                SIZES,
                Parameter(
                    "d2_mean", "Squared distances between the classes' site averages, (..., k, k)."
                ),
                Parameter(
                    "contrast_means",
                    "The class means in whitened, orthonormal contrasts between sites, (..., k, "
                    "contrasts, variables). Those left out are zero.",
                    "ArrayLike | None",
                    "None",
                ),
                PRIORS,
                ORDER,
                Parameter(
                    "tolerance",
                    "The largest absolute error allowed, 0.005 if omitted; not together with "
                    "`order`. One that cannot be met raises ValueError, which gives the least "
                    "that can.",
                    "float | None",
                    "None",
                ),
                PROGRESS,
            ],
            "many_classes.epmc",
            ["formulas.block_limit", "formulas.block_correction", "ERROR"],
            "Floats",
            gives="Each class's expected error, (..., k).",
            example=_example(
                "epmc(d2_mean=d2, sizes=[30, 40, 50], n_variables=30, n_sites=3)",
                "array([0.503, 0.356, 0.356])",
            ),
        ),
        Function(
            "normal_cdf",
            """P(N(0, cov) <= limits) in 1 to 7 dimensions, without random numbers.

            The error is below 1e-8, singular covariances included.""",
            [
                Parameter("limits", "Upper limits, (..., l)."),
                Parameter("cov", "Covariance matrices, (..., l, l)."),
                Parameter(
                    "order",
                    "0 to 4 returns a list: the probability, then its derivatives in the limits "
                    "through that order, as symmetric arrays.",
                    "int | None",
                    "None",
                ),
            ],
            "many_classes.normal_cdf",
            [],
            "Any",
            gives="The probability, (...). With `order`, a list whose entry j has j more axes.",
            example="""
            >>> normal_cdf(limits=[[0, 0], [1, 2]], cov=[[1, 0.5], [0.5, 1]]).round(4)
            array([0.3333, 0.8319])""",
        ),
    ]
    doc = """Rates and errors of linear discriminant analysis with k classes, as derived.

    A series takes up to 8 classes. Leading axes broadcast. A design with a NaN or masked entry
    gives NaN, and an impossible one raises ValueError."""
    imports = [
        "from typing import Any, NamedTuple",
        "from numpy.typing import ArrayLike",
        "from . import _multiclass as formulas\n"
        "from ._runtime.engine.evaluation import Progress, Result\n"
        "from ._runtime.engine.functions import Floats\n"
        "from ._runtime.error_rates import many_classes\n"
        "from ._two_level import ERROR",
    ]
    return module(SOURCE, doc, imports, items)


def outputs() -> dict[str, str]:
    return {"bcs_evaluators/_multiclass.py": _formulas(), "bcs_evaluators/multiclass.py": _public()}
