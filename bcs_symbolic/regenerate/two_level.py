"""bcs_evaluators.two_level and bcs_evaluators.blocks: the public functions for two classes."""

from dataclasses import replace

from bcs_symbolic.numeric.source import Function, Parameter, Record, module

from .parameters import BROADCAST, D2, N1, N2, N_SITES, N_VARIABLES, POPULATION, PRIOR1, PROGRESS
from .two_level_kernels import ORDERS, SOURCE, kernels, needed_df

_SITES = [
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
]
_BLOCKS = [
    Parameter("blocks", "The independent blocks of the covariance.", "Sequence[Block]"),
    N1,
    N2,
]
_ACCURACY = [
    Parameter(
        "order",
        f"0 to {ORDERS[-1]} returns the series through n^-order as it is, even outside [0, 1]. "
        "Its remainder is O(n^-(order + 1)) as n1, n2 and n_variables grow together.",
        "int | None",
        "None",
    ),
    Parameter(
        "tolerance",
        "The largest absolute error allowed, 0.0002 if omitted; not together with `order`. It may "
        "go down to 1e-9 where each block has one column or one variable. One that cannot be met "
        "raises ValueError, which gives the least that can.",
        "float | None",
        "None",
    ),
    PROGRESS,
]
_METHOD = """

The answer is within `tolerance` on every valid design. It comes from the series where that has
plainly converged, and elsewhere from the law of the score."""
_BROADCASTING = """

All arguments broadcast. NaN or masked entries give NaN, and an impossible design raises
ValueError."""


def _rates(design: list[Parameter], reader: str, epmc: str, auc: str) -> list[Function]:
    """`epmc` and `auc` are the examples."""
    return [
        Function(
            "epmc",
            "Expected probability that the trained rule misclassifies a subject of one population."
            + _METHOD,
            [*design, PRIOR1, POPULATION, *_ACCURACY],
            "two_class_error.epmc",
            ["formulas.ERROR", f"two_class.{reader}"],
            gives=f"The expected error, {BROADCAST}.",
            example=epmc,
        ),
        Function(
            "auc",
            "Expected area under the trained rule's ROC curve: the chance that it scores a subject "
            "of population 1 above one of population 2." + _METHOD,
            [*design, *_ACCURACY],
            "two_class_error.auc",
            ["formulas.AUC", f"two_class.{reader}"],
            gives=f"The expected area, {BROADCAST}.",
            example=auc,
        ),
    ]


def _module(doc: str, imports: str, items: list) -> str:
    groups = [
        imports + "from typing import NamedTuple",
        "from numpy.typing import ArrayLike",
        "from . import _two_level as formulas\n"
        "from ._runtime.engine.evaluation import Progress, Result\n"
        "from ._runtime.error_rates import two_class, two_class_error",
    ]
    return module(SOURCE, doc + _BROADCASTING, groups, items)


def _two_level() -> str:
    meanings = ["Mean of U", "Mean of V", "Variance of U", "Variance of V", "Covariance of U and V"]
    fields = {
        name: f"{meaning}. Exists where n1 + n2 - 2 - n_variables is at least {df}."
        for (name, df), meaning in zip(needed_df().items(), meanings, strict=True)
    }
    items = [
        *_rates(
            _SITES,
            "with_sites",
            """>>> epmc(n_variables=10, n_sites=8, n1=[10, 40], n2=[10, 40], d2_mean=4).round(3)
            array([0.318, 0.241])""",
            """>>> auc(n_variables=10, n_sites=8, n1=[10, 40], n2=[10, 40], d2_mean=4).round(3)
            array([0.752, 0.841])""",
        ),
        Record("Moments", "Moments of U and V over training sets.", fields),
        Function(
            "moments",
            """Exact moments of U and V, where a trained rule's error is Phi(U / sqrt(V)).

            U includes the prior log odds. A moment that does not exist is NaN, with a warning.""",
            [*_SITES, PRIOR1, POPULATION],
            "two_class.moments",
            ["Moments", "formulas.block_moments", str(tuple(needed_df().values()))],
            returns="Moments",
            gives=f"The five moments, each {BROADCAST}.",
            example=""">>> moments(n_variables=5, n1=[20, 80], n2=20, d2_mean=4).mean_u.round(3)
            array([-2.375, -2.23 ])""",
        ),
        Function(
            "bayes_error",
            "Error of the rule that knows the parameters, on subjects of one population. Exact.",
            [D2, PRIOR1, POPULATION],
            "two_class.bayes_error",
            ["formulas.bayes_error"],
            gives=f"The error, {BROADCAST}.",
            example=""">>> bayes_error(d2=[1, 4]).round(4)
            array([0.3085, 0.1587])""",
        ),
    ]
    doc = "Errors of the two-class linear rule under block compound symmetry, as derived."
    return _module(doc, "", items)


def _blocks() -> str:
    block = Record(
        "Block",
        "Columns that share one covariance estimate, with columns * (n1 + n2 - 2) degrees of "
        "freedom.",
        {
            "n_variables": "The variables in each column. At most the degrees of freedom.",
            "columns": "How many columns share the estimate. A block without any adds nothing.",
            "spectrum": "The eigenvalues of the whitened mean difference times its transpose, on "
            "the last axis. They sum to the block's part of the squared Mahalanobis distance, and "
            "at most min(n_variables, columns) are not zero.",
        },
        "ArrayLike",
        {"columns": "1", "spectrum": "()"},
    )
    doc = "Errors of the two-class linear rule whose covariance splits into independent blocks."
    diagonal = """
    >>> diagonal = [Block(n_variables=1, spectrum=[d2]) for d2 in (2, 1, 0)]
    >>> {}(blocks=diagonal, n1=[10, 40], n2=10).round(3)
    {}"""
    examples = (
        diagonal.format("epmc", "array([0.221, 0.197])"),
        diagonal.format("auc", "array([0.867, 0.877])"),
    )
    items = [block, *_rates(_BLOCKS, "with_blocks", *examples)]
    return _module(doc, "from collections.abc import Sequence\n", items)


def outputs() -> dict[str, str]:
    modules = {"_two_level": kernels(), "two_level": _two_level(), "blocks": _blocks()}
    return {f"bcs_evaluators/{name}.py": text for name, text in modules.items()}
