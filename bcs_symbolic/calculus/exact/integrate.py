"""The expectation of a combination of diagrams, one independent random matrix at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cache
from operator import mul
from typing import NamedTuple

import sympy as sp

from bcs_symbolic.calculus.laws import Covariance, Normal, Wishart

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
from .vector_sums import released

Step = Iterator[tuple[Diagram, Fraction | int]]
Numerators = dict[Diagram, tuple[int, ...]]

# With more distinct ends, bilinear forms have too many states, and pairings are cheaper.
_FEW_ENDS = 4


class Weight(NamedTuple):
    """A polynomial in t, highest coefficient first, over the poles of one degree."""

    t: sp.Expr
    degree: int
    numerator: tuple[int, ...]


def _letter(law: Covariance, alphabet: Alphabet, inverted: bool = False) -> Word:
    if isinstance(law.matrix, sp.Inverse):
        return (alphabet.matrix(law.matrix.arg, not inverted),)
    return (alphabet.matrix(law.matrix, inverted),)


def _scalars(law: Covariance, alphabet: Alphabet, power: int = 1) -> Diagram:
    if law.factor == 1:
        return ()
    return (alphabet.scalar(law.factor ** sp.sign(power), Role.SCALAR),) * abs(power)


def integrate(alphabet: Alphabet, terms: Terms) -> Terms:
    """Gaussian matrices go first, since they only shorten words. Vectors go last, since they cut
    words into bilinear forms, which leave the Wisharts few pairings to tell apart.
    """
    matrices = dict.fromkeys(x.value for x in alphabet.letters if x.role is Role.MATRIX)
    normals = [matrix for matrix in matrices if isinstance(matrix, Normal)]
    for normal in (x for x in normals if x.cols != 1):
        terms = _gaussian(alphabet, terms, normal)
    for wishart in (x for x in matrices if isinstance(x, Wishart)):
        terms = _wishart(alphabet, terms, wishart)
    terms = released(alphabet, terms)
    for normal in (x for x in normals if x.cols == 1):
        terms = _gaussian(alphabet, terms, normal)
    return terms


def _eliminate(
    terms: Terms, letters: Word, step: Callable[[Diagram, list[Place]], Step], also: Word = ()
) -> Terms:
    """Apply a rule that removes some of `letters` until none is left, merging like terms.

    The rule sees only the words that hold those letters or `also` these, and sees them once.
    """
    active = {*letters, *also}
    counts = cache(lambda word: -1 if active.isdisjoint(word) else sum(map(word.count, letters)))
    levels: dict[int, dict[Diagram, Terms]] = defaultdict(dict)

    def put(diagram: Diagram, coefficient: Fraction | int, cofactors: Terms) -> None:
        live = tuple([word for word in diagram if counts(word) >= 0])
        spent = tuple([word for word in diagram if counts(word) < 0])
        sums = levels[sum(map(counts, live))].setdefault(live, {})
        for rest, count in cofactors.items():
            key = tuple(sorted(rest + spent)) if spent else rest
            sums[key] = sums.get(key, 0) + count * coefficient

    for term in terms.items():
        put(*term, {(): 1})
    while highest := max(levels, default=0):
        for live, cofactors in levels.pop(highest).items():
            # Staying in the longest word keeps the intermediate diagrams few.
            found = sorted(places(live, letters), key=lambda place: -len(live[place[0]]))
            for term in collect(step(live, found)).items():
                put(*term, cofactors)
        check_size(sum(map(len, levels.get(max(levels, default=0), {}).values())))
    return collect((join(x, rest), c) for x, sums in levels[0].items() for rest, c in sums.items())


def _distinct(diagram: Diagram, first: Place, partners: Iterable[Place]) -> Iterable[list]:
    """[place, copies] for the partners of a letter, where those in equal words count as one."""
    kinds: dict[tuple, list] = {}
    for i, p in partners:
        kinds.setdefault((i == first[0] or diagram[i], p), [(i, p), 0])[1] += 1
    return kinds.values()


def pairing(
    alphabet: Alphabet, normal: Normal
) -> tuple[Word, Callable[[Diagram, Place, Place], Diagram]]:
    """A Gaussian's letters, and the rule that puts their covariance for two of them."""
    z = alphabet.matrix(normal)
    laws = Covariance.of(normal.cov), Covariance.of(normal.column_cov)
    rows, columns = (_letter(law, alphabet) for law in laws)
    factors = join(*(_scalars(law, alphabet) for law in laws))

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
            for partner, copies in _distinct(diagram, found[0], found[1:]):
                yield pair(diagram, found[0], partner), copies

    return _eliminate(terms, letters, step)


def _stein(alphabet: Alphabet, terms: Terms, wishart: Wishart) -> Terms:
    """Stein's identity for W, a sum of df Gaussian squares, removes its positive powers:

    E[W_ab f] = df Sigma_ab E[f] + E[sum_cd (W_ac Sigma_bd + W_ad Sigma_bc) df/dW_cd].
    """
    w, x = alphabet.matrix(wishart), alphabet.matrix(wishart, inverted=True)
    identity = alphabet.matrix(sp.Identity(wishart.rows))
    scale = Covariance.of(wishart.scale)
    sigma, factors = _letter(scale, alphabet), _scalars(scale, alphabet)
    df = (alphabet.scalar(wishart.df, Role.PARAMETER),)

    def step(diagram: Diagram, found: list[Place]) -> Step:
        first, *partners = found
        yield join(alphabet.replace(diagram, first, sigma), factors, df), 1
        derivatives = [(place, (w,), sigma, n) for place, n in _distinct(diagram, first, partners)]
        inverses = _distinct(diagram, first, places(diagram, [x]))
        derivatives += [(place, (identity,), (*sigma, x), -n) for place, n in inverses]
        for place, u, v, count in derivatives:
            parallel, crossed, others = alphabet.rewire(diagram, first, place, u, v)
            yield alphabet.close(parallel, others + factors), count
            yield alphabet.close(crossed, others + factors), count

    return _eliminate(terms, (w,), step, also=(x,))


def _wishart(alphabet: Alphabet, terms: Terms, wishart: Wishart) -> Terms:
    """Plain products of W go by recursion, other W by Stein's identity, and then the inverses."""
    w, x = alphabet.matrix(wishart), alphabet.matrix(wishart, inverted=True)
    scale = Covariance.of(wishart.scale)

    def weighted(words: Diagram, letter: int) -> list[Diagram]:
        inverse, degree = letter == x, sum(word.count(letter) for word in words)
        if not degree or (not inverse and any(x in word for word in words)):
            return [words]
        t = wishart.df - wishart.rows - 1 if inverse else wishart.df
        y = _letter(scale, alphabet, inverse)
        if plain := _as_product(alphabet, words, letter):
            numerators = _by_recursion(alphabet, *plain, y, inverse, t)
        elif inverse:
            numerators = _by_pairings(alphabet, words, x, y)
        else:
            return [words]
        factors = _scalars(scale, alphabet, -degree if inverse else degree)
        weight = cache(lambda top: alphabet.scalar(Weight(t, degree * inverse, top), Role.WEIGHT))
        return [(*new, *factors, weight(top)) for new, top in numerators.items()]

    def mean(terms: Terms, letter: int) -> Step:
        moment = cache(weighted)
        for diagram, coefficient in terms.items():
            constant = tuple([word for word in diagram if w not in word and x not in word])
            for new in moment(tuple([word for word in diagram if w in word or x in word]), letter):
                yield join(constant, new), coefficient

    return collect(mean(_stein(alphabet, collect(mean(terms, w)), wishart), x))


def _split(word: Word, x: int) -> tuple[int, Word]:
    """The length of a run of X in a cyclic word, and the rest of the word."""
    start = next((i for i, letter in enumerate(word) if letter == x != word[i - 1]), 0)
    word = word[start:] + word[:start]
    run = next((i for i, letter in enumerate(word) if letter != x), len(word))
    return run, word[run:]


def _as_product(
    alphabet: Alphabet, words: Diagram, x: int
) -> tuple[stein_haff.Product, list[Word]] | None:
    """Traces tr X^j times forms u' X^a v or one tr(X^a A), and the words that the ends stand for.

    None if the words are anything else, or cheaper by pairings, as (tr X)^k is.
    """
    runs = [_split(word, x) for word in words]
    tailed = [(run, tail) for run, tail in runs if tail]
    ends: dict[Word, int] = {}
    forms = []
    for run, tail in tailed:
        cut = next((i + 1 for i, letter in enumerate(tail) if letter in alphabet.narrow), None)
        if x in tail or (cut is None and len(tailed) > 1):
            return None
        sides = (tail[:cut], alphabet.transpose(tail[cut:])) if cut else ((), tail)
        forms.append(stein_haff.form(run, *(ends.setdefault(side, len(ends)) for side in sides)))
    if len(ends) > _FEW_ENDS or (len(tailed) < 2 and all(run == 1 for run, _ in runs)):
        return None
    traces = sorted(run for run, tail in runs if not tail)
    return (tuple(traces), tuple(sorted(forms))), list(ends)


def _by_recursion(
    alphabet: Alphabet,
    product: stein_haff.Product,
    ends: list[Word],
    y: Word,
    inverse: bool,
    t: sp.Expr,
) -> Numerators:
    def diagram(traces: stein_haff.Partition, forms: tuple[stein_haff.Form, ...]) -> Diagram:
        words = [alphabet.transpose(ends[u]) + y * a + ends[v] for a, u, v in forms]
        return alphabet.close([*words, *(y * j for j in traces)])

    moment = stein_haff.moment(product, inverse, int(t) if t.is_Integer else None)
    return stein_haff.merged((diagram(*key), top) for key, top in moment.items())


def _by_pairings(alphabet: Alphabet, words: Diagram, x: int, y: Word) -> Numerators:
    """Weingarten's sum over all pairings of the indices of the X's by the inverse scale.

    A pairing is built along its loops, whose lengths are its coset type. A mark holds the two
    loose ends of the open loop; each step ties them together, or ties one to another X. Partial
    pairings that leave the same diagram are merged, so symmetry costs nothing.
    """
    mark = alphabet.add(Letter(x, Role.MARK, alphabet.letters[x].shape))
    degree = sum(word.count(x) for word in words)
    # Each diagram maps the lengths of the closed loops to a count. The open loop has the rest.
    level: dict[Diagram, dict] = {words: {(): 1}}
    for done in range(1, degree + 1):
        following: dict[Diagram, dict] = defaultdict(dict)
        closing = cache(lambda lengths, n=done: tuple(sorted((*lengths, n - sum(lengths)))))
        for diagram, loops in level.items():
            end, *partners = places(diagram, [mark]) + places(diagram, [x])
            sums = following[alphabet.replace(diagram, end, y)]
            for lengths, count in zip(map(closing, loops), loops.values(), strict=True):
                sums[lengths] = sums.get(lengths, 0) + count
            for partner, copies in _distinct(diagram, end, partners):
                parallel, crossed, others = alphabet.rewire(diagram, end, partner, (mark,), y)
                for way in parallel, crossed:
                    sums = following[alphabet.close(way, others)]
                    for lengths, count in loops.items():
                        sums[lengths] = sums.get(lengths, 0) + count * copies
        level = following
        check_size(len(level))
    weights = stein_haff.weingarten(degree)

    @cache
    def numerator(types: tuple, counts: tuple) -> tuple[int, ...]:
        layers = zip(*map(weights.__getitem__, types), strict=True)
        return tuple([sum(map(mul, counts, layer)) for layer in layers])

    return {diagram: numerator(tuple(x), tuple(x.values())) for diagram, x in level.items()}
