"""The abstract and section 1, whose statements section 8 repeats."""

from bcs_symbolic.notation.two_level import m, u

from .setting import claim

CLAIMS = [
    claim(
        "parameter-count",
        "The number of unknown covariance parameters",
        {"BCS": m * (m + 1), "unstructured": m * u * (m * u + 1) / 2},
        prominence=3,
    ),
    claim("least-n", "The least n the rule needs, given as n > m", m + 1),
    claim(
        "growth-of-u",
        "Under A1, u may grow as n^a with a above 1",
        1,
        relation=">",
        prominence=3,
    ),
]
