"""generated/latex: one document for each chapter of results."""

from collections.abc import Iterator

from bcs_symbolic.notation.typeset import document, equations, escaped
from bcs_symbolic.theory.catalogue import CHAPTERS, specialised
from bcs_symbolic.theory.results import Chapter, latex_value


def _body(chapter: Chapter) -> Iterator[str]:
    for name, result in chapter.results.items():
        if result.typeset:
            yield rf"\subsection*{{{escaped(result.title)} \hfill {{\small\texttt{{{name}}}}}}}"
            yield escaped(result.meaning)
            formulas = ((x.latex_name, latex_value(x)) for x in specialised(name, {}))
            yield from (rf"\formula{{{line}}}" for line in equations(formulas))
            if name == "theorem":
                yield r"\newpage"


def outputs() -> dict[str, str]:
    return {
        f"latex/{name}.tex": document(
            f"bcs_symbolic.theory.{name}", chapter.title, chapter.notation, _body(chapter)
        )
        for name, chapter in CHAPTERS.items()
    }
