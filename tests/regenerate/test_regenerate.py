import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

from bcs_symbolic import regenerate
from bcs_symbolic.cli import main
from bcs_symbolic.disk import BANNER

GENERATED = Path(__file__).parents[2] / "generated"
FILES = {"pkg/a.py": f"# {BANNER}\na = 1\n", "pkg/sub/b.py": f"# {BANNER}\nb = 1\n"}
NEWER = {name: text + "c = 2\n" for name, text in FILES.items()}


def contents(folder):
    paths = (
        path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.xdist_group("claims")
@pytest.mark.parametrize("source", ["package", "multiclass", "distances", "published", "errata"])
def test_the_committed_files_are_what_is_derived(source):
    """The next test has the slower sources too."""
    files = import_module(f"bcs_symbolic.regenerate.{source}").outputs()
    assert files and not files.keys() & regenerate.differences(files, GENERATED).keys()


@pytest.mark.slow
@pytest.mark.parametrize("seed", ["1", "2"])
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
        regenerate.write(NEWER, tmp_path)
    assert contents(tmp_path) == before


def run(monkeypatch, files, *options):
    monkeypatch.setattr(regenerate, "render", lambda announce: files)
    return CliRunner().invoke(main, ["regenerate", *map(str, options)])


@pytest.fixture(params=["checkout", "wheel", "another project"])
def home(request, tmp_path, monkeypatch):
    """Run from a folder that holds the package in each of these ways."""
    names = {"checkout": "bcs-symbolic", "another project": "mine"}
    if name := names.get(request.param):
        (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "{name}"\n')
    monkeypatch.setattr("bcs_symbolic.regenerate.files._ROOT", tmp_path)
    monkeypatch.chdir(tmp_path)
    return request.param


def test_copies_and_edited_leftovers_are_kept_and_reported(home, monkeypatch):
    run(monkeypatch, FILES | {"pkg/old.py": f"# {BANNER}\n"})
    folder = Path("generated/pkg")
    text = (folder / "a.py").read_bytes()
    mine = {"copy.py": text, "paper.py": text + b"mine", "old.py": text + b"\xff"}
    for name, content in mine.items():
        (folder / name).write_bytes(content)
    result = run(monkeypatch, NEWER)
    assert contents(folder).items() >= mine.items()
    assert all(f"kept pkg/{name}" in result.output for name in mine)
    assert run(monkeypatch, NEWER, "--check").exit_code == 0


@pytest.mark.parametrize("banner", [True, False])
def test_edits_are_overwritten_only_in_the_checkout(home, monkeypatch, banner):
    run(monkeypatch, FILES)
    path = Path("generated/pkg/sub/b.py")
    path.write_bytes(path.read_bytes() * banner + b"mine")
    before, result = contents(Path()), run(monkeypatch, NEWER)
    if home == "checkout":
        assert path.read_text().endswith("c = 2\n")
    else:
        assert (result.exit_code, contents(Path())) == (1, before)
        assert str(path) in result.stderr


def test_crlf_is_no_edit(tmp_path):
    regenerate.write(FILES | {"pkg/old.md": f"<!-- {BANNER} -->\n"}, tmp_path)
    for name, text in contents(tmp_path).items():
        (tmp_path / name).write_bytes(text.replace(b"\n", b"\r\n"))
    assert regenerate.differences(FILES, tmp_path) == {"pkg/old.md": "stale"}
    assert regenerate.write(NEWER, tmp_path).keys() == {*FILES, "pkg/old.md"}


def test_a_file_without_a_checksum_is_replaced_only_if_no_text_is_lost(tmp_path):
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg/a.py").write_text(FILES["pkg/a.py"])
    with pytest.raises(FileExistsError, match=r"a\.py"):
        regenerate.write(NEWER, tmp_path)
    regenerate.write(FILES, tmp_path)
    assert regenerate.write(NEWER, tmp_path).keys() == FILES.keys()


@pytest.mark.parametrize("obstacle", ["pkg/sub", "pkg/sub/b.py/notes"])
def test_a_file_or_folder_in_the_way_changes_nothing(tmp_path, obstacle):
    (tmp_path / obstacle).parent.mkdir(parents=True)
    (tmp_path / obstacle).write_text("mine")
    with pytest.raises(OSError, match=r"b\.py"):
        regenerate.write(FILES, tmp_path)
    assert contents(tmp_path) == {obstacle: b"mine"}


def test_a_read_only_subfolder_changes_nothing(ordinary_users_folder):
    folder = ordinary_users_folder
    regenerate.write(FILES, folder)
    before = contents(folder), sorted(folder.rglob("*"))
    (folder / "pkg/sub").chmod(0o555)
    with pytest.raises(PermissionError, match=r"sub/b\.py"):
        regenerate.write({"new/c.py": "c"} | NEWER, folder)
    assert (contents(folder), sorted(folder.rglob("*"))) == before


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
    if source.stem == "two_level":
        # The theorem ends at the first page break, and must not have needed an earlier one.
        theorem = source.read_text().split(r"\newpage")[0] + r"\end{document}"
        (tmp_path / "theorem.tex").write_text(theorem)
        log = subprocess.check_output([*command[:-1], "theorem.tex"], cwd=tmp_path, text=True)
        assert "(1 page," in log
