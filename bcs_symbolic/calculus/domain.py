"""Where a formula is meant to hold: what the laws behind it ask of its symbols."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import sympy as sp

from bcs_symbolic.calculus import Normal, Wishart, existence_condition
from bcs_symbolic.calculus.origin import origin
from bcs_symbolic.notation import Symmetric

from .balls import Point, exact_at, sign
from .exact.integrate import Covariance
from .laws import RandomMatrix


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
        The names of the matrices that are known to be free of any other condition.
    complete
        Whether this is all that the derived value asks. If not, its poles are the only guide.
    """

    covariances: tuple[sp.MatrixExpr, ...] = ()
    margins: tuple[sp.Expr, ...] = ()
    ranks: tuple[sp.Expr, ...] = ()
    sizes: tuple[sp.Expr, ...] = ()
    general: frozenset[str] = frozenset()
    complete: bool = False

    @classmethod
    def of(cls, printed: object, derived: object) -> "Domain":
        """From the random matrices in the two sides, or in what they are moments of."""
        sides = [x for x in (printed, derived) if isinstance(x, sp.Basic) and x.has(RandomMatrix)]
        origins = [origin(printed), origin(derived)]
        sources = sp.Tuple(*sides, *origins[0], *origins[1])
        randoms = sorted(sources.atoms(RandomMatrix), key=str)
        wisharts = [x for x in randoms if isinstance(x, Wishart)]
        laws = [law for x in randoms if isinstance(x, Normal) for law in (x.cov, x.column_cov)]
        conditions = sp.And(*(existence_condition(*x) for x in origins if x))
        laws += [w.scale for w in wisharts]
        # A singular law constrains the values of its matrix, but not the symbols in a moment.
        laws = [x for x in laws if (sides or x.free_symbols) and not isinstance(x, sp.Identity)]
        ranks = [w.df - w.rows + 1 for w in wisharts]
        return cls(
            covariances=tuple(laws),
            margins=tuple(x.gts - x.lts for x in conditions.atoms(sp.Rel)),
            ranks=tuple(rank for rank in ranks if sides or rank.free_symbols),
            sizes=tuple(size for x in randoms for size in x.shape),
            general=frozenset(x.name for x in sources.atoms(sp.MatrixSymbol)),
            complete=bool(origins[1]),
        )

    def rewritten(self, rewrite: Callable[[sp.Basic], sp.Basic]) -> "Domain":
        covariances, margins, ranks, sizes = (tuple(map(rewrite, x)) for x in self.parts)
        return replace(self, covariances=covariances, margins=margins, ranks=ranks, sizes=sizes)

    @property
    def parts(self) -> sp.Tuple:
        return sp.Tuple(self.covariances, self.margins, self.ranks, self.sizes)

    def symmetrised(self, expression: sp.Basic) -> sp.Basic:
        """The expression with each symbol that is itself a covariance marked as symmetric."""
        matrices = [Covariance.of(law).matrix for law in self.covariances]
        matrices = [x.arg if isinstance(x, sp.Inverse) else x for x in matrices]
        symbols = [x for x in matrices if type(x) is sp.MatrixSymbol]
        return expression.xreplace({x: Symmetric(x.name, *x.shape) for x in symbols})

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

    def broken(self, point: Point) -> list[sp.Basic]:
        """The conditions that are not seen to hold at a point."""
        tests: list[tuple[Iterable[sp.Basic], Callable[[sp.Basic], bool]]] = [
            (self.sizes, lambda x: x.is_Integer and x > 0),
            (self.margins + self.ranks, lambda x: sign(x) == 1),
            (self.covariances, _is_covariance),
        ]
        return [
            part
            for parts, test in tests
            for part in parts
            if (value := exact_at(part, point)) is None or not test(value)
        ]


def _is_covariance(matrix: sp.MatrixBase) -> bool:
    minors = (matrix[:k, :k].det() for k in range(1, matrix.rows + 1))
    return matrix == matrix.T and all(sign(minor) == 1 for minor in minors)


def realised(expression: sp.Basic) -> sp.Basic:
    """Each random matrix as a symbol for any one of its values."""
    symbols = {
        x: (Symmetric if isinstance(x, Wishart) else sp.MatrixSymbol)(x.name, *x.shape)
        for x in expression.atoms(RandomMatrix)
    }
    if not symbols:
        return expression
    names = [x.name for x in expression.atoms(sp.MatrixSymbol)]
    if repeated := sorted(x.name for x in symbols if names.count(x.name) > 1):
        raise ValueError(f"two different matrices are both named {repeated[0]}")
    plain = expression.xreplace(symbols)
    return plain.replace(lambda x: isinstance(x, sp.MatPow), lambda x: x.base**x.exp)
