"""Two-class designs from the arguments of each function, and drivers for the closed formulas."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from ..designs import Block, BlockDesign, check_classes, check_spectrum, compound_symmetric
from ..engine.arguments import Argument, count, distance, numbers, probability
from ..engine.evaluation import Method, evaluate, overflow
from ..engine.functions import Functions, Real
from .scores import power_sums

Inputs = list[tuple[Argument, Any]]

_ARGUMENTS = {
    argument.name: argument
    for argument in (
        *map(count, ["n_variables", "n_sites", "n1", "n2"]),
        *map(distance, ["d2", "d2_mean", "d2_contrast"]),
        probability("prior1"),
        Argument("population", "1 or 2", 1, 2, whole=True),
    )
}
_SITES = [
    _ARGUMENTS[name]
    for name in ("n1", "n2", "prior1", "population", "n_variables", "n_sites", "d2_mean")
]
_POSITIVE_D2 = Argument("d2", "finite and positive", math.ulp(0))


def _inputs(**values: Any) -> Inputs:
    return [(_ARGUMENTS[name], value) for name, value in values.items()]


def _eigenvalues(name: str, spectrum: Any) -> Inputs:
    spectrum = numbers(name, spectrum)
    if spectrum.ndim == 0:
        single = "use d2_contrast" if name == "contrast_spectrum" else "write [d2]"
        raise ValueError(f"{name} must list eigenvalues; for one, {single}")
    columns = list(spectrum if spectrum.ndim == 1 else np.moveaxis(spectrum, -1, 0))
    return [*product([distance(name)], columns or [spectrum.sum(axis=-1)])]


def _design(
    require: Callable, n1: Real, n2: Real, prior1: Real, blocks: list[Block]
) -> BlockDesign:
    design = BlockDesign((n1, n2), (prior1, 1 - prior1), blocks)
    check_classes(require, design)
    return design


def _read_sites(
    name: str,
    require: Callable,
    n1: Real,
    n2: Real,
    prior1: Real,
    population: Real,
    n_variables: Real,
    n_sites: Real,
    d2_mean: Real,
    *spectrum: Real,
) -> tuple[BlockDesign, Real]:
    blocks = compound_symmetric(n_variables, n_sites, (d2_mean,), spectrum)
    design = _design(require, n1, n2, prior1, blocks)
    message = "{name} must be zero where n_sites = 1, which has no contrasts between sites"
    require((sum(spectrum[1:], spectrum[0]) > 0) & (n_sites == 1), message, name=name)
    if spectrum[1:]:
        check_spectrum(require, blocks[1], name, "n_sites - 1")
    return design, population


_SITE_READERS = {name: partial(_read_sites, name) for name in ("d2_contrast", "contrast_spectrum")}


def with_sites(
    *,
    n_variables: Any,
    n_sites: Any,
    n1: Any,
    n2: Any,
    d2_mean: Any,
    d2_contrast: Any,
    contrast_spectrum: Any,
    prior1: Any = 0.5,
    population: Any = 1,
) -> tuple[Callable, Inputs]:
    """The reader and the inputs of a block compound symmetric design."""
    values = n1, n2, prior1, population, n_variables, n_sites, d2_mean
    inputs = [*zip(_SITES, values)]  # noqa: B905
    if contrast_spectrum is None:
        inputs.append((_ARGUMENTS["d2_contrast"], 0 if d2_contrast is None else d2_contrast))
    elif d2_contrast is None:
        inputs += _eigenvalues("contrast_spectrum", contrast_spectrum)
    else:
        raise ValueError("give d2_contrast or contrast_spectrum, not both")
    return _SITE_READERS[inputs[-1][0].name], inputs


def with_blocks(
    *, blocks: Any, n1: Any, n2: Any, prior1: Any = 0.5, population: Any = 1
) -> tuple[Callable, Inputs]:
    """The same for any list of blocks."""
    listed = isinstance(blocks, Sequence) and all(hasattr(block, "spectrum") for block in blocks)
    if not (listed and blocks):
        raise ValueError(f"blocks must be a list of one or more Block, got {blocks!r}")
    inputs, ends = _inputs(n1=n1, n2=n2, prior1=prior1, population=population), [0]
    for i, block in enumerate(blocks):
        inputs += [
            (count(f"blocks[{i}].n_variables"), block.n_variables),
            (count(f"blocks[{i}].columns", least=0), block.columns),
            *_eigenvalues(f"blocks[{i}].spectrum", block.spectrum),
        ]
        ends.append(len(inputs) - 4)
    return _block_reader(*ends), inputs


@lru_cache
def _block_reader(*ends: int) -> Callable:
    def read(
        require: Callable, n1: Real, n2: Real, prior1: Real, population: Real, *rest: Real
    ) -> tuple[BlockDesign, Real]:
        parts = [Block(rest[a], rest[a + 1], rest[a + 2 : b]) for a, b in pairwise(ends)]
        design = _design(require, n1, n2, prior1, parts)
        require(sum(part.columns for part in parts) == 0, "some block must have a column")
        for i, part in enumerate(parts):
            check_spectrum(require, part, f"blocks[{i}].spectrum", "columns")
        return design, population

    return read


def log_odds(xp: Functions, priors: Sequence[Real], population: Real) -> Real:
    return (3 - 2 * population) * xp.log(priors[0] / priors[1])


def seen_from(xp: Functions, design: BlockDesign, population: Real) -> tuple[Real, Real, Real]:
    """One class's size, the other's, and its log odds. The rule treats the classes alike."""
    (n1, n2), first = design.sizes, population == 1
    return xp.where(first, n1, n2), xp.where(first, n2, n1), log_odds(xp, design.priors, population)


def moments(record: Any, formula: Callable, needed_df: Sequence[int], **arguments: Any) -> Any:
    read, inputs = with_sites(**arguments)
    return record(*evaluate(_moments(read, record, formula, needed_df), inputs))


@cache
def _moments(read: Callable, record: Any, formula: Callable, needed_df: Sequence[int]) -> Method:
    def oriented(xp: Functions, design: BlockDesign, population: Real) -> tuple:
        n1, n2, odds = seen_from(xp, design, population)
        # The priors' part is counted with the first block.
        shares = [
            formula(xp, *block[:2], n1, n2, 0.0 if i else odds, *power_sums(block, 2))
            for i, block in enumerate(design.blocks)
        ]
        return tuple(map(sum, zip(*shares, strict=True)))

    def excuse(design: BlockDesign, population: Real) -> str:
        (spare,) = design.pooled_df - design.blocks[0].n_variables
        needs = zip(record._fields, needed_df, strict=True)
        absent = [f"{name} needs {df}" for name, df in needs if spare < df]
        cause = f"a moment does not exist at n1 + n2 - 2 - n_variables = {spare:.0f}"
        return f"{cause} ({', '.join(absent)})" if absent else overflow()

    return Method(read, oriented, excuse=excuse)


def bayes_error(formula: Callable, *, d2: Any, prior1: Any, population: Any) -> Any:
    return evaluate(_bayes(formula), _inputs(d2=d2, prior1=prior1, population=population))


@cache
def _bayes(formula: Callable) -> Method:
    def oriented(xp: Functions, d2: Real, prior1: Real, population: Real) -> Real:
        # A distance next to zero gives the limit at zero, where the priors alone decide.
        return formula(xp, xp.maximum(d2, 1e-300), log_odds(xp, (prior1, 1 - prior1), population))

    return Method(lambda require, *values: values, oriented)


def printed_formula(formula: Callable, **values: Any) -> Any:
    """A formula that takes the arguments themselves, in their order."""
    method, arguments = _printed(formula, *values)
    return evaluate(method, [*zip(arguments, values.values())])  # noqa: B905


@cache
def _printed(formula: Callable, *names: str) -> tuple[Method, list[Argument]]:
    first, has_variables = names.index("n1"), names[0] == "n_variables"

    def read(require: Callable, *values: Real) -> tuple:
        block = Block(values[0] if has_variables else 1.0, 1.0, ())
        check_classes(require, BlockDesign(values[first : first + 2], (0.5, 0.5), (block,)))
        return values

    return Method(read, formula, excuse=_pole), [_ARGUMENTS[name] for name in names]


def _pole(*values: Real) -> str:
    return "the printed formula divides by n1 + n2 - 2 - n_variables, or by the distance: one is 0"


def read_one_site(
    require: Callable, n1: Real, n2: Real, prior1: Real, population: Real, m: Real, d2: Real
) -> tuple[BlockDesign, Real]:
    return _design(require, n1, n2, prior1, [Block(m, 1.0, (d2,))]), population


def fixed_dimension_formula(
    record: Any,
    formula: Callable,
    excuse: Callable = overflow,
    *,
    n_variables: Any,
    d2: Any,
    **classes: Any,
) -> Any:
    """For formulas about class k of two, in p, n_1, n_k, the distance and the log odds."""
    inputs = [*_inputs(**classes, n_variables=n_variables), (_POSITIVE_D2, d2)]
    result = evaluate(_fixed_dimension(formula, excuse), inputs)
    return record(*result) if record else result


@cache
def _fixed_dimension(formula: Callable, excuse: Callable) -> Method:
    def oriented(xp: Functions, design: BlockDesign, population: Real) -> Any:
        ((p, _, (d2,)),), (own, other, odds) = design.blocks, seen_from(xp, design, population)
        return formula(xp, p, other, own, xp.sqrt(d2), -odds)

    return Method(read_one_site, oriented, excuse=excuse)
