"""Section 2: two observations given the sample moments."""

from bcs_symbolic.notation.multiclass import A11, A12, A22, n, n_k, p
from bcs_symbolic.notation.two_level import E
from bcs_symbolic.papers.claim import Claim

from .setting import I1, I2, density_expansion

LEMMA_1 = (
    1
    + p / n_k
    - p * (p + 3) / (2 * n)
    - A12 / n_k
    + ((p + 3) / (2 * n) - 1 / (2 * n_k)) * (A11 + A22)
    - A12**2 / (2 * n)
    - (A11**2 + A22**2) / (4 * n)
)

# Were Assumption 1 necessary, the 1/N terms would be in error for three means on a line.
COLLINEAR = {
    name: f"squared error of {term}, written without Sigma^-1, for the means -2, 1 and 0"
    for name, term in [("plugin_mean", "Q3"), ("plugin_var", "the 1/N term of Var(PCCR)")]
}

CLAIMS = [
    Claim(
        id="schervish/assumption-1",
        statement="Assumption 1 is necessary: collinear means spoil the 1/N terms",
        printed=dict.fromkeys(COLLINEAR.values(), 0),
        relation=">",
        prominence=3,
    ),
    Claim(
        id="schervish/2-dimension",
        statement="The theorems' inverse of Sigma needs p >= k - 1",
        printed={"det Sigma at p = 1, k = 3": 0, "det Sigma at p = 2, k = 4": 0},
        prominence=3,
    ),
    Claim(
        id="schervish/2-moments",
        statement="The first two moments of ACCR, from its indicators",
        printed={"E(ACCR)": E(I1), "E(ACCR^2)": E(I1) / n_k + (n_k - 1) / n_k * E(I1 * I2)},
    ),
    density_expansion(
        id="schervish/lemma-1",
        statement="The bracket in the density of two observations given T",
        printed=LEMMA_1,
        scan="the definition of A_ij reads A_ii, with the index i in both factors",
        prominence=1,
    ),
]
