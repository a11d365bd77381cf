"""How large a moment may be, so that a hopeless one is refused before any work is done."""

from collections import Counter
from math import factorial, prod

import sympy as sp

from bcs_symbolic.calculus.laws import Covariance, Normal, RandomMatrix, Wishart

from .diagrams import Alphabet, Diagram, Terms

MAX_ORDER = 24
MAX_WHITE_TRACE_ORDER = 20
MAX_TRACE_ORDER = 14
MAX_DISTINCT_ORDER = 7


def check_order(alphabet: Alphabet, terms: Terms) -> None:
    """The order counts the factors W or W^-1 of one Wishart, or the pairs of one Gaussian."""
    letters: dict[RandomMatrix, set[int]] = {}
    for number, letter in enumerate(alphabet.letters):
        if isinstance(letter.value, RandomMatrix):
            letters.setdefault(letter.value, set()).add(number)
    for matrix, numbers in letters.items():
        parts = (tuple([x for x in diagram if not numbers.isdisjoint(x)]) for diagram in terms)
        for words in dict.fromkeys(parts):
            _check_words(alphabet, matrix, numbers, words)


def _check_words(alphabet: Alphabet, matrix: RandomMatrix, own: set[int], words: Diagram) -> None:
    counts = [sum(map(own.__contains__, word)) for word in words]
    order = sum(counts) // (2 if isinstance(matrix, Normal) else 1)
    if order <= MAX_DISTINCT_ORDER:
        return
    others = [alphabet.letters[x] for x in set().union(*words) - own]
    limit, kind = MAX_ORDER, ""
    if isinstance(matrix, Wishart) and max(counts, default=0) > 1:
        white = isinstance(Covariance.of(matrix.scale).matrix, sp.Identity) and not others
        limit = MAX_WHITE_TRACE_ORDER if white else MAX_TRACE_ORDER
        kind = f" where a trace holds {matrix} more than once"
    # Each stretch of other letters is a place that tells one pairing from another, unless the
    # stretches are the same few vectors over and over.
    gaps = sum(x in own and word[i - 1] not in own for word in words for i, x in enumerate(word))
    symmetry = prod(factorial(copies) * 2 ** (copies - 1) for copies in Counter(words).values())
    few_vectors = all(1 in x.shape for x in others) and len({x.value for x in others}) <= 3
    if not few_vectors and _pairings(min(gaps, order)) > symmetry * _pairings(MAX_DISTINCT_ORDER):
        limit, kind = MAX_DISTINCT_ORDER, " where distinct matrices stand between its factors"
    if order > limit:
        raise ValueError(f"order {order} in {matrix} is past the limit of {limit}{kind}")


def _pairings(order: int) -> int:
    return prod(range(1, 2 * order, 2))
