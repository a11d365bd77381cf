"""Section 1: the Bayes rule and the sample rule."""

import sympy as sp

from bcs_symbolic.papers.claim import Claim

from .setting import V, W, X, form, mu_i, mu_j, pi_i, pi_j, pi_k, xbar_i, xbar_k

SAMPLE_RULE = (
    sp.log(pi_i / pi_k)
    + form(xbar_i - xbar_k, W, X)
    + (form(xbar_k, W, xbar_k) - form(xbar_i, W, xbar_i)) / 2
)

CLAIMS = [
    Claim(
        id="schervish/1.1",
        statement="The Bayes rule's log odds of class i against class j",
        printed=sp.log(pi_i / pi_j)
        + form(mu_i - mu_j, V, X)
        + (form(mu_j, V, mu_j) - form(mu_i, V, mu_i)) / 2,
        where="§1, (1.1)",
    ),
    Claim(
        id="schervish/1.2",
        statement="The sample rule's statistic for class i against class k",
        printed=SAMPLE_RULE,
        where="§1, (1.2)",
    ),
    Claim(
        id="schervish/1.3",
        statement="A linear map of the data, as to V = I, leaves (1.2) as it is",
        printed=SAMPLE_RULE,
        builds_on=["schervish/1.2"],
        where="§1, (1.3)",
    ),
]
