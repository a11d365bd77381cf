"""Descriptions of generated Python modules, and their text."""

import ast
import inspect
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

import sympy as sp

from bcs_symbolic.disk import BANNER

from .printer import Printer
from .straight_line import assignments

_WIDTH = 100
_TYPES = {"Result": "float or ndarray", "Floats": "ndarray", "Any": "ndarray, or several"}


def _fill(text: str, indent: int, hanging: int = 0) -> str:
    return textwrap.fill(
        " ".join(text.split()),
        _WIDTH - 3,  # leaves room for a docstring's closing quotes
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _bracketed(opening: str, items: Sequence[str], closing: str, indent: int) -> str:
    """On one line if that fits, and otherwise with the items on lines of their own."""
    pad = " " * indent
    line = f"{pad}{opening}{', '.join(items)}{closing}"
    if len(line) <= _WIDTH:
        return line
    body = "\n".join(f"{pad}    {item}," for item in items)
    return f"{pad}{opening}\n{body}\n{pad}{closing}"


def _statement(start: str, value: str) -> str:
    line = f"    {start} {value}"
    # Wrapping could cut a string in two.
    return (
        line if len(line) <= _WIDTH or "'" in value else f"    {start} (\n{_fill(value, 8)}\n    )"
    )


def _docstring(text: str, sections: Mapping[str, Mapping[str, str] | str], indent: int = 4) -> str:
    """Paragraphs, then NumPy-style sections: of named entries, or of lines kept as they are."""
    pad = " " * indent
    blocks = [_fill(paragraph, indent) for paragraph in ('"""' + text.strip()).split("\n\n")]
    for title, entries in sections.items():
        lines = [pad + title, pad + "-" * len(title)]
        if isinstance(entries, str):
            lines.append(textwrap.indent(inspect.cleandoc(entries), pad))
        else:
            lines += [f"{pad}{name}\n{_fill(words, indent + 4)}" for name, words in entries.items()]
        if entries:
            blocks.append("\n".join(lines))
    body = "\n\n".join(blocks)
    return f'{body}\n{pad}"""' if "\n" in body else f'{body}"""'


@dataclass(frozen=True)
class Kernel:
    """A private function of plain arithmetic. A tuple of results is returned as a tuple."""

    name: str
    doc: str
    inputs: Sequence[sp.Symbol]
    results: sp.Expr | tuple[sp.Expr, ...] | Mapping[sp.Symbol, sp.Expr]
    steps: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)

    def render(self) -> str:
        steps, results = dict(self.steps), self.results
        if isinstance(results, Mapping):
            steps, results = steps | dict(results), tuple(results)
        many = isinstance(results, tuple)
        lines, values = assignments(steps, results if many else [results])
        text = Printer().doprint
        parameters = ["xp: Functions", *(f"{symbol}: Real" for symbol in self.inputs)]
        returns = f") -> {'tuple[Real, ...]' if many else 'Real'}:"
        returned = ", ".join(map(text, values)) or "()"
        if many and len(values) == 1:
            returned += ","
        return "\n".join(
            [
                _bracketed(f"def {self.name}(", parameters, returns, 0),
                _docstring(self.doc, {}),
                *(_statement(f"{symbol} =", text(value)) for symbol, value in lines),
                _statement("return", returned),
            ]
        )


@dataclass(frozen=True)
class Parameter:
    name: str
    doc: str
    annotation: str = "ArrayLike"
    default: str | None = None


@dataclass(frozen=True)
class Function:
    """A public function that hands its kernels, then its arguments, to a runtime driver.

    It `returns` a type, which `gives` describes. The `example` is a doctest.
    """

    name: str
    doc: str
    parameters: Sequence[Parameter]
    driver: str
    kernels: Sequence[str]
    returns: str = "Result"
    gives: str = field(kw_only=True)
    example: str = field(kw_only=True)

    def render(self) -> str:
        sections: dict[str, Mapping[str, str] | str] = {
            "Parameters": {p.name: p.doc for p in self.parameters},
            "Returns": {_TYPES.get(self.returns, self.returns): self.gives},
            "Examples": self.example,
        }
        signature = [
            f"{p.name}: {p.annotation}" + (f" = {p.default}" if p.default else "")
            for p in self.parameters
        ]
        arguments = [*self.kernels, *(f"{p.name}={p.name}" for p in self.parameters)]
        return "\n".join(
            [
                _bracketed(
                    f"def {self.name}(",
                    ["*", *signature] if signature else [],
                    f") -> {self.returns}:",
                    0,
                ),
                _docstring(self.doc, sections),
                _bracketed(f"return {self.driver}(", arguments, ")", 4),
            ]
        )


@dataclass(frozen=True)
class Record:
    """A named tuple of results."""

    name: str
    doc: str
    fields: Mapping[str, str]
    annotation: str = "Result"
    defaults: Mapping[str, str] = field(default_factory=dict)

    def render(self) -> str:
        docstring = _docstring(self.doc, {"Attributes": self.fields})
        defaults = {name: f" = {value}" for name, value in self.defaults.items()}
        fields = "\n".join(f"    {x}: {self.annotation}{defaults.get(x, '')}" for x in self.fields)
        return f"class {self.name}(NamedTuple):\n{docstring}\n\n{fields}"


@dataclass(frozen=True)
class Table:
    """A constant that gathers kernels for a driver."""

    name: str
    constructor: str
    entries: Mapping[str, str | Sequence[str]]

    def render(self) -> str:
        entries = [
            f"    {key}={names},"
            if isinstance(names, str)
            else _bracketed(f"{key}=[", names, "],", 4)
            for key, names in self.entries.items()
        ]
        return "\n".join([f"{self.name} = {self.constructor}(", *entries, ")"])


def module(source: str, doc: str, imports: Iterable[str], items: Sequence) -> str:
    """A module's text. `imports` are groups of lines, and each item has a `render` method."""
    head = [f"# {BANNER} from {source}; do not edit.\n{_docstring(doc, {}, 0)}", *imports]
    if any(isinstance(item, Function) for item in items):  # or help() spells out each ArrayLike
        head.insert(1, "from __future__ import annotations")
    return "\n\n\n".join(["\n\n".join(head), *(item.render() for item in items)]) + "\n"


def _runtime_files(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, str]]:
    for path in sorted(folder.iterdir(), key=lambda x: x.name):
        if path.name.endswith(".py"):
            yield prefix + path.name, path.read_text(encoding="utf-8")
        elif path.is_dir():
            yield from _runtime_files(path, f"{prefix}{path.name}/")


@cache
def _runtime() -> dict[str, str]:
    return dict(_runtime_files(resources.files("bcs_symbolic.runtime")))


def runtime_modules() -> dict[str, str]:
    """The hand-written helpers, by their path, as they go into the output."""
    banner = f"# {BANNER} from bcs_symbolic.runtime; do not edit.\n"
    return {path: banner + text for path, text in _runtime().items()}


@cache
def _inlined(runtime: str) -> str:
    """A runtime module after those that it needs, with their other imports at the top."""
    imports: dict[str, set[str]] = {"from numpy.typing import ": {"ArrayLike"}}
    bodies: dict[str, str] = {}

    def include(name: str) -> None:
        text = _runtime()[f"{name.replace('.', '/')}.py"]
        tree = ast.parse(text)
        heads = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in heads:
            if isinstance(node, ast.Import):
                imports[ast.unparse(node)] = set()
            elif not node.level:
                names = imports.setdefault(f"from {node.module} import ", set())
                names.update(map(ast.unparse, node.names))
            else:
                needed = ".".join([*name.split(".")[: -node.level], str(node.module)])
                if needed not in bodies:
                    include(needed)
        title = textwrap.indent(ast.get_docstring(tree) or name, "# ")
        bodies[name] = "\n".join([title, *text.splitlines()[heads[-1].end_lineno :]])

    include(runtime)
    lines = [start + ", ".join(sorted(names)) for start, names in imports.items()]
    lines.sort(key=lambda line: (line.startswith("from"), line))
    return "\n\n\n".join(["\n".join(lines), *bodies.values()])


def standalone(doc: str, runtime: str, code: str) -> str:
    """A module's text that holds the part of the runtime that the code needs."""
    return f"{_docstring(doc, {}, 0)}\n\n{_inlined(f'expressions.{runtime}')}\n\n\n{code}\n"


def importing_runtime(runtime: str, code: str) -> str:
    """The same code on the runtime of `bcs_evaluators`, whose warning it then shares."""
    drivers = "Formula" if runtime == "formulas" else "MatrixFormula, Parts"
    return "\n".join(
        [
            "from __future__ import annotations",
            "from bcs_evaluators._runtime.engine.arguments import Argument",
            "from bcs_evaluators._runtime.expressions.formulas import stacked",
            f"from bcs_evaluators._runtime.expressions.{runtime} import {drivers}",
            code,
        ]
    )
