"""What this paper's claims share."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from bcs_symbolic.notation.two_level import contrast_signal, d2, d2_mean, m, n1, n2, r, u
from bcs_symbolic.papers.claim import Claim

from .symbols import total_size

PAPER = "roy-pavlenko"

# Condition A1 lets the sites grow with the sample. Holding them fixed is kinder to the paper.
A1 = (n1, n2, m, u)
FIXED_SITES = (n1, n2, m)

_POWER_SUMS = {contrast_signal(j): 2**j for j in (1, 2, 3, 4)}
EXAMPLE = {m: 10, u: 5, n1: 25, n2: 15, d2: 4, d2_mean: 2} | _POWER_SUMS
SMALL_MATRICES = EXAMPLE | {m: 2, u: 3, r: 1}

_NO_CONTRAST_SIGNAL = dict.fromkeys(_POWER_SUMS, 0)
ONE_SITE = {u: 1} | _NO_CONTRAST_SIGNAL
CASES = {
    "u = 1": ONE_SITE,
    "u = 2": {u: 2},
    "n1 = n2": {n1: n2},
    "the contrasts carry no signal": _NO_CONTRAST_SIGNAL,
}


def with_total(value: Any) -> Any:
    """A formula, or a mapping of them, with n written for n1 + n2 as the paper does."""

    def is_sum_of_sizes(node: sp.Basic) -> bool:
        return node.is_Add and not node.is_Matrix and node.has(n1) and node.is_polynomial(n1, n2)

    def shorten(node: sp.Expr) -> sp.Expr:
        shorter = sp.expand(node.xreplace({n1: total_size - n2}))
        return node if shorter.has(n2) else shorter

    if isinstance(value, Mapping):
        return {label: with_total(part) for label, part in value.items()}
    return value.replace(is_sum_of_sizes, shorten) if isinstance(value, sp.Basic) else value


def claim(
    label: str, statement: str, printed: Any, *, builds_on: Sequence[str] = (), **details: Any
) -> Claim:
    """A claim of this paper. It and its premises are named by their labels alone."""
    details.setdefault("example", EXAMPLE)
    return Claim(
        id=f"{PAPER}/{label}",
        statement=statement,
        printed=with_total(printed),
        builds_on=[f"{PAPER}/{premise}" for premise in builds_on],
        correction=with_total(details.pop("correction", None)),
        **details,
    )


def matrix_claim(label: str, statement: str, printed: Any, **details: Any) -> Claim:
    """A claim about matrices, for which a counter-example should be small."""
    details.setdefault("example", SMALL_MATRICES)
    return claim(label, statement, printed, **details)
