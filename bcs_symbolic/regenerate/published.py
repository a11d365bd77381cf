"""bcs_evaluators.published: formulas as their papers print them, right or wrong."""

import sympy as sp

from bcs_symbolic.calculus.rational import normal_form
from bcs_symbolic.notation import multiclass
from bcs_symbolic.notation.two_level import U0, V0, d2, m, n, n1, n2, q, u
from bcs_symbolic.numeric.source import Function, Kernel, Parameter, module
from bcs_symbolic.papers.roy_pavlenko import formulas as roy_pavlenko
from bcs_symbolic.papers.schervish import formulas as schervish

from .parameters import BROADCAST, D2, N1, N2, N_SITES, N_VARIABLES, TWO_CLASSES

_USE_INSTEAD = "\n\nIt is kept for comparison; `two_level.epmc` gives the true error."


# The examples: one design at two distances, and what each formula gives there.
_DESIGN = {"n_variables": 10, "n_sites": 8, "n1": 20, "n2": 20, "d2": [2, 4]}
_SHOWN = {
    "roy_pavlenko_limit": "array([0.395, 0.314])",
    "roy_pavlenko_epmc": "array([0.399, 0.32 ])",
    "kubokawa_limit": "array([0.31 , 0.221])",
    "mclachlan_difference": "array([0.002, 0.003])",
    "okamoto_error": "array([0.318, 0.218])",
}


def _function(
    name: str, doc: str, parameters: list[Parameter], driver: str, *first: str
) -> Function:
    design = ", ".join(f"{p.name}={_DESIGN[p.name]}" for p in parameters if p.name in _DESIGN)
    return Function(
        name,
        doc,
        parameters,
        f"two_class.{driver}",
        [*first, f"_{name}"],
        gives=f"The formula's value, {BROADCAST}.",
        example=f">>> {name}({design}).round(3)\n{_SHOWN[name]}",
    )


def _roy_pavlenko(name: str, doc: str, formula: sp.Expr, terms: dict) -> list[Kernel | Function]:
    # The same formula in fewer operations: n - 2 is `gain` times q, and U0 is gamma0 times sd.
    df, spare, gain, gamma0 = sp.symbols("df spare gain gamma0")
    sd = sp.Symbol("sd", positive=True)
    steps = {df: n - 2, spare: df - m, q: sp.Piecewise((spare, spare > 0), (sp.nan, True))}
    steps[gain] = df / q

    def shortened(term: sp.Expr) -> sp.Expr:
        def shortest(part: sp.Expr) -> sp.Expr:
            forms = normal_form(part.xreplace({n1: gain * q + 2 - n2})), normal_form(part), part
            return min(forms, key=sp.count_ops)

        return term.replace(lambda part: part.is_Add and not part.has(d2), shortest)

    terms = {key: shortened(value) for key, value in terms.items()}
    steps |= {U0: terms[U0], V0: terms[V0], sd: sp.sqrt(V0), gamma0: U0 / sd}
    result = formula.xreplace(terms | {U0: gamma0 * sd, V0: sd**2})
    has_sites = terms[U0].has(u)
    inputs = [m, *[u] * has_sites, n1, n2, d2]
    parameters = [N_VARIABLES, *[N_SITES] * has_sites, N1, N2, D2]
    return [
        _function(name, doc + _USE_INSTEAD, parameters, "printed_formula"),
        Kernel(f"_{name}", f"The arithmetic of `{name}`.", inputs, result, steps),
    ]


def _fixed_dimension(name: str, doc: str, formula: sp.Expr) -> list[Kernel | Function]:
    symbols = multiclass.p, multiclass.n_1, multiclass.n_k, multiclass.Delta, multiclass.log_odds
    steps = {multiclass.n: multiclass.n_1 + multiclass.n_k - 2}
    return [
        _function(name, doc, TWO_CLASSES, "fixed_dimension_formula", "None"),
        Kernel(f"_{name}", f"The arithmetic of `{name}`.", symbols, formula, steps),
    ]


def _mclachlan() -> list[Kernel | Function]:
    doc = """McLachlan's mean apparent less mean plug-in correct-classification rate, to O(1/N).

    It is for population 2 at equal priors, as Schervish's (4.1) quotes it."""
    total = n1 + n2 - 2
    formula = schervish.MCLACHLAN.xreplace({multiclass.n_k: n2, multiclass.n: total})
    steps = {multiclass.Delta: sp.sqrt(d2)}
    return [
        _function("mclachlan_difference", doc, [N1, N2, D2], "printed_formula"),
        Kernel(
            "_mclachlan_difference",
            "The arithmetic of `mclachlan_difference`.",
            [n1, n2, d2],
            formula,
            steps,
        ),
    ]


def outputs() -> dict[str, str]:
    items = [
        *_roy_pavlenko(
            "roy_pavlenko_limit",
            "Roy and Pavlenko's limit Phi(gamma_0) of the error of population 1, at equal priors.",
            roy_pavlenko.LIMIT,
            roy_pavlenko.TERMS,
        ),
        *_roy_pavlenko(
            "roy_pavlenko_epmc",
            "Roy and Pavlenko's Theorem 2 as their tables use it, with q^2 for (1 + q_2)^2.",
            roy_pavlenko.THEOREM_2,
            roy_pavlenko.TERMS,
        ),
        *_roy_pavlenko(
            "kubokawa_limit",
            "The one-site limit of Kubokawa, Hyodo and Srivastava, as Roy and Pavlenko quote it.",
            roy_pavlenko.LIMIT,
            roy_pavlenko.KUBOKAWA,
        ),
        *_mclachlan(),
        *_fixed_dimension(
            "okamoto_error",
            "Okamoto's expected error to O(1/N) with n_variables fixed, as others quote it.",
            schervish.OKAMOTO,
        ),
    ]
    doc = """Formulas as their papers print them. `bcs-symbolic verify` says which are right.

    All arguments broadcast. NaN or masked entries give NaN, and an impossible design raises
    ValueError."""
    imports = [
        "from numpy.typing import ArrayLike",
        "from ._runtime.engine.evaluation import Result\n"
        "from ._runtime.engine.functions import Functions, Real\n"
        "from ._runtime.error_rates import two_class",
    ]
    return {"bcs_evaluators/published.py": module("bcs_symbolic.papers", doc, imports, items)}
