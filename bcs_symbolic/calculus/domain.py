"""Where a formula is meant to hold: what the laws behind it ask of its symbols."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import sympy as sp

from bcs_symbolic.notation import Symmetric

from .inputs import distinct_nodes
from .law_checks import checked_covariance
from .laws import Covariance, RandomMatrix, Wishart


@dataclass(frozen=True)
class Domain:
    """With nothing known, a square matrix may or may not be a covariance.

    Attributes
    ----------
    covariances
        Matrices that are symmetric and positive definite.
    margins
        Quantities that are positive where the moments exist.
    ranks
        df - dim + 1 of each Wishart. It is positive unless the matrix is singular.
    sizes
        Quantities that are positive whole numbers.
    general
        The matrices that meet no condition but those above.
    complete
        Whether this is all that the formula asks. If not, its poles are the only guide.
    """

    covariances: tuple[sp.MatrixExpr, ...] = ()
    margins: tuple[sp.Expr, ...] = ()
    ranks: tuple[sp.Expr, ...] = ()
    sizes: tuple[sp.Expr, ...] = ()
    general: tuple[sp.MatrixExpr, ...] = ()
    complete: bool = False

    @classmethod
    def of(cls, expressions: Iterable[sp.Basic], margins: Iterable[sp.Expr] = ()) -> "Domain":
        """What the laws in some random expressions ask, with the margins of their moment."""
        matrices = set().union(*(x.atoms(sp.MatrixSymbol) for x in expressions))
        randoms = [x for x in matrices if isinstance(x, RandomMatrix)]
        laws = [law for x in randoms for law in x.covariances]
        return cls(
            covariances=_distinct(law for law in laws if not _is_spherical(law)),
            margins=_distinct(margins),
            ranks=_distinct(x.df - x.rows + 1 for x in randoms if isinstance(x, Wishart)),
            sizes=_distinct(size for x in randoms for size in x.shape),
            general=_distinct(matrices.difference(randoms)),
            complete=True,
        )

    @classmethod
    def _from_parts(cls, parts: Iterable[tuple], complete: bool) -> "Domain":
        covariances, margins, ranks, sizes, general = parts
        return cls(covariances, margins, ranks, sizes, general, complete)

    def __and__(self, other: "Domain") -> "Domain":
        """Where both hold."""
        joined = (_distinct([*a, *b]) for a, b in zip(self.parts, other.parts, strict=True))
        return Domain._from_parts(joined, self.complete and other.complete)

    @property
    def parts(self) -> sp.Tuple:
        return sp.Tuple(self.covariances, self.margins, self.ranks, self.sizes, self.general)

    def rewritten(self, rewrite: Callable[[sp.Basic], sp.Basic]) -> "Domain":
        parts = (_distinct(map(rewrite, part)) for part in self.parts)
        return Domain._from_parts(parts, self.complete)

    @property
    def is_empty(self) -> bool:
        """Whether numbers have been put in at which a law or the moment does not exist."""
        if any(x.is_number and not x.is_extended_positive for x in self.margins):
            return True
        try:
            for law in self.covariances:
                if not law.free_symbols:
                    checked_covariance("cov", law, definite=False)
        except ValueError:
            return True
        return False

    def bearing_on(self, formula: sp.Basic) -> "Domain":
        """Without the conditions that are settled, and those on matrices that are not used."""
        used = _occurring(sp.Tuple(*self.covariances, *self.general).free_symbols, formula)
        return replace(
            self,
            covariances=tuple(x for x in self.covariances if x.free_symbols & used),
            margins=tuple(x for x in self.margins if not x.is_number),
            ranks=tuple(x for x in self.ranks if not x.is_number),
            sizes=tuple(x for x in self.sizes if not x.is_number),
            general=tuple(x for x in self.general if x in used),
        )

    @property
    def restricts(self) -> bool:
        """Whether it says anything that a formula's own symbols do not."""
        return bool(self.covariances or self.margins or self.general)

    @property
    def symmetric(self) -> set[sp.MatrixSymbol]:
        """The matrix symbols that are themselves covariances."""
        matrices = [Covariance.of(law).matrix for law in self.covariances]
        matrices = [x.arg if isinstance(x, sp.Inverse) else x for x in matrices]
        return {x for x in matrices if isinstance(x, sp.MatrixSymbol)}

    @property
    def names_in_covariances(self) -> set[str]:
        """The terms of a covariance S1 + S2, but not the A of A S A'."""
        laws = sp.Tuple(*self.covariances)
        factors = sp.Tuple(*laws.atoms(sp.Transpose)).atoms(sp.MatrixSymbol)
        return {x.name for x in laws.atoms(sp.MatrixSymbol) - factors}

    def symmetrised(self, expression: sp.Basic) -> sp.Basic:
        """The expression with each symbol that is itself a covariance marked as symmetric."""
        return expression.xreplace({x: Symmetric(x.name, *x.shape) for x in self.symmetric})

    def solved(self, expression: sp.Basic) -> sp.Basic:
        """Given a covariance S1 + S2, the expression with S1 as a symmetric matrix less S2."""
        for law in self.covariances:
            terms = law.args if isinstance(law, sp.MatAdd) else ()
            for term in terms:
                factor, matrix = Covariance.of(term)
                rest = law - term
                if type(matrix) is sp.MatrixSymbol and factor.is_nonzero and not rest.has(matrix):
                    total = Symmetric(f"({law})", *law.shape)
                    return expression.xreplace({matrix: (total - rest) / factor})
        return expression

    def shifted(self, expression: sp.Expr) -> sp.Expr:
        """With each df written as its bound plus a positive amount, so that signs show."""
        # The shortest go first, since a shift of n in n - p would undo what n > 0 says.
        margins = sorted(self.margins, key=lambda x: (-len(x.free_symbols), str(x)))
        while margins:
            margin = sp.expand(margins.pop())
            if margin.is_positive:
                continue
            for symbol in sorted(margin.free_symbols, key=str):
                slope = margin.diff(symbol)
                if slope.is_Rational and slope > 0:
                    shift = {symbol: sp.expand(symbol + (sp.Dummy(positive=True) - margin) / slope)}
                    expression = expression.xreplace(shift)
                    margins = [x.xreplace(shift) for x in margins]
                    break
        return expression


def _occurring(symbols: set[sp.Basic], formula: sp.Basic) -> set[sp.Basic]:
    """Those that the formula holds. It may be very long, and they are usually found early."""
    missing = set(symbols)
    for node in distinct_nodes([formula], lambda x: isinstance(x, sp.MatrixSymbol)):
        if node.is_symbol:
            missing.discard(node)
        if not missing:
            break
    return symbols - missing


def _distinct(parts: Iterable[sp.Basic]) -> tuple:
    """In an order that does not depend on how they were found, so that equal domains compare so."""
    unique = set(map(sp.sympify, parts))
    return tuple(sorted(unique, key=sp.default_sort_key) if len(unique) > 1 else unique)


def _is_spherical(law: sp.MatrixExpr) -> bool:
    factor, matrix = Covariance.of(law)
    return isinstance(matrix, sp.Identity) and bool(factor.is_positive)
