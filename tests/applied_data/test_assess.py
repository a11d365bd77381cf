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
        (lambda x: x.assign(speed=x.speed[3:]), LONG, "1 of 16 subjects have no value at all"),
        (lambda x: x, f"{LONG} --covariates speed", "covariate 'speed' of subject '000' differs"),
        (lambda x: x, f"{LONG} --covariates group", "'group' is given twice"),
        (lambda x: x.assign(sex="f"), f"{LONG} --covariates sex", "takes 2 to 50 values"),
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
    assert result.stderr.endswith('pip install ".[data]"\n')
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
        ("parkinsons_oxford", "--label status --subject name", ["--split _"]),
        ("soils", "--label Contour --subject Contour,Block --site Depth", ["--ignore Group"]),
        ("pbcseq", "--label sex --subject id --site day", ["--ignore chol"]),
    ],
)
def test_following_the_messages_leads_to_a_report(name, options, advice):
    for step in advice:
        assert step.split()[0] in assess(SHARED / f"{name}.csv", options).stderr
        options += f" {step}"
    assert "should misclassify" in assess(SHARED / f"{name}.csv", options).stdout


@needs_data
@pytest.mark.parametrize("first", ["", "--first 5"])
def test_every_subject_of_the_liver_study_is_kept(first):
    options = f"--label status --subject id --site day --ignore chol --covariates age,sex {first}"
    report = json.loads(assess(SHARED / "pbcseq.csv", f"{options} --json").stdout)
    assert report["n_subjects"] == 312 and not any(report["chosen"]["dropped"].values())
    if first:
        assert report["rules"]["free"]["dropped"]["2"] >= 75


def test_rules_that_drop_subjects_count_them_and_are_not_ranked(long, file):
    frame, X = long[0].drop(index=[25, 28]), long[1].copy()
    frame.loc[frame.group == "treated", "speed"] += 20 * frame.visit.map({1: 1, 2: 0, 10: -1})
    frame.loc[0, "speed"] = np.nan
    frame.to_csv(file, index=False)
    report = json.loads(assess(file, f"{LONG} --json --classify {file}").stdout)
    rules, chosen = report["rules"], report["chosen"]
    assert rules["free"]["dropped"] == rules["flat"]["dropped"] == {"control": 1, "treated": 2}
    assert rules["free"]["overall"] < chosen["overall"]
    assert chosen["ranked"] == ["constant", "constant-shrunk"]
    assert len(report["classified"]["subjects"]) == 16
    X = frame.groupby("id")[["grip force", "speed"]].mean()
    expected = estimate_error(BCSClassifier(), X, [0] * 8 + [1] * 8).overall
    assert rules["constant"]["overall"] == pytest.approx(expected)
    assert "2 of 8 in class 'treated'" in " ".join(assess(file, LONG).stdout.split())
    dropped = json.loads(assess(file, f"{LONG} --json --drop-incomplete").stdout)
    assert dropped["n_subjects"] == 13 and len(dropped["chosen"]["ranked"]) == 6
    assert "--drop-incomplete" in assess(file, f"{LONG} --rule free --classify {file}").stderr


@pytest.mark.parametrize("layout", ["named", "among the variables", "at baseline", "wide"])
def test_covariates_join_every_rule(long, file, layout):
    (frame, X), y = long, [0] * 8 + [1] * 8
    age, male = np.random.default_rng(0).uniform(20, 70, 16), np.arange(16) % 3 == 0
    frame = frame.assign(age=age.repeat(3), sex=np.where(male, "m", "f").repeat(3))
    options = f"{LONG} --covariates age,sex"
    if layout == "among the variables":
        frame = frame.rename(columns={"grip force": "grip"})
        options = f"{LONG} --variables sex,grip,speed,age"
    elif layout == "at baseline":
        frame.loc[frame.visit > 1, ["age", "sex"]] = None
    elif layout == "wide":
        frame = frame.pivot(index=["id", "group", "age", "sex"], columns="visit")
        frame = frame.set_axis([f"{name} {visit}" for name, visit in frame], axis=1).reset_index()
        options = "--label group --subject id --sites 3 --order by-variable --covariates age,sex"
    frame.to_csv(file, index=False)
    frame[frame.id == "003"].to_csv("man.csv", index=False)
    reports = [
        json.loads(assess(file, f"{options} --json --classify {new}").stdout)
        for new in (file, "man.csv")
    ]
    assert len(reports[0]["rules"]) == 6 and reports[0]["variables"][2:] == ["age", "sex=m"]
    for name, values in [
        ("free", np.dstack([X, np.c_[age, male][:, None].repeat(3, axis=1)])),
        ("flat", np.c_[X.reshape(16, -1), age, male]),
    ]:
        expected = estimate_error(BCSClassifier(), values, y).overall
        assert reports[0]["rules"][name]["overall"] == pytest.approx(expected)
    everyone, alone = (report["classified"]["subjects"] for report in reports)
    assert alone[0] == pytest.approx(everyone[3])
    frame.replace({"m": "male"}).to_csv("other.csv", index=False)
    refused = assess(file, f"{options} --classify other.csv").stderr
    assert "'male' in 'sex' is none of 'f', 'm'" in refused


def test_the_headline_is_corrected_only_for_a_choice(long, file):
    best, named = (
        json.loads(assess(file, f"{LONG} --json {x}").stdout) for x in ("", "--rule free")
    )
    chosen = best["chosen"]
    assert chosen["overall"] > min(rule["overall"] for rule in best["rules"].values())
    assert chosen["overall"] == pytest.approx(
        1 - (chosen["sensitivity"] + chosen["specificity"]) / 2
    )
    assert f"misclassify {chosen['overall']:.1%}" in assess(file, LONG).stdout
    assert named["chosen"]["overall"] == named["rules"]["free"]["overall"]


@pytest.mark.parametrize("text", ["`site`", "it's `out`", "'a' \"b\" `label`"])
def test_backticks_in_the_users_text_name_no_option(long, file, text):
    def said(frame, options=""):
        frame.to_csv(file, index=False)
        return " ".join(assess(file, f"{LONG} {options}").output.split())

    frame = long[0].replace({"treated": text})
    report = said(frame, f"--classify {file} --out `first`.csv")
    assert f"{text} (8)" in report and "--" not in report
    frame = long[0].rename(columns={"speed": text})
    frame.loc[:2, text] = None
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
