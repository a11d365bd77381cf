import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bcs_symbolic.cli import main
from bcs_symbolic.simulate.validation import STUDIES, Report, two_level
from bcs_symbolic.theory.catalogue import RESULTS


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def loaded_by(statement):
    script = f"import sys\n{statement}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_loads_nothing_heavy():
    modules = loaded_by(
        "from bcs_symbolic.cli import main; main(['--help'], standalone_mode=False)"
    )
    assert not modules & {"sympy", "numpy", "pandas", "rich"}


def test_planning_loads_no_algebra():
    assert not loaded_by("from bcs_symbolic import expected_error") & {"sympy", "sklearn", "pandas"}


@pytest.mark.parametrize("name", [name for name, result in RESULTS.items() if result.typeset])
def test_every_result_is_listed_and_shown(name):
    assert f" {name} " in run("show").output
    assert " = " in run(f"show {name}").output.split("\n", 1)[1]


def test_the_limit_at_one_site_is_one_short_line():
    lines = run("show epmc-0 u=1").output.splitlines()
    assert lines[1].startswith("EPMC = Phi(")
    assert max(map(len, lines[1:])) <= 80
    assert len(run("show epmc-1 u=1").output) < 1000


def test_substitutions():
    assert "d2_contrast" not in run("show moments u=1").output
    assert run("show F2 k=2 n=10").output.endswith("sigma[1, 1]**2/20 + sigma[1, 1]/size[1]\n")
    assert r"\Phi" in run("show bayes-error d2=1/4 --latex").output


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show moment", "did you mean moments"),
        ("show moments w=1", "has no symbol w"),
        ("show moments u", "SYMBOL=VALUE"),
        ("show moments u=0", "u must be positive"),
        ("show moments u=__import__('os')", "must be a number"),
        ("show bayes-error d2=0", "divides by zero"),
        ("show block-moments q=4", "var_v does not exist"),
        ("show moments m=6 n1=5 n2=5", "mean_v does not exist"),
        ("show epmc-0 m=20 n1=5 n2=5", "m must be at most"),
        (
            "plan --variables 1 --effect-size 1 --classes 100000 --ordered --target 0.3",
            "at most 50",
        ),
        (
            "plan --variables 5 --effect-size 1 --correlation 0 --target 0.3 "
            "--subject-cost 9 --site-cost 1 --max-sites 9999",
            "at most 500",
        ),
        ("show C1 k=1", "k must be"),
        ("show C1 k=3 i=3", "index"),
        ("verify schervish/C5", "did you mean schervish/C"),
        ("verify 5.19", "roy-pavlenko/5.19"),
        ("validate nothing", "choose from"),
        ("validate nothing --designs 1000000000", "1<=x<=1000000"),
    ],
)
def test_mistakes_are_explained(command, message):
    result = run(command)
    assert result.exit_code != 0
    assert message in result.stderr


def test_a_refuted_claim_is_a_finding():
    result = run("verify roy-pavlenko/5.19 schervish/C1 --json")
    assert result.exit_code == 0
    refuted, holds = json.loads(result.stdout)
    assert (refuted["verdict"], holds["verdict"]) == ("refuted", "holds")
    assert (refuted["kind"], holds["kind"]) == ("error", None)
    assert "u = 2" in refuted["holds_when"]
    assert refuted["counter_example"]["printed"] != refuted["counter_example"]["derived"]


@pytest.mark.parametrize("stride", [11, pytest.param(1, marks=pytest.mark.slow)])
def test_validate_shows_the_three_errors_side_by_side(stride, monkeypatch):
    rows = two_level.read_table("roy_pavlenko", "tables_1_3")
    shown = {"m": "10", "u": "8", "n1": "10", "n2": "10", "d2": "4"}.items()
    some = [row for i, row in enumerate(rows) if i % stride == 0 or shown <= row.items()]
    monkeypatch.setattr(two_level, "read_table", lambda *name: some)
    result = run("validate roy-pavlenko")
    assert result.exit_code == 0
    assert "0.3990 0.3176 0.3176" in " ".join(result.stdout.split())


@pytest.mark.parametrize("encoding", ["cp1251", "ascii"])
def test_output_survives_a_narrow_code_page(encoding, monkeypatch):
    report = Report("Δ² by size", ["Δ²"], [["1"]], "Within ±1.", True, [])
    monkeypatch.setitem(STUDIES, "schervish", lambda settings: report)
    result = CliRunner(charset=encoding).invoke(main, ["validate", "schervish"])
    assert result.exit_code == 0
    assert "by size" in result.stdout and "Passed" in result.stdout
