"""The driver of a function that is one elementwise formula."""

from collections.abc import Callable, Sequence
from typing import Any

from ..engine.arguments import Argument
from ..engine.evaluation import Method, evaluate


def undefined(needs: str) -> Callable[..., str]:
    """The reason for a NaN, given what the moment needs in order to exist."""
    reason = "the formula has no real value there, or a part of it overflows"
    if needs:
        reason = f"the moment does not exist there, since it needs {needs}; or else {reason}"
    return lambda *values: reason


class Formula:
    """`arrange(x, y)` puts several results in order, from the scalars x and the matrices y."""

    def __init__(
        self,
        arguments: Sequence[Argument],
        formula: Callable,
        arrange: Callable | None = None,
        needs: str = "",
    ) -> None:
        self.arguments, self.arrange = arguments, arrange
        self.method = Method(lambda require, *values: values, formula, excuse=undefined(needs))

    def __call__(self, /, **values: Any) -> Any:
        result = evaluate(self.method, [*zip(self.arguments, values.values(), strict=True)])
        return self.arrange(result, ()) if self.arrange else result
