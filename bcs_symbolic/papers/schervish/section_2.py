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

COLLINEAR = {
    name: f"error of {term} for the means -2, 1 and 0"
    for name, term in [("plugin_mean", "Q3"), ("plugin_var", "the 1/N term of Var(PCCR)")]
}

CLAIMS = [
    Claim(
        id="schervish/assumption-1",
        statement="The theorems need Assumption 1: without it Sigma is singular",
        printed={"det Sigma, three means on a line": 0, "det Sigma, four in a plane": 0},
        prominence=3,
        where="§2, Assumption 1",
    ),
    Claim(
        id="schervish/collinear-means",
        statement="Written without Sigma^-1, our 1/N terms extend to means on a line",
        printed=dict.fromkeys(COLLINEAR.values(), 0),
        where="§2, beyond Assumption 1",
        source="ours",
        prominence=3,
    ),
    density_expansion(
        id="schervish/2.2",
        statement="The integral of Lemma 1's remainder G",
        printed=0,
        where="§2, (2.2)",
        reading="checked only where Omega is the whole space",
    ),
    Claim(
        id="schervish/2-dimension",
        statement="The theorems' inverse of Sigma needs p >= k - 1",
        printed={"det Sigma at p = 1, k = 3": 0, "det Sigma at p = 2, k = 4": 0},
        prominence=3,
        where="§2, after Assumption 1",
    ),
    Claim(
        id="schervish/2-moments",
        statement="The first two moments of ACCR, from its indicators",
        printed={"E(ACCR)": E(I1), "E(ACCR^2)": E(I1) / n_k + (n_k - 1) / n_k * E(I1 * I2)},
        where="§2, before Lemma 1",
    ),
    density_expansion(
        id="schervish/lemma-1",
        statement="The bracket in the density of two observations given T",
        printed=LEMMA_1,
        scan="the definition of A_ij reads A_ii, with the index i in both factors",
        prominence=1,
        where="§2, Lemma 1",
    ),
]
