from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bcs_symbolic import from_long

CASES = Path(__file__).parents[1] / "data" / "cases"
KEYS = {"label": "group", "subject": "id", "site": "visit"}


def dated(frame, form, start="2019-12-20", step=9):
    days = frame.id.astype(int) + step * frame.visit
    return frame.assign(visit=(pd.Timestamp(start) + pd.to_timedelta(days, "D")).dt.strftime(form))


@pytest.mark.parametrize(("name", "first"), [("label_at_baseline", None), ("visit_dates", 3)])
def test_the_cases_give_the_clean_result(name, first):
    clean = from_long(CASES / "clean_long.csv", **KEYS)
    data = from_long(CASES / f"{name}.csv", **KEYS, first=first)
    assert_array_equal(data.X, clean.X)
    assert_array_equal(data.y, clean.y)


@pytest.mark.parametrize("visit", [1, 10])
@pytest.mark.parametrize("blank", [None, " ", "NA"])
def test_one_row_of_a_subject_gives_its_class(long, visit, blank):
    frame = long[0].assign(group=long[0].group.where(long[0].visit == visit, blank))
    data = from_long(frame.sample(frac=1, random_state=0), **KEYS)
    assert data.y.tolist() == ["control"] * 8 + ["treated"] * 8
    frame.loc[3:5, "group"] = blank
    with pytest.raises(ValueError, match="row 3: 'group' is"):
        from_long(frame, **KEYS)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y-%m-%dT%H:%M",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y %H:%M",
        "%d-%b-%y",
    ],
)
def test_dates_order_the_visits(long, form):
    assert_array_equal(from_long(dated(long[0], form)[::-1], **KEYS, first=3).X, long[1])


def test_dates_that_leave_the_order_open_are_refused(long):
    frame = long[0].assign(visit=["01/02/2020", "02/01/2020", "03/03/2020"] * 16)
    with pytest.raises(ValueError, match="day or the month"):
        from_long(frame, **KEYS, first=2)
    frame = dated(long[0], "%Y-%m-%d")
    frame.loc[7, "visit"] = "2020-02-30"
    with pytest.raises(ValueError, match="'2020-02-30' is not"):
        from_long(frame, **KEYS, first=2)


def test_subjects_without_common_sites_can_be_averaged(long):
    frame = dated(long[0], "%Y-%m-%d").drop(index=[4, 5])
    data = from_long(frame, **KEYS, keep_incomplete=True)
    assert_allclose(data.X[:, 0], frame.groupby("id")[["grip force", "speed"]].mean())
    assert "`first` 3" in data.notes[-1]
