import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from bcs_symbolic import BCSClassifier, estimate_error
from bcs_symbolic.cli import main

SHARED = Path(__file__).parents[3] / "shared" / "data"
LONG = "--label group --subject id --site visit"
needs_data = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data sets are absent")


def assess(path, options):
    return CliRunner().invoke(main, ["assess", str(path), *options.split()], catch_exceptions=False)


@pytest.fixture
def file(long, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    long[0].to_csv("long.csv", index=False)
    return "long.csv"


def test_the_report_holds_the_librarys_figures(long, file):
    report, y = json.loads(assess(file, f"{LONG} --json").stdout), [0] * 8 + [1] * 8
    assert len(report["rules"]) == 6 and report["variables"] == ["grip force", "speed"]
    for name, classifier, X in [
        ("free", BCSClassifier(), long[1]),
        ("constant-shrunk", BCSClassifier(means="constant", shrinkage="auto"), long[1]),
        ("flat", BCSClassifier(), long[1].reshape(16, -1)),
    ]:
        expected = estimate_error(classifier, X, y).overall
        assert report["rules"][name]["overall"] == pytest.approx(expected)


def test_replicates_without_a_site_get_constant_means_only(file):
    report = json.loads(assess(file, "--label group --subject id --ignore visit --json").stdout)
    assert list(report["rules"]) == ["constant", "constant-shrunk"]


def test_classifies_a_second_file_and_keeps_text_as_text(long, file):
    frame = long[0].replace({"treated": "=1+1", "control": "[/b]:smile:", "000": "@000"})
    frame.to_csv(file, index=False)
    frame.drop(columns="group").iloc[:, ::-1].to_csv("new.csv", index=False, sep=";")
    result = assess(file, f"{LONG} --rule free --classify new.csv --out out.csv --plot plot.png")
    assert result.stdout.count("[/b]:smile:") >= 2
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert {row["class"] for row in rows} == {"'=1+1", "[/b]:smile:"}
    assert [rows[0]["subject"], rows[-1]["subject"]] == ["001", "'@000"]
    raw = BCSClassifier().fit(long[1], [0] * 8 + [1] * 8).decision_function(long[1])[1:]
    written = np.array([float(row["P(=1+1)"]) for row in rows[:-1]])
    assert (written.argsort() == raw.argsort()).all() and ((written > 0.5) == (raw > 0)).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x: x, "--label group", "--subject for long data"),
        (lambda x: x, f"{LONG} --classify long.csv --out ./long.csv", "would overwrite"),
        (lambda x: x, f"{LONG} --plot plot.xyz", "must end in"),
        (lambda x: x[x.visit < 10], f"{LONG} --classify long.csv", "the rule needs sites '1', '2'"),
        (lambda x: x[1:], LONG, "use --drop-incomplete"),
        (lambda x: x.assign(group="a"), LONG, "one class, 'a'"),
        (lambda x: x[:27], LONG, "class 'treated' has one subject, '008'"),
        (lambda x: x.assign(time=x.visit), LONG, "variable 'time' is constant"),
        (lambda x: x.assign(c=2 * x.speed), f"{LONG} --rule free", "'c' is collinear with 'speed'"),
    ],
)
def test_mistakes_get_a_message(long, file, change, options, message):
    name = file if "overwrite" in message else "changed.csv"
    change(long[0]).to_csv(name, index=False)
    result = assess(name, options)
    assert result.exit_code and message in result.stderr


@pytest.mark.parametrize(
    "use",
    [
        "from bcs_symbolic import BCSClassifier",
        f"from bcs_symbolic.cli import main; main('assess long.csv {LONG}'.split())",
    ],
)
def test_a_missing_extra_gets_one_message(file, use):
    code = f"import sys; sys.modules['sklearn'] = None; {use}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.endswith('pip install "bcs-symbolic[data]"\n')
    assert result.stderr.count("Traceback") == ("cli" not in use)


@needs_data
def test_the_replicated_parkinson_set_is_not_told_two_percent():
    options = "--label Status --subject ID --site Recording --rule free --json"
    report = json.loads(assess(SHARED / "parkinson_replicated.csv", options).stdout)
    free, table = report["rules"]["free"], report["chosen"]["table"]
    assert abs(free["overall"] - 0.39) < 0.05 and free["interval"][0] < 0.39 < free["interval"][1]
    assert_allclose([table[row]["overall"] for row in ("apparent", "plugin")], [0.025, 0.018], 0.03)
    assert_allclose([d2[0][1] for d2 in report["distances"].values()], [17.4, 2.7], atol=0.05)


@needs_data
@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("orthodont", "--label Sex --subject Subject --site age", []),
        ("phosphate", "--label group --sites 8", []),
        ("parkinsons_oxford", "--label status --subject name", ["--split _", "--first 6"]),
        ("soils", "--label Contour --subject Contour,Block --site Depth", ["--ignore Group"]),
        (
            "pbcseq",
            "--label sex --subject id --site day",
            ["--first 5", "--drop-incomplete", "--ignore chol"],
        ),
    ],
)
def test_following_the_messages_leads_to_a_report(name, options, advice):
    for step in advice:
        assert step.split()[0] in assess(SHARED / f"{name}.csv", options).stderr
        options += f" {step}"
    assert "should misclassify" in assess(SHARED / f"{name}.csv", options).stdout


@pytest.mark.parametrize("text", ["`site`", "it's `out`", "'a' \"b\" `label`"])
def test_backticks_in_the_users_text_name_no_option(long, file, text):
    def said(frame, options=""):
        frame.to_csv(file, index=False)
        return " ".join(assess(file, f"{LONG} {options}").output.split())

    frame = long[0].replace({"treated": text})
    report = said(frame, f"--classify {file} --out `first`.csv")
    assert f"{text} (8)" in report and "--" not in report
    frame = long[0].rename(columns={"speed": text})
    frame.loc[0, text] = None
    for output in said(frame), said(frame, "--drop-incomplete"):
        assert repr(text) in output and "--ignore" in output


@pytest.mark.parametrize("room", [100, 5000], ids=["for neither", "for the CSV alone"])
def test_a_failed_write_keeps_both_old_files(file, nearly_full_disk, room):
    options = f"{LONG} --classify {file} --out out.csv --plot plot.png"
    assert assess(file, options).exit_code == 0
    for name in "out.csv", "plot.png":
        Path(name).write_text("old")
    with nearly_full_disk(room):
        result = assess(file, options)
    assert Path("out.csv").read_bytes() == Path("plot.png").read_bytes() == b"old"
    assert f"cannot write {'out.csv' if room == 100 else 'plot.png'}" in result.stderr
    assert len(list(Path().iterdir())) == 3
