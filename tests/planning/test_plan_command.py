import json
import sys
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner

from bcs_symbolic import Design, Study, expected_error, learning_curve, sample_size, site_map
from bcs_symbolic.cli import main

STUDY = Study(n_variables=5, effect_size=1.5, correlation=0.3)


def plan(options):
    arguments = f"plan --variables 5 --effect-size 1.5 {options}".split()
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def report(options):
    return json.loads(plan(f"{options} --json").stdout)


@pytest.mark.parametrize("ratio", ["1.5:1", "0.6:0.4", "1:0.666666666667"])
def test_an_allocation_need_not_be_whole(ratio):
    found = report(f"--target 0.25 --allocation {ratio}")
    assert found == report("--target 0.25 --allocation 3:2")


def test_the_table_gives_each_class_and_the_overall_error():
    answer = expected_error(STUDY.design(n_sites=4, sizes=(30, 10)))
    rows = [
        line.split()
        for line in plan("--sites 4 --correlation 0.3 --sizes 30,10").stdout.splitlines()
    ]
    assert rows[3][:4] == ["1", "30", "0.5", f"{answer.per_class[0]:.4f}"]
    assert rows[4][:4] == ["2", "10", "0.5", f"{answer.per_class[1]:.4f}"]
    assert rows[5][:3] == ["overall", "40", f"{answer.overall:.4f}"]
    assert rows[6][-3:] == ["AUC", "is", f"{answer.auc:.4f}."]
    assert report("--sites 4 --correlation 0.3 --sizes 30,10")["auc"] == answer.auc


def test_sample_size_in_a_planners_terms():
    found = report("--sites 4 --correlation 0.3 --allocation 2:1 --priors 3:1 --target 0.15")
    design = Design.two_class(
        n_variables=5, n_sites=4, sizes=(20, 10), d2_mean=4 * 1.5**2 / 1.9, priors=(0.75, 0.25)
    )
    assert tuple(found["sizes"]) == sample_size(design, target=0.15).sizes
    assert found["overall"] <= 0.15


def test_class_targets_with_assurance():
    found = report("--class-target 0.35 --assurance 0.8")
    assert found["target"] == [0.35, 0.35]
    assert 0.8 <= found["target_chance"] < 0.83


def test_lists_set_the_number_of_classes():
    found = report("--sizes 60,60,60")
    assert len(found["per_class"]) == 3
    assert found["auc"] is None


def test_costs_choose_the_sites():
    options = "--correlation 0.3 --target 0.2 --subject-cost 100 --site-cost 20 --max-sites 6"
    found = report(options)
    best = min(found["options"], key=lambda option: option["cost"])
    assert best == {name: found[name] for name in ("n_sites", "sizes", "cost")}
    assert "cheapest" in plan(options).stdout


def test_a_negative_correlation_caps_the_sites():
    found = report("--correlation -0.25 --target 0.25 --subject-cost 1 --site-cost 1")
    assert [option["n_sites"] for option in found["options"]] == [1, 2, 3, 4]


def test_plots_are_written(tmp_path):
    curve, surface = tmp_path / "curve.png", tmp_path / "map.svg"
    plan(f"--correlation 0.3 --target 0.25 --learning-curve {curve} --site-map {surface}")
    assert curve.read_bytes().startswith(b"\x89PNG")
    assert "<svg" in surface.read_text()


def test_the_learning_curve_passes_through_the_design():
    design = STUDY.design(n_sites=3, sizes=(30, 15))
    lines = {line.get_label(): line.get_data() for line in learning_curve(design).axes[0].lines}
    answer = expected_error(design)
    drawn = [np.interp(45, *lines[name]) for name in ("class 1", "class 2", "overall")]
    assert drawn == pytest.approx([*answer.per_class, answer.overall], abs=0.002)


def test_the_map_leaves_out_what_the_flat_rule_cannot_fit():
    designs = [STUDY.design(n_sites=u, sizes=(10, 10)) for u in (1, 2, 50)]
    axes = site_map(designs[0], designs, rule="flat").axes[0]
    assert max(path.vertices[:, 1].max(initial=0) for path in axes.collections[0].get_paths()) == 2


def test_a_missing_matplotlib_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert ".[data]" in plan("--sizes 9,9 --learning-curve curve.png").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give --sizes"),
        ("--target 0.1", "Bayes error"),
        ("--target 25", "between 0 and 1"),
        ("--target 0", "between 0 and 1"),
        ("--target 0.3 --class-target 0.3", "not both"),
        ("--target 0.3 --sites 3", "--correlation"),
        ("--target 0.3 --sites 3 --correlation -0.5", "above -0.5"),
        ("--target 0.3 --sites 3 --correlation nan", "correlation must be real"),
        ("--target 0.3 --varying 0.5", "two sites"),
        ("--target 0.3 --allocation 0:1", "must be positive"),
        ("--target 0.3 --classes 3 --allocation 1:1", "each of the 3 classes"),
        ("--target 0.3 --classes 7", "ordered"),
        ("--target 0.3 --priors 0:0", "positive"),
        ("--target 0.3 --site-cost 3", "both"),
        ("--target 0.3 --correlation 0 --site-cost -3 --subject-cost 1", "site_cost"),
        ("--target 0.3 --jobs 0", "n_jobs"),
        ("--target 0.3 --learning-curve curve.txt", "picture format"),
        ("--target 0.3 --learning-curve absent/curve.png", "does not exist"),
        ("--sizes 3,3", "need 7 subjects"),
        ("--sizes thirty", "not a list of numbers"),
        ("--sizes 9,9 --sites 4 --correlation 0 --rule flat", "needs 22 subjects"),
    ],
)
def test_mistakes_end_in_a_message(options, message):
    result = plan(options)
    assert result.exit_code != 0
    assert message in result.stderr


@pytest.mark.parametrize("goal", ["--target 0.3", "--class-target 0.3"])
def test_too_many_classes_are_refused_before_they_take_memory(goal):
    plan("--classes 51 --target 0.3")  # the imports take memory too
    tracemalloc.start()
    result = plan(f"--classes 100000 {goal}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "at most 50" in result.stderr
    assert peak < 4e5


def test_a_failed_write_keeps_the_old_picture(tmp_path, nearly_full_disk):
    options = f"--sizes 200,200 --learning-curve {tmp_path / 'curve.svg'}"
    plan(options)
    before = (tmp_path / "curve.svg").read_bytes()
    with nearly_full_disk(100):
        assert plan(options).exit_code == 1
    assert (tmp_path / "curve.svg").read_bytes() == before
