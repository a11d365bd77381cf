"""Every narrated derivation runs, and so does every example in the manual."""

import doctest
import inspect
import re
import runpy
import shlex
from importlib.metadata import version
from pathlib import Path

import pytest
from click.testing import CliRunner

import bcs_evaluators
import bcs_symbolic
from bcs_evaluators import blocks, multiclass, published, two_level
from bcs_symbolic.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def name(path):
    return path.name


@pytest.mark.parametrize("script", sorted(ROOT.glob("derivations/[!r]*.py")), ids=name)
@pytest.mark.every(4)
def test_derivation(script, capsys):
    """The scripts for other rules run with the calculus's tests, which check their figures."""
    runpy.run_path(script)
    printed = capsys.readouterr().out
    assert " = " in printed
    assert max(map(len, printed.splitlines())) <= 80


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_examples(page, tmp_path, monkeypatch):
    """`python` blocks must run. `pycon` and `console` blocks must also print what they show."""
    monkeypatch.chdir(tmp_path)
    namespace, flags = {}, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    for language, code in fenced:
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, namespace, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=flags).run(test, clear_globs=False).failed
            namespace |= test.globs
        elif language == "console":
            for session in re.split(r"^\$ ", code.replace("\\\n", ""), flags=re.M)[1:]:
                command, _, shown = session.partition("\n")
                result = CliRunner().invoke(main, shlex.split(command, comments=True)[1:])
                assert result.exit_code == 0, result.output
                assert not shown.strip() or doctest.OutputChecker().check_output(
                    shown, result.stdout, flags
                ), result.stdout


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "module", [blocks, multiclass, published, two_level], ids=lambda x: x.__name__
)
def test_each_generated_function_says_what_it_returns_with_a_true_example(module):
    public = [x for key, x in inspect.getmembers(module, inspect.isfunction) if key[0] != "_"]
    own = [function for function in public if function.__module__ == module.__name__]
    assert own
    for function in own:
        assert "Returns\n" in function.__doc__
        assert f">>> {function.__name__}(" in function.__doc__
    assert not doctest.testmod(module).failed


def test_both_packages_know_their_version():
    assert bcs_evaluators.__version__ == bcs_symbolic.__version__ == version("bcs-symbolic")
