"""The abstract and section 1, whose statements section 8 repeats."""

from bcs_symbolic.notation.two_level import m, u

from .setting import claim

CLAIMS = [
    claim(
        "parameter-count",
        "The number of unknown covariance parameters",
        {"BCS": m * (m + 1), "unstructured": m * u * (m * u + 1) / 2},
        prominence=3,
        where="§1",
    ),
    claim(
        "least-n",
        "The least n the rule needs, given as n > m",
        m + 1,
        where="§1 and §8",
        source="implied",
        kind="misprint",
        note="The rule needs one subject more than n > m grants. From §5 on the paper works "
        "with q = n - m - 2.",
    ),
    claim(
        "growth-of-u",
        "A1 lets u grow as n^a with a above 1",
        1,
        relation=">",
        prominence=3,
        where="Abstract, §8 and A1",
        source="ours",
        note="Under A1, u is of the same order as n. It may be a larger multiple of n, which "
        "is how we read the faster growth that the paper speaks of.",
    ),
]
