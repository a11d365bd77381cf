"""The formulas as the LaTeX prints them, read back by a parser that shares nothing with it."""

import re
from pathlib import Path

import pytest
import sympy as sp

from bcs_evaluators import two_level
from bcs_symbolic import Phi, derived, evaluator, phi
from bcs_symbolic.theory.two_level import series

GENERATED = Path(__file__).parents[2] / "generated"
TOKEN = re.compile(r"(\\[A-Za-z]+|[A-Za-z])(?:_(\{[^{}]*\}|\w))?|\d+|\S")


def as_sympy(formula):
    """TeX's juxtaposition, fractions, roots and powers, with each subscripted letter a symbol."""
    formula = re.sub(r"\\left|\\right|\\Bigl|\\Bigr", "", formula)
    formula = re.sub(r"\\frac", r"\\over ", formula).replace("}{", "},{")
    functions = {"over": lambda a, b: a / b, "sqrt": sp.sqrt, "Phi": Phi, "phi": phi}
    code, closers, ended = [], [], False
    for match in TOKEN.finditer(formula):
        token, name = match[0], re.sub(r"[\\{}]", "", match[0])
        if ended and (match[1] or token[0].isdigit() or token in "({"):
            code.append("*")
        if name == "over":
            code.append("over(")
            closers.append("fraction")
        elif name in functions:
            code.append(name)
        elif match[1] or token.isdigit():
            code.append(f"S({token})" if token.isdigit() else f"Symbol({name!r}, positive=True)")
        elif token in "({":
            code.append("(")
            closers.append("group")
        elif token in ")}":
            closers.pop()
            whole = closers[-1:] == ["fraction"] and formula[match.end() :][:1] != ","
            code.append("))" if whole and closers.pop() else ")")
        else:
            code.append(token.replace("^", "**"))
        ended = (bool(match[1]) and name not in functions) or token[0].isdigit() or token in ")}"
    return eval("".join(code), functions | {"S": sp.S, "Symbol": sp.Symbol})


def test_the_theorem_as_typeset_is_the_series_of_order_one():
    page = (GENERATED / "latex" / "two_level.tex").read_text().split(r"\newpage")[0]
    lines = re.findall(r"\\formula\{(.+)\}\n", page)
    (_, value), *definitions = (x.split(" = ") for line in lines for x in line.split(r",\qquad "))
    value = as_sympy(value.removesuffix(r" + O\left(n^{-2}\right)"))
    for name, meaning in definitions:
        letter, power = as_sympy(name).as_base_exp()
        value = value.xreplace({letter: as_sympy(meaning) ** (1 / power)})
    names = ["m", "u", "n_1", "n_2", "D_1", "D_-1", "tau_2", "lambda"]
    assert sorted(map(str, value.free_symbols)) == sorted(names)
    arguments = sp.symbols("m u n1 n2 mean contrast tau odds", positive=True)
    plain = value.xreplace({x: arguments[names.index(x.name)] for x in value.free_symbols})
    found = evaluator(plain, arguments)(m=6, u=4, n1=9, n2=14, mean=1.5, contrast=2, tau=10, odds=1)
    design = {"n_variables": 6, "n_sites": 4, "n1": 9, "n2": 14, "d2_mean": 2.25}
    expected = two_level.epmc(
        **design, contrast_spectrum=[3, 1], prior1=0.7310585786300049, order=1
    )
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("order", range(3))
def test_the_shorthands_change_no_value(order):
    point = {"m": 4, "u": 3, "n1": 9, "n2": 14, "d2_mean": 1, "d2_contrast": 3, "log_odds": 2}
    point |= {"c2": 5, "c3": 9}
    short, whole = (
        x.xreplace({s: sp.S(point[s.name]) for s in x.free_symbols}).evalf(30)
        for x in (derived(f"epmc-{order}")["EPMC"], series.epmc(order))
    )
    assert abs(short - whole) < 1e-25


def test_no_code_reaches_the_page():
    for path in [*GENERATED.glob("latex/*.tex"), *GENERATED.glob("reports/*.md")]:
        words = r"Subs\(|d2_|d_\{2|\bc2\b|size\[|too long to typeset"
        assert re.findall(words, path.read_text(encoding="utf-8")) == [], path.name
