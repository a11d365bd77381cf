import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from bcs_symbolic import regenerate
from bcs_symbolic.cli import main
from bcs_symbolic.codegen import BANNER

GENERATED = Path(__file__).parents[2] / "generated"
FILES = {"pkg/a.py": f"# {BANNER}\na = 1\n", "pkg/sub/b.py": f"# {BANNER}\nb = 1\n"}


def contents(folder):
    paths = (
        path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.parametrize("seed", ["1", pytest.param("2", marks=pytest.mark.slow)])
def test_the_committed_bytes_come_back_without_the_evaluators(tmp_path, seed):
    script = "import sys; sys.modules['bcs_evaluators'] = None; import bcs_symbolic.__main__"
    command = [sys.executable, "-c", script, "regenerate", "--out", tmp_path]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert contents(tmp_path) == contents(GENERATED)


def test_the_evaluators_stand_alone(tmp_path):
    shutil.copytree(GENERATED / "bcs_evaluators", tmp_path / "bcs_evaluators")
    script = (
        "import sys, bcs_evaluators as b; print(b.__file__, b.two_level.bayes_error(d2=0),"
        "{'sympy', 'bcs_symbolic', 'scipy.stats'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output == f"{tmp_path / 'bcs_evaluators' / '__init__.py'} 0.5 set()\n"


def test_only_generated_files_are_removed_or_replaced(tmp_path):
    regenerate.write(FILES | {"pkg/old.py": f"# {BANNER}\n"}, tmp_path)
    (tmp_path / "pkg/notes.txt").write_text("mine")
    assert regenerate.write(FILES, tmp_path) == {"pkg/old.py": "stale"}
    assert sorted(contents(tmp_path)) == ["pkg/a.py", "pkg/notes.txt", "pkg/sub/b.py"]
    with pytest.raises(FileExistsError, match=r"notes\.txt"):
        regenerate.write(FILES | {"pkg/notes.txt": "theirs"}, tmp_path)
    assert (tmp_path / "pkg/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_changes_nothing(tmp_path, monkeypatch, failure):
    regenerate.write(FILES, tmp_path)
    before, write_bytes, calls = contents(tmp_path), Path.write_bytes, []

    def fail_second(path, data):
        calls.append(path)
        if len(calls) == 2:
            raise failure
        write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", fail_second)
    with pytest.raises(type(failure)):
        regenerate.write({name: text + "c = 2\n" for name, text in FILES.items()}, tmp_path)
    assert contents(tmp_path) == before


def test_a_failed_derivation_changes_nothing(tmp_path, monkeypatch):
    def fail():
        raise ValueError("the derivation failed")

    monkeypatch.setattr("bcs_symbolic.regenerate.two_level.outputs", fail)
    result = CliRunner().invoke(main, ["regenerate", "--out", str(tmp_path)])
    assert (result.exit_code, contents(tmp_path)) == (1, {})
    assert "the derivation failed" in result.output


def test_check_reports_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(regenerate, "render", lambda announce: FILES)
    arguments = ["regenerate", "--out", str(tmp_path)]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert CliRunner().invoke(main, [*arguments, "--check"]).exit_code == 0
    (tmp_path / "pkg/a.py").write_text("edited")
    result = CliRunner().invoke(main, [*arguments, "--check"])
    assert (result.exit_code, (tmp_path / "pkg/a.py").read_text()) == (1, "edited")
    assert "changed pkg/a.py" in result.output


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "source", sorted(GENERATED.glob("latex/*.tex")), ids=lambda path: path.name
)
def test_latex_compiles_within_its_margins(tmp_path, source):
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", source]
    log = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "Output written" in log
    assert "Overfull" not in log
