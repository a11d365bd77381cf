"""How large a moment may be, so that a hopeless one is refused before any work is done."""

from collections import Counter
from math import factorial, prod

import sympy as sp

from .diagrams import Alphabet, Diagram, Terms
from .random_matrices import Normal, RandomMatrix, Wishart
from .stein_haff import MAX_TRACE_ORDER

MAX_ORDER = 24
MAX_DISTINCT_ORDER = 7
MAX_DIAGRAMS = 400_000


def check_size(count: int) -> None:
    if count > MAX_DIAGRAMS:
        raise ValueError(f"this moment needs more than {MAX_DIAGRAMS:,} terms, which is the limit")


def check_order(alphabet: Alphabet, terms: Terms) -> None:
    """The order counts the factors W or W^-1 of one Wishart, or the pairs of one Gaussian."""
    letters: dict[RandomMatrix, set[int]] = {}
    for number, letter in enumerate(alphabet.letters):
        if isinstance(letter.value, RandomMatrix):
            letters.setdefault(letter.value, set()).add(number)
    for matrix, numbers in letters.items():
        for diagram in terms:
            words = tuple(word for word in diagram if not numbers.isdisjoint(word))
            _check_words(matrix, numbers, words)


def _check_words(matrix: RandomMatrix, numbers: set[int], words: Diagram) -> None:
    per_order = 2 if isinstance(matrix, Normal) else 1
    counts = [sum(letter in numbers for letter in word) for word in words]
    order = sum(counts) // per_order
    limit, kind = MAX_ORDER, ""
    if isinstance(matrix, Wishart) and max(counts, default=0) > 1:
        limit, kind = MAX_TRACE_ORDER, f" where a trace holds {matrix} more than once"
    # Each stretch of other letters is a place that tells one pairing from another.
    gaps = sum(x in numbers and w[i - 1] not in numbers for w in words for i, x in enumerate(w))
    symmetry = prod(factorial(copies) * 2 ** (copies - 1) for copies in Counter(words).values())
    if _pairings(min(gaps, order)) > symmetry * _pairings(MAX_DISTINCT_ORDER):
        limit, kind = MAX_DISTINCT_ORDER, " where the factors between are distinct"
    if order > limit:
        raise ValueError(f"order {order} in {matrix} is past the limit of {limit}{kind}")


def _pairings(order: int) -> int:
    return int(sp.factorial2(2 * order - 1))
