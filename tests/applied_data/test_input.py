import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bcs_symbolic import from_long, from_wide
from bcs_symbolic.applied.tables import csv_file

KEYS = {"label": "group", "subject": "id", "site": "visit"}
UNORDERED = {"label": "group", "subject": "id", "ignore": ["visit"]}


@pytest.fixture
def read(tmp_path):
    def from_text(text, saved_as="utf-8", **options):
        (tmp_path / "data.csv").write_bytes(text.encode(saved_as))
        return from_long(tmp_path / "data.csv", **KEYS | options)

    return from_text


def plain(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


SAVED = {
    "plain": plain,
    "semicolons and decimal commas": lambda x: plain(x, sep=";", decimal=","),
    "quoted decimal commas": lambda x: plain(x, decimal=","),
    "tabs": lambda x: plain(x, sep="\t"),
    "byte-order mark and CRLF": lambda x: "\ufeff" + plain(x).replace("\n", "\r\n"),
    "blank rows": lambda x: plain(x).replace("\n", "\n\n,,,,\n  \n"),
    "title": lambda x: 'Grip study, by group; 5" bar\n\n' + plain(x),
    "spaces": lambda x: plain(x).replace(",", " , ").replace("\n", " \n "),
    "header case": lambda x: plain(x.rename(columns=str.upper)),
    "trailing delimiters": lambda x: plain(x).replace("\n", ",\n"),
    "row names": lambda x: x.to_csv(),
    "running number": lambda x: plain(x.assign(row=range(48))),
    "shuffled": lambda x: plain(x.sample(frac=1, random_state=0)),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it(long, read, form):
    frame, X = long
    data = read(SAVED[form](frame))
    assert_array_equal(data.X, X)
    assert data.y.tolist() == ["control"] * 8 + ["treated"] * 8
    assert data.subjects[7] == "007" and data.sites == ("1", "2", "10")
    assert bool(data.notes) == (form in ("title", "row names", "running number"))


@pytest.mark.parametrize(("group", "mark"), [(",", "."), (".", ","), ("\xa0", ",")])
def test_grouped_digits(long, read, group, mark):
    frame, X = long
    marks = str.maketrans(",.", group + mark)
    frame["speed"] = [f"{1000 * value:,.1f}".translate(marks) for value in frame.speed]
    assert_allclose(read(plain(frame, sep=";", decimal=mark)).X, X * [1, 1000])


def test_another_encoding_is_named_not_guessed(long, read):
    text = plain(long[0].replace({"treated": "traité"}))
    with pytest.raises(ValueError, match="`encoding`"):
        read(text, saved_as="cp1252")
    assert read(text, saved_as="cp1252", encoding="cp1252").y[-1] == "traité"


def test_thousands_or_decimals_are_not_guessed(long, read):
    text = plain(long[0], sep=";", decimal=",", float_format="%.3f")
    with pytest.raises(ValueError, match=r"line 2: '\d+,\d{3}' may have decimals or thousands"):
        read(text)
    assert_array_equal(read(text, decimal=",").X, long[1])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("001,control,1,2.5,fast", "line 6: 'fast' in 'speed' is not a plain number"),
        ('001,control,1,2.5,"1,234"', "line 6: '1,234' in 'speed'"),
        ("001,control,1,2.5,inf", "line 6: 'inf' in 'speed'"),
        ("001,control,1,2.5,", "line 6: 'speed' is empty for subject '001'"),
        ("001,control,1,2.5,N/A", "line 6: 'speed' is empty for subject '001'"),
        ("001,control,1,2,5,3", "line 6 has more cells"),
        ("001,control,1,2,5,3,5", "line 6 has more cells"),
        ('001,"control,1,2.5,3', "never closed"),
        (",control,1,2.5,3", "line 6: 'id' is empty"),
        ("001,treated,1,2.5,3", "subject '001' is 'treated' on line 6 but 'control'"),
        ("001,control,2,2.5,3", "subject '001' has site '2' twice, on line 6 and line 7"),
        ("001,control,l,2.5,3", "subject '001' has site 'l', which only 1 of 16 have"),
        ("", "subject '001' has no row for site '1'"),
    ],
)
def test_a_bad_line_is_named(long, read, line, message):
    lines = ["Title", *plain(long[0]).split("\n")]
    lines[5] = line
    with pytest.raises(ValueError, match=message):
        read("\n".join(lines))


def test_bad_files_and_names(long, read, monkeypatch):
    text = plain(long[0])
    for content, options, message in [
        (" \n", {}, "is empty"),
        ("id,group,visit,x\n", {}, "no rows"),
        (text.replace(",", " "), {}, "no header"),
        (text, {"label": "grup"}, "did you mean 'group'"),
        (text, {"site": "id"}, "given twice"),
        (text.replace("grip force", "speed"), {}, "2 columns are named 'speed'"),
        (text, {"encoding": "nonesuch"}, "not a known"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(content, **options)
    monkeypatch.setattr(csv_file, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="over the limit"):
        read(text)


def test_what_is_left_out_is_named(long):
    frame = long[0].assign(ward="east", age=np.repeat(np.arange(16), 3)).drop(index=4)
    frame.loc[9, "speed"] = np.nan
    data = from_long(frame, **KEYS, drop_incomplete=True)
    assert data.variables == ("grip force", "speed") and data.dropped == ("001", "003")
    assert_array_equal(data.X, np.delete(long[1], [1, 3], axis=0))
    assert all(word in " ".join(data.notes) for word in ("'ward'", "'age'", "2 of 16"))


def test_replicates_without_a_site_are_averaged(long):
    frame, X = long
    data = from_long(frame, **UNORDERED)
    assert_allclose(data.X, X.mean(axis=1, keepdims=True))
    assert_array_equal(from_long(frame[::-1], **UNORDERED).X, data.X)
    fewer = from_long(frame.drop(index=4), **UNORDERED)
    assert_allclose(fewer.X[1, 0], X[1, [0, 2]].mean(axis=0))
    assert "2 to 3 rows" in fewer.notes[-1]
    with pytest.raises(ValueError, match=r"subject '001' has 4 .* remove row 48, a duplicate"):
        from_long(pd.concat([frame, frame[4:5]], ignore_index=True), **UNORDERED)


def test_packed_ids_irregular_times_and_compound_ids(long):
    frame, X = long
    packed = frame.assign(id=frame.id + "_" + frame.visit.astype(str)).drop(columns="visit")
    with pytest.raises(ValueError, match="`split` '_'"):
        from_long(packed, label="group", subject="id")
    assert_array_equal(from_long(packed, label="group", subject="id", split="_").X, X)
    irregular = frame.assign(visit=frame.visit * np.repeat(np.arange(1, 17), 3))
    assert_array_equal(from_long(irregular, **KEYS, first=2).X, X[:, :2])
    restarting = frame.assign(id=frame.id.astype(int) % 8)
    assert_array_equal(from_long(restarting, **KEYS | {"subject": ["group", "id"]}).X, X)


def test_wide_columns_follow_the_stated_order(subjects):
    X, y = subjects(u=3, m=2)
    for order, values in ("by-site", X), ("by-variable", X.mT):
        frame = pd.DataFrame(values.reshape(len(X), -1), columns=list("abcdef")).assign(group=y)
        assert_array_equal(from_wide(frame, label="group", n_sites=3, order=order).X, X)
    with pytest.raises(ValueError, match="state the `order`"):
        from_wide(frame, label="group", n_sites=3)
    with pytest.raises(ValueError, match="6 numeric columns do not divide into 4 sites"):
        from_wide(frame, label="group", n_sites=4)


def test_wide_duplicates_and_gaps_are_named():
    frame = pd.DataFrame({"id": list("pqp"), "group": 1, "a": [1, 2, 1], "b": [3, 5, 3]})
    options = {"label": "group", "n_sites": 2}
    with pytest.raises(ValueError, match="subject 'p' is on row 0 and row 2"):
        from_wide(frame, **options, subject="id")
    for ids in frame.id, [5, 6, 5]:
        with pytest.raises(ValueError, match="'id' looks like an id"):
            from_wide(frame.assign(id=ids), **options)
    assert "row 2" in from_wide(frame, **options, ignore="id").notes[-1]
    with pytest.raises(ValueError, match="row 1: 'b' is empty for subject 'q'"):
        from_wide(frame[:2].replace(5, np.nan), **options, subject="id")
