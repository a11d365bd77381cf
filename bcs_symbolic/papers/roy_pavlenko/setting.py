"""What this paper's claims share."""

from functools import partial

from bcs_symbolic.notation.two_level import contrast_signal, d2_mean, m, n1, n2, u
from bcs_symbolic.papers.claim import Claim

# Condition A1 lets the sites grow with the sample. Holding them fixed is kinder to the paper.
A1 = (n1, n2, m, u)
FIXED_SITES = (n1, n2, m)

_POWER_SUMS = [contrast_signal(j) for j in (1, 2, 3, 4)]
EXAMPLE = {m: 10, u: 5, n1: 25, n2: 15, d2_mean: 2} | {
    c: 2**j for j, c in enumerate(_POWER_SUMS, 1)
}
CASES = {
    "u = 1": {u: 1} | dict.fromkeys(_POWER_SUMS, 0),
    "u = 2": {u: 2},
    "n1 = n2": {n1: n2},
    "no contrast signal": dict.fromkeys(_POWER_SUMS, 0),
}

claim = partial(Claim, example=EXAMPLE, cases=CASES)
