"""The expectation of a combination of diagrams, one independent random matrix at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import sympy as sp

from . import stein_haff
from .diagrams import (
    Alphabet,
    Diagram,
    Letter,
    Place,
    Role,
    Terms,
    Word,
    check_size,
    collect,
    join,
    places,
)
from .random_matrices import Normal, Wishart

Step = Iterator[tuple[Diagram, Fraction | int]]


class Weight(NamedTuple):
    """A polynomial in t, highest coefficient first, over the poles of one degree."""

    t: sp.Expr
    degree: int
    numerator: tuple[int, ...]


class Covariance(NamedTuple):
    """A scale or covariance, split so that Sigma / n still cancels against Sigma^-1."""

    factor: sp.Expr
    matrix: sp.MatrixExpr

    @classmethod
    def of(cls, matrix: sp.MatrixExpr) -> "Covariance":
        if isinstance(matrix, sp.MatMul):
            factor, matrices = matrix.as_coeff_matrices()
            return cls(factor, matrices[0] if len(matrices) == 1 else sp.MatMul(*matrices))
        return cls(sp.S.One, matrix)

    def letter(self, alphabet: Alphabet, inverted: bool = False) -> Word:
        if isinstance(self.matrix, sp.Inverse):
            return (alphabet.matrix(self.matrix.arg, not inverted),)
        return (alphabet.matrix(self.matrix, inverted),)

    def scalars(self, alphabet: Alphabet, power: int = 1) -> Diagram:
        if self.factor == 1:
            return ()
        return (alphabet.scalar(self.factor ** sp.sign(power), Role.SCALAR),) * abs(power)


def integrate(alphabet: Alphabet, terms: Terms) -> Terms:
    matrices = list(dict.fromkeys(letter.value for letter in alphabet.letters))
    # Gaussian matrices go first, since they only shorten words. Vectors go last, since they cut
    # words into bilinear forms, which leave the Wisharts few pairings to tell apart.
    randoms = [matrix for matrix in matrices if isinstance(matrix, Normal | Wishart)]
    for matrix in sorted(randoms, key=lambda x: (x.cols == 1, isinstance(x, Wishart))):
        if isinstance(matrix, Normal):
            terms = _gaussian(alphabet, terms, matrix)
        else:
            terms = _inverse_wishart(alphabet, _wishart(alphabet, terms, matrix), matrix)
    return terms


def _eliminate(terms: Terms, letters: Word, step: Callable[[Diagram, list[Place]], Step]) -> Terms:
    """Apply a rule that removes some of `letters` until none is left, merging like terms."""
    done: list[tuple[Diagram, Fraction | int]] = []
    while terms:
        following = []
        for diagram, coefficient in terms.items():
            found = list(places(diagram, letters))
            if found:
                # Staying in the longest word keeps the intermediate diagrams few.
                found.sort(key=lambda place: -len(diagram[place[0]]))
                following += [(new, coefficient * count) for new, count in step(diagram, found)]
            else:
                done.append((diagram, coefficient))
        terms = collect(following)
        check_size(len(terms))
    return collect(done)


def pairing(
    alphabet: Alphabet, normal: Normal
) -> tuple[Word, Callable[[Diagram, Place, Place], Diagram]]:
    """A Gaussian's letters, and the rule that puts their covariance for two of them."""
    z = alphabet.matrix(normal)
    laws = Covariance.of(normal.cov), Covariance.of(normal.column_cov)
    rows, columns = (law.letter(alphabet) for law in laws)
    factors = join(*(law.scalars(alphabet) for law in laws))

    def pair(diagram: Diagram, a: Place, b: Place) -> Diagram:
        first, second = (diagram[i][p] for i, p in (a, b))
        u, v = (rows, columns) if first == z else (columns, rows)
        parallel, crossed, others = alphabet.rewire(diagram, a, b, u, v)
        return alphabet.close(parallel if first == second else crossed, others + factors)

    return (z, *alphabet.transpose((z,))), pair


def _gaussian(alphabet: Alphabet, terms: Terms, normal: Normal) -> Terms:
    """Isserlis's theorem: pair one centred factor with each of the others."""
    letters, pair = pairing(alphabet, normal)

    def step(diagram: Diagram, found: list[Place]) -> Step:
        if len(found) % 2 == 0:
            yield from ((pair(diagram, found[0], partner), 1) for partner in found[1:])

    return _eliminate(terms, letters, step)


def _wishart(alphabet: Alphabet, terms: Terms, wishart: Wishart) -> Terms:
    """Stein's identity for W, a sum of df Gaussian squares, removes its positive powers:

    E[W_ab f] = df Sigma_ab E[f] + E[sum_cd (W_ac Sigma_bd + W_ad Sigma_bc) df/dW_cd].
    """
    w, x = alphabet.matrix(wishart), alphabet.matrix(wishart, inverted=True)
    identity = alphabet.matrix(sp.Identity(wishart.rows))
    scale = Covariance.of(wishart.scale)
    sigma, factors = scale.letter(alphabet), scale.scalars(alphabet)
    df = (alphabet.scalar(wishart.df, Role.PARAMETER),)

    def step(diagram: Diagram, found: list[Place]) -> Step:
        first, *partners = found
        yield join(alphabet.replace(diagram, first, sigma), factors, df), 1
        derivatives = [(place, (w,), sigma, 1) for place in partners]
        derivatives += [(place, (identity,), (*sigma, x), -1) for place in places(diagram, [x])]
        for place, u, v, sign in derivatives:
            parallel, crossed, others = alphabet.rewire(diagram, first, place, u, v)
            yield alphabet.close(parallel, others + factors), sign
            yield alphabet.close(crossed, others + factors), sign

    return _eliminate(terms, (w,), step)


def _inverse_wishart(alphabet: Alphabet, terms: Terms, wishart: Wishart) -> Terms:
    x = alphabet.matrix(wishart, inverted=True)
    scale = Covariance.of(wishart.scale)
    t = wishart.df - wishart.rows - 1
    moments: dict[Diagram, list[Diagram]] = {(): [()]}

    def moment(words: Diagram) -> list[Diagram]:
        if words not in moments:
            degree = sum(word.count(x) for word in words)
            rule = _by_traces if _is_trace_product(words, x) else _by_pairings
            factors = scale.scalars(alphabet, -degree)
            moments[words] = [
                join(new, factors, (alphabet.scalar(Weight(t, degree, numerator), Role.WEIGHT),))
                for new, numerator in rule(alphabet, words, x, scale)
            ]
        return moments[words]

    def step() -> Step:
        for diagram, coefficient in terms.items():
            constant = tuple(word for word in diagram if x not in word)
            for new in moment(tuple(word for word in diagram if x in word)):
                yield join(constant, new), coefficient

    return collect(step())


def _split(word: Word, x: int) -> tuple[int, Word]:
    """The length of a run of X in a cyclic word, and the rest of the word."""
    start = next((i for i, letter in enumerate(word) if letter == x != word[i - 1]), 0)
    word = word[start:] + word[:start]
    run = next((i for i, letter in enumerate(word) if letter != x), len(word))
    return run, word[run:]


def _is_trace_product(words: Diagram, x: int) -> bool:
    """Whether this is tr(X^a A) prod tr X^j, which `stein_haff` has without any pairings."""
    runs, tails = zip(*(_split(word, x) for word in words), strict=True)
    mixed = [tail for tail in tails if tail]
    plain = len(mixed) <= 1 and not any(x in tail for tail in mixed)
    return plain and max(runs) > 1


def _by_traces(
    alphabet: Alphabet, words: Diagram, x: int, scale: Covariance
) -> Iterator[tuple[Diagram, tuple[int, ...]]]:
    *rest, (a, tail) = sorted((_split(word, x) for word in words), key=lambda s: (s[1], s[0]))
    y = scale.letter(alphabet, inverted=True)
    white = isinstance(scale.matrix, sp.Identity)
    parts = tuple(run for run, _ in rest)
    layers = stein_haff.matrix_moments(a + sum(parts), white)[a, parts]
    numerators: dict[tuple[int, ...], list[int]] = defaultdict(lambda: [0] * len(layers))
    for i, layer in enumerate(layers):
        for powers, coefficient in layer.terms():
            numerators[powers][i] = int(coefficient)
    for (power, *counts), numerator in numerators.items():
        traces = [y * j for j, count in enumerate(counts, 1) for _ in range(count)]
        yield alphabet.close([y * max(power, 1) + tail, *traces]), tuple(numerator)


def _by_pairings(
    alphabet: Alphabet, words: Diagram, x: int, scale: Covariance
) -> Iterator[tuple[Diagram, tuple[int, ...]]]:
    """Weingarten's sum over all pairings of the indices of the X's by the inverse scale.

    A pairing is built along its loops, whose lengths are its coset type. A mark holds the two
    loose ends of the open loop; each step ties them together, or ties one to another X. Partial
    pairings that leave the same diagram are merged, so symmetry costs nothing.
    """
    y = scale.letter(alphabet, inverted=True)
    mark = alphabet.add(Letter(x, Role.MARK, alphabet.letters[x].shape))
    degree = sum(word.count(x) for word in words)
    # Each diagram maps (lengths of the closed loops, length of the open one) to a count.
    level: dict[Diagram, dict] = {words: {((), 0): 1}}
    for _ in range(degree):
        following: dict[Diagram, dict] = defaultdict(lambda: defaultdict(int))
        for diagram, loops in level.items():
            end, *partners = [*places(diagram, [mark]), *places(diagram, [x])]
            closed = following[alphabet.replace(diagram, end, y)]
            for (lengths, open_length), count in loops.items():
                closed[tuple(sorted((*lengths, open_length + 1))), 0] += count
            kinds = Counter((i == end[0], diagram[i], p) for i, p in partners)
            for i, p in partners:
                if copies := kinds.pop((i == end[0], diagram[i], p), 0):
                    *ways, others = alphabet.rewire(diagram, end, (i, p), (mark,), y)
                    for way in ways:
                        extended = following[alphabet.close(list(way), others)]
                        for (lengths, open_length), count in loops.items():
                            extended[lengths, open_length + 1] += count * copies
        level = following
        check_size(len(level))
    weights = stein_haff.weingarten(degree)
    for diagram, loops in level.items():
        scaled = [[count * c for c in weights[lengths]] for (lengths, _), count in loops.items()]
        yield diagram, tuple(map(sum, zip(*scaled, strict=True)))
