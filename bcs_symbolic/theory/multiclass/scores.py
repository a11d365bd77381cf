"""The scores of the other classes against class k, for symbolic k, in one whitened block.

Class k is at the origin, and A holds the other means side by side, each with r columns. A subject
is classified correctly when all l scores are negative. Their combination with weights h is a sum of
traces in the constant matrices below, so the calculus applies, and its results turn into sums over
class indices.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import sympy as sp

from bcs_symbolic.calculus import Normal
from bcs_symbolic.calculus.exact.moments import expectation, variance
from bcs_symbolic.calculus.indexed import Indices, collected, fresh
from bcs_symbolic.calculus.rational import expanded_terms, normal_form
from bcs_symbolic.notation import Symmetric
from bcs_symbolic.notation.multiclass import h, l, n_k, sigma, sigma_inv, size

# gram[a, b, c, d, ...] = tr(A_a' A_b A_c' A_d ...). With one column it is a product of sigmas.
gram = sp.IndexedBase("gram")


def _turns_and_mirrors(indices: tuple) -> Iterable[tuple]:
    return [x[i:] + x[:i] for x in (indices, indices[::-1]) for i in range(0, len(indices), 2)]


CLASSES = Indices(l, (sigma, sigma_inv), {gram: _turns_and_mirrors})


def tidy(expression: sp.Expr) -> sp.Expr:
    """Like terms collected, and each coefficient as a sum over the sizes that it divides by."""
    return collected(expression, _by_size)


@cache
def _by_size(scalar: sp.Expr) -> sp.Expr:
    groups: dict[sp.Expr, sp.Expr] = {}
    for term in expanded_terms(normal_form(scalar)):
        denominator = sp.denom(term).as_coeff_Mul()[1]
        groups[denominator] = groups.get(denominator, 0) + term
    return sp.Add(*map(sp.factor, groups.values()))


@dataclass(frozen=True)
class Scores:
    """The model with `rows` variables and `columns` columns, its sample sizes scaled by `scale`."""

    rows: sp.Expr
    columns: sp.Expr
    scale: sp.Expr

    def _stack(self, name: str) -> sp.MatrixSymbol:
        """A vector over the classes, ⊗ I."""
        return sp.MatrixSymbol(name, l * self.columns, self.columns)

    def _diagonal(self, name: str) -> sp.MatrixSymbol:
        """The diagonal matrix of a vector over the classes, ⊗ I."""
        return Symmetric(f"diag_{name}", l * self.columns, l * self.columns)

    def exponent(
        self, precision: sp.MatrixExpr, weights: sp.IndexedBase = h, plug_in: bool = False
    ) -> sp.Expr:
        """log E exp(-h' scores) given the training set, without the priors' constant.

        A real subject is N(0, I). The plug-in rate pretends that it is N(xbar_k, precision^-1).
        """
        rows, width = self.rows, l * self.columns
        own_error = Normal("e", cov=sp.Identity(rows) / (n_k * self.scale), columns=self.columns)
        others = Normal(
            "means",
            mean=sp.MatrixSymbol("A", rows, width),
            column_cov=self._diagonal("reciprocal") / self.scale,
        )
        # Given the training set these are constants, so they take their laws only afterwards.
        X, D = Symmetric("X", rows, rows), sp.MatrixSymbol("D", rows, width)
        e = sp.MatrixSymbol("e", rows, self.columns)
        covariance = sp.Inverse(X) if plug_in else sp.Identity(rows)
        subject = Normal("x", cov=covariance, columns=self.columns)
        residual = subject if plug_in else subject - e
        combined = (
            sp.Trace((D * self._stack(weights.name)).T * X * residual)
            - sp.Trace(self._diagonal(weights.name) * D.T * X * D) / 2
        )
        laws = {X: precision, D: others - own_error * self._stack("ones").T, e: own_error}
        return (-expectation(combined) + variance(combined) / 2).xreplace(laws)

    def in_indices(self, expression: sp.Expr) -> sp.Expr:
        traces = expression.atoms(sp.Trace)
        return expression.xreplace({trace: self._summed(trace.arg) for trace in traces})

    def _summed(self, word: sp.MatrixExpr) -> sp.Expr:
        """Walk round a trace. A new class index starts wherever the width l r is entered."""
        letters = [
            base
            for factor in word.as_coeff_matrices()[1]
            for base in (
                [factor.base] * int(factor.exp) if isinstance(factor, sp.MatPow) else [factor]
            )
        ]
        enters = [x.rows != l * self.columns and x.cols == l * self.columns for x in letters]
        start = enters.index(True) if any(enters) else 0
        bound, factors, means = fresh(not any(enters)), [], []
        for letter, enter in zip(
            letters[start:] + letters[:start], enters[start:] + enters[:start], strict=True
        ):
            bound += fresh(enter)
            name = (letter.arg if isinstance(letter, sp.Transpose) else letter).name
            name = name.removeprefix("diag_")
            if name == "A":
                means.append((isinstance(letter, sp.Transpose), bound[-1]))
            elif name != "ones":
                index = bound[-1]
                factors.append(
                    1 / size[index] if name == "reciprocal" else sp.IndexedBase(name)[index]
                )
        if not means:
            return self.columns * CLASSES.close(factors, bound)
        indices = [index for _, index in (means if means[0][0] else means[1:] + means[:1])]
        if self.columns == 1 or len(indices) == 2:
            factors += [sigma[pair] for pair in zip(indices[::2], indices[1::2], strict=True)]
        else:
            factors.append(gram[tuple(indices)])
        return CLASSES.close(factors, bound)
