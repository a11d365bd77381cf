"""Files that could be read without complaint as something that they are not."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bcs_symbolic import BCSClassifier, estimate_error, from_long, from_wide

CASES = Path(__file__).parents[1] / "data" / "cases"
REAL = Path(__file__).parents[3] / "shared" / "data"
KEYS = {"label": "group", "subject": "id", "site": "visit"}
FLAT = {"label": "group", "n_sites": 1}


@pytest.fixture
def clean():
    return pd.read_csv(CASES / "clean_long.csv")


@pytest.fixture
def X(clean):
    return clean[["a", "b"]].to_numpy().reshape(40, 3, 2)


@pytest.fixture
def flat(clean):
    return clean[clean.visit == 1].drop(columns=["id", "visit"]).reset_index(drop=True)


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return save


def test_record_ids_are_no_variable():
    data = from_wide(CASES / "record_ids.csv", **FLAT)
    assert data.variables == ("a", "b") and "'record_id'" in data.notes[0]


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("x", np.r_[1:7, 9:20, 25:48]),
        ("x", np.r_[101:121, 201:221]),
        ("x", np.r_[1:20, 19:40]),
        ("x", np.r_[1:20, np.nan, 21:41]),
        *[
            (name, np.arange(40) ** 2)
            for name in ("StudyID", "Patient no.", "MRN", "idno", "id_number")
        ],
    ],
)
def test_ids_are_known_by_their_values_or_name(flat, saved, name, ids):
    frame = flat.assign(**{name: ids}).sample(frac=1, random_state=0)
    assert from_wide(saved(frame), **FLAT).variables == ("a", "b")
    assert name in from_wide(frame.dropna(), **FLAT, variables=["a", name]).variables


def test_a_column_in_sequence_is_in_doubt(flat):
    with pytest.raises(ValueError, match="'x' runs in order down the table"):
        from_wide(flat.assign(x=np.arange(40) ** 2), **FLAT)


def test_whole_measurements_are_neither_ids_nor_codes(flat):
    rng = np.random.default_rng(0)
    draws = [rng.integers(low, high, (40, 200)) for low, high in [(20, 60), (60, 100), (-9, 10)]]
    columns = pd.DataFrame(np.hstack([*draws, np.sort(draws[0], axis=0)]))
    frame = columns.assign(lipid=draws[0][:, 0], group=flat.group)
    assert from_wide(frame, **FLAT).X.shape == (40, 1, 801)


def test_a_missing_code_is_named_and_can_be_declared(X):
    path = CASES / "missing_code.csv"
    with pytest.raises(ValueError, match=r"line 6: -999 in 'a' .* `missing` -999"):
        from_long(path, **KEYS)
    assert from_long(path, **KEYS, literal=-999).X[1, 1, 0] == -999
    data = from_long(path, **KEYS, missing=["-999"], drop_incomplete=True)
    assert_array_equal(data.X[data.subjects != "P01"], np.delete(X, 1, axis=0))
    assert not (data.X == -999).any()


@pytest.mark.parametrize("code", [-1, -9, 99, -99, 999, 888, 9999, -9999, 999.9])
@pytest.mark.parametrize("rows", [[3], range(3, 30)])
def test_other_missing_codes(flat, saved, code, rows):
    flat.loc[rows, "b"] = code
    with pytest.raises(ValueError, match=f"line 5: {code} in 'b' looks like a code"):
        from_wide(saved(flat), **FLAT)
    data = from_wide(saved(flat), **FLAT, missing=[code], drop_incomplete=True)
    assert_array_equal(data.X[:, 0], flat.drop(index=rows)[["a", "b"]])


@pytest.mark.parametrize(("text", "missing"), [("#NULL!", ()), ("#N/A", ()), ("n.d.", "N.D.")])
def test_text_for_a_missing_value(flat, saved, text, missing):
    path = saved(flat.assign(a=flat.a.astype(object).mask(flat.index == 0, text)))
    assert from_wide(path, **FLAT, missing=missing, drop_incomplete=True).dropped == ("line 2",)


def test_na_is_a_class_only_if_the_user_says_so():
    path = CASES / "na_labels.csv"
    with pytest.raises(ValueError, match=r"line 11: 'group' is 'NA'.* `literal` 'NA'"):
        from_long(path, **KEYS)
    data = from_long(path, **KEYS, drop_incomplete=True)
    assert set(data.y) == {"control", "treated"} and data.dropped == ("P03", "P25", "P30")
    assert set(from_long(path, **KEYS, literal="NA").y) == {"NA", "control", "treated"}


@pytest.mark.parametrize("text", ["", "N/A", "#NULL!", ".", "NaN", "-999"])
def test_other_missing_labels(flat, saved, text):
    flat.loc[2, "group"] = text
    with pytest.raises(ValueError, match="line 4: 'group' is"):
        from_wide(saved(flat), **FLAT)
    assert from_wide(saved(flat), **FLAT, drop_incomplete=True).dropped == ("line 4",)


@pytest.mark.parametrize("labels", [("none", "mild"), ("-", "+"), ("1.1", "1.10")])
def test_ordinary_classes_stay(flat, saved, labels):
    assert set(from_wide(saved(flat.assign(group=labels * 20)), **FLAT).y) == set(labels)


@pytest.mark.parametrize("other", [unicodedata.normalize("NFD", "traité"), "\uff54raité"])
def test_unicode_forms_are_one_label(flat, saved, other):
    labels = ["sain"] * 20 + [other] + ["traité"] * 19
    data = from_wide(saved(flat.assign(group=labels)), **FLAT)
    assert data.y.tolist() == ["sain"] * 20 + ["traité"] * 20


@pytest.mark.parametrize("labels", [("1", "1.0"), ("Aa", "aa"), ("ill", "ill.")])
def test_labels_that_look_alike_are_in_doubt(flat, saved, labels):
    path = saved(flat.assign(group=labels * 20))
    with pytest.raises(ValueError, match=f"'{labels[0]}' on line 2 and '{labels[1]}' on line 3"):
        from_wide(path, **FLAT)
    assert set(from_wide(path, **FLAT, literal=labels[0]).y) == set(labels)


def test_columns_out_of_order_are_named(X):
    path, options = CASES / "columns_out_of_order.csv", FLAT | {"n_sites": 3}
    with pytest.raises(ValueError, match=r"'a1/b2|'b2/b1/b3'") as error:
        from_wide(path, **options, order="by-variable")
    names = str(error.value).split(" as ")[-1].replace("'", "").split(", ")
    assert_array_equal(from_wide(path, **options, order="by-variable", variables=names).X, X)


@pytest.mark.parametrize("pattern", ["{v}_{s}", "{s}.{v}", "{v} {s} mm", "mean {v}{s}"])
@pytest.mark.parametrize("sites", [("0.5", "2", "10"), ("Pre", "Post", "Late")])
def test_names_must_agree_with_the_order(X, pattern, sites):
    names = [pattern.format(v=v, s=s) for s in sites for v in ("grip", "walk speed")]
    frame = pd.DataFrame(X.reshape(40, 6), columns=names)
    assert_array_equal(from_wide(frame, label=None, n_sites=3, order="by-site").X, X)
    for columns, order in ([0, 1, 3, 2, 4, 5], "by-site"), (range(6), "by-variable"):
        with pytest.raises(ValueError, match="names contradict"):
            from_wide(frame.iloc[:, columns], label=None, n_sites=3, order=order)


@pytest.mark.parametrize("spell", [str, str.upper, str.lower])
def test_true_and_false_are_one_and_zero(saved, spell):
    text = (CASES / "true_false.csv").read_text()
    expected = pd.read_csv(CASES / "true_false.csv")[["a", "b", "tremor"]].to_numpy(float)
    text = text.replace("True", spell("True")).replace("False", spell("False"))
    for content in text, text.strip(), text.replace(",", " , "):
        assert_array_equal(from_long(saved(content), **KEYS).X, expected.reshape(40, 3, 3))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_with_a_named_encoding(clean, X, saved, encoding):
    path = saved("\ufeff" + clean.to_csv(index=False, quoting=1), encoding)
    assert_array_equal(from_long(path, **KEYS, encoding=encoding).X, X)
    with pytest.raises(ValueError, match="byte-order mark; omit the `encoding`"):
        from_long(saved(clean, "utf-8-sig"), **KEYS, encoding="cp1252")


def test_further_header_rows_and_totals_are_named(clean, flat, saved):
    header, body = clean.to_csv(index=False).split("\n", 1)
    imports = ",".join(f'"{{""ImportId"":""QID{j}""}}"' for j in range(5))
    path = saved(f"{header}\nWho?,When?,Arm,Rate 1 to 5,Q2 - speed\n{imports}\n{body}")
    with pytest.raises(ValueError, match=r"line 2 .* and line 3 .* header rows"):
        from_long(path, **KEYS, drop_incomplete=True)
    for line, text in (2, f"{header}\n,-,,-,-\n{body}"), (122, f"{header}\n{body}Source: us\n"):
        with pytest.raises(ValueError, match=f"line {line}: .* if it is a note or units"):
            from_long(saved(text), **KEYS)
    with pytest.raises(ValueError, match="line 42: 'Total' seems to mark a row of totals"):
        from_wide(saved(flat.to_csv(index=False) + "Total,400,410\n"), **FLAT)


@pytest.mark.skipif(not REAL.is_dir(), reason="the public data sets are not distributed")
@pytest.mark.parametrize(
    ("name", "label", "options", "shape"),
    [
        ("parkinson_replicated", "Status", {"subject": "ID", "site": "Recording"}, (80, 3, 44)),
        ("parkinsons_oxford", "status", {"subject": "name", "split": "_", "first": 6}, (32, 6, 22)),
        ("orthodont", "Sex", {"subject": "Subject", "site": "age"}, (27, 4, 1)),
        ("phosphate", "group", {"n_sites": 8}, (33, 8, 1)),
        (
            "soils",
            "Contour",
            {"subject": ["Contour", "Block"], "site": "Depth", "ignore": "Group"},
            (12, 4, 9),
        ),
        (
            "pbcseq",
            "status",
            {"subject": "id", "site": "day", "first": 1, "drop_incomplete": True},
            (280, 1, 12),
        ),
    ],
)
def test_real_files_pass_every_check(name, label, options, shape):
    read = from_wide if "n_sites" in options else from_long
    assert read(REAL / f"{name}.csv", label=label, **options).X.shape == shape


def test_noise_with_nearly_equal_means_errs_about_half_the_time():
    data = from_wide(CASES / "record_ids.csv", **FLAT)
    estimate = estimate_error(BCSClassifier(), data.X, data.y)
    assert estimate.leave_one_out == 1
    assert 0.45 < estimate.overall < 0.6
    assert estimate.interval[0] < 0.5 < estimate.interval[1]
