"""Sums of vectors held as one letter, so that a Wishart matrix is integrated before they expand."""

from collections import defaultdict
from functools import cache, reduce

from .diagrams import (
    Alphabet,
    Letter,
    Products,
    Role,
    Terms,
    Word,
    check_size,
    collect,
    join,
    multiply,
    times,
)


def hold(alphabet: Alphabet, products: Products, shape: tuple) -> Products:
    """One letter for a row or column. Equal sums get the same letter, however they are written."""
    flip = alphabet.transpose if shape[0] == 1 else tuple
    sums = collect(((*diagram, flip(word)), c) for c, diagram, word in products)
    if len(sums) < 2:
        return products
    value = frozenset((c, key[:-1], key[-1]) for key, c in sums.items())
    letter = Letter(value, Role.HELD, shape[::-1] if shape[0] == 1 else shape)
    return [(1, (), flip((alphabet.add(letter),)))]


def released(alphabet: Alphabet, terms: Terms) -> Terms:
    """The same terms, with the held sums multiplied out."""
    sums = {
        number: [
            (c, d, alphabet.transpose(w) if x.transposed else w) for c, d, w in sorted(x.value)
        ]
        for number, x in enumerate(alphabet.letters)
        if x.role is Role.HELD
    }
    if not sums:
        return terms

    @cache
    def expanded(words: tuple[Word, ...]) -> Terms:
        if len(words) != 1:
            return multiply(expanded(words[:-1]), expanded(words[-1:])) if words else {(): 1}
        products = reduce(times, [sums.get(x, [(1, (), (x,))]) for x in words[0]])
        return collect((alphabet.close([word], diagram), c) for c, diagram, word in products)

    total: Terms = defaultdict(int)
    for diagram, coefficient in terms.items():
        plain = tuple(word for word in diagram if sums.keys().isdisjoint(word))
        held = tuple(word for word in diagram if word not in plain)
        for words, count in expanded(held).items():
            total[join(plain, words)] += count * coefficient
        check_size(len(total))
    return collect(total.items())
