"""Formulas for reading: LaTeX whose long lines can break, and plain text."""

import re
import sys
import textwrap
from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from bcs_symbolic.disk import BANNER
from bcs_symbolic.notation import LATEX_NAMES, RAISED_INDICES, Phi

# A sum with more symbols than this stays out of fractions and sized brackets, which cannot break.
_LONG = 14
_SHORT = 56  # characters of LaTeX in an equation that can share its line


def _length(expression: sp.Basic) -> int:
    return sum(node.is_Symbol or node.is_Function for node in sp.preorder_traversal(expression))


def _is_long(factor: sp.Expr) -> bool:
    base = factor.base if factor.is_Pow else factor
    return base.is_Add and _length(base) > _LONG


class _PositiveFirst(Printer):
    def _as_ordered_terms(self, expr: sp.Add, order: Any = None) -> list[sp.Expr]:
        """A sum starts with its term in Phi, or else with a positive one: n - m, not -m + n."""
        terms = super()._as_ordered_terms(expr, order)
        first = min(terms, key=lambda x: (not isinstance(x, Phi), x.could_extract_minus_sign()))
        return [first, *(term for term in terms if term is not first)]


class _Latex(_PositiveFirst, LatexPrinter):
    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        name = re.sub(r"^k(\d+)_(\d+)$", r"\\kappa_{\1,\2}", expr.name)
        return LATEX_NAMES.get(expr.name) or (
            name if name != expr.name else super()._print_Symbol(expr, style)
        )

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        script = "^" if expr.base.name in RAISED_INDICES else "_"
        return f"{self._print(expr.base.label)}{script}{{{self._juxtapose(expr.indices)}}}"

    def _juxtapose(self, parts: Iterable[sp.Basic]) -> str:
        return " ".join(map(self._print, parts))

    def _print_Sum(self, expr: sp.Sum) -> str:
        if any(low != 1 or not high.is_Symbol for _, low, high in expr.limits):
            return super()._print_Sum(expr)
        indices = ",".join(sorted(map(self._print, expr.variables)))
        return rf"\sum_{{{indices}}} {self.parenthesize(expr.function, 50, strict=True)}"

    def _print_Mul(self, expr: sp.Mul) -> str:
        long = [factor for factor in expr.args if _is_long(factor)]
        sums = [factor for factor in expr.args if isinstance(factor, sp.Sum)]
        rest = sp.Mul(*(factor for factor in expr.args if factor not in long + sums))
        if not long + sums:
            return super()._print_Mul(expr)
        start = "" if rest == 1 else "- " if rest == -1 else self.parenthesize(rest, 40) + " "
        return start + " ".join([*map(self._bracketed, long), *map(self._print, sums)])

    def _print_Pow(self, expr: sp.Pow) -> str:
        # A symbol that is typeset as a square, such as s^2, takes a power in its own exponent.
        if expr.base.is_Symbol and expr.exp.is_Integer and expr.exp > 0:
            name = self._print(expr.base)
            if name.endswith("^2"):
                return f"{name[:-1]}{{{2 * expr.exp}}}"
        return self._bracketed(expr) if _is_long(expr) else super()._print_Pow(expr)

    def _bracketed(self, factor: sp.Expr) -> str:
        base, exponent = factor.as_base_exp()
        power = "" if exponent == 1 else f"^{{{exponent}}}"
        return rf"\Bigl({self._print(base)}\Bigr){power}"

    def _print_Function(self, expr: sp.Function, exp: Any = None) -> str:
        if _length(expr) <= 2 * _LONG:
            return super()._print_Function(expr, exp)
        power = f"^{{{exp}}}" if exp else ""
        name = self._hprint_Function(type(expr).__name__)
        return rf"{name}\Bigl({', '.join(map(self._print, expr.args))}\Bigr){power}"

    def _print_E(self, expr: sp.Function, exp: Any = None) -> str:
        return rf"\mathrm{{E}}({self._print(expr.args[0])})" + (f"^{{{exp}}}" if exp else "")

    def _print_str(self, text: str) -> str:
        return text


class _Text(_PositiveFirst, StrPrinter):
    def _print_Sum(self, expr: sp.Sum) -> str:
        if any(low != 1 or not high.is_Symbol for _, low, high in expr.limits):
            return super()._print_Sum(expr)
        return f"sum[{','.join(sorted(map(str, expr.variables)))}]({self._print(expr.function)})"

    def _print_KroneckerDelta(self, expr: sp.KroneckerDelta) -> str:
        return f"delta[{self.stringify(expr.args, ', ')}]"


def latex(expression: Any) -> str:
    return _Latex().doprint(expression)


def text(expression: Any) -> str:
    return _Text().doprint(expression)


def _shown(markdown: str, plain: str, hanging: str = "") -> None:
    if "ipykernel" in sys.modules:
        notebook = sys.modules["IPython.display"]
        notebook.display(notebook.Markdown(markdown))
    else:
        print(textwrap.fill(plain, 79, subsequent_indent=hanging, break_on_hyphens=False))


def tell(prose: str) -> None:
    """Print a paragraph of a derivation, to fit a terminal."""
    print()
    _shown(" ".join(prose.split()), " ".join(prose.split()))


def say(label: str, expression: Any) -> None:
    """Print a labelled formula, typeset if this is a notebook."""
    # A line may break between terms, but not inside an index.
    plain = text(expression).replace(", ", ",")
    _shown(f"`{label}` = ${latex(expression)}$", f"  {label} = {plain}", " " * 6)


def escaped(prose: str) -> str:
    """Prose with `$...$` formulas in it, made safe for LaTeX."""
    pieces = prose.split("$")
    pieces[::2] = [re.sub(r"([_%&#])", r"\\\1", piece) for piece in pieces[::2]]
    return "$".join(pieces)


def equations(formulas: Iterable[tuple[str, sp.Basic]]) -> list[str]:
    """Each label with its formula. Short ones share a line."""
    lines: list[list[str]] = []
    for label, expression in formulas:
        line = f"{label} = {latex(expression)}"
        if lines and len(lines[-1]) < 4 and max(map(len, [line, *lines[-1]])) <= _SHORT:
            lines[-1].append(line)
        else:
            lines.append([line])
    return [r",\qquad ".join(line) for line in lines]


def document(source: str, title: str, introduction: str, body: Iterable[str]) -> str:
    preamble = [
        f"% {BANNER} from {source}; do not edit.",
        r"\documentclass{article}",
        r"\usepackage{amsmath,amssymb}",
        r"\usepackage[margin=1.9cm]{geometry}",
        r"\setlength{\parindent}{0pt}\setlength{\parskip}{4pt}\setlength{\lineskip}{5pt}",
        # Set inline, with a hanging indent, so that TeX breaks it wherever the page ends.
        r"\newcommand{\formula}[1]{{\refstepcounter{equation}\raggedright\leftskip=5em"
        r"\hskip-5em\makebox[3em][l]{(\theequation)}$\displaystyle #1$\par}}",
        r"\begin{document}",
        rf"{{\LARGE {escaped(title)}}}",
    ]
    return "\n\n".join(["\n".join(preamble), escaped(introduction), *body, "\\end{document}\n"])
