import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skerry.tables import as_table, at_uneven_times, in_time_order
from skerry_shared.data.timeline import Timeline
from skerry_shared.errors import InputError


def ordered(stamps, time=None):
    return in_time_order(as_table({"when": stamps, "y": np.arange(len(stamps))}), time)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d-%m-%Y"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
        *("%Y%m%dT%H%M%S", "%Y%m%d %H:%M", "%a %b %d %H:%M:%S %Y"),
    ],
)
@pytest.mark.parametrize("newest_first", [False, True])
def test_dates_in_the_usual_spellings(spelling, newest_first):
    stamps = list(pd.date_range("2024-01-25", "2024-02-28").strftime(spelling))
    direction = -1 if newest_first else 1
    table = ordered(stamps[::direction])
    assert_array_equal(table.columns["y"], np.arange(35)[::direction])
    assert table.timeline.future(2) == ["2024-02-29", "2024-03-01"]
    assert table.notes[0] == "Time is column 'when', in steps of 1 day."


@pytest.mark.parametrize(
    ("stamps", "future"),
    [
        (["2023-11-30", "2023-12-31", "2024-01-31"], ["2024-02-29", "2024-03-31"]),
        (["2023-02-28", "2023-05-31", "2023-08-31"], ["2023-11-30", "2024-02-29"]),
        (["2023-01-30", "2023-02-28", "2023-03-30"], ["2023-04-30", "2023-05-30"]),
        (["2024-07", "2024-08", "2024-09"], ["2024-10-01", "2024-11-01"]),
        (["Nov 2023", "Dec 2023"], ["2024-01-01", "2024-02-01"]),
        (["2023Q3", "2023Q4", "2024Q1"], ["2024-04-01", "2024-07-01"]),
        (["2021-01-01", "2022-01-01", "2023-01-01"], ["2024-01-01", "2025-01-01"]),
        (["2024-01-01", "2024-01-08", "2024-01-15"], ["2024-01-22", "2024-01-29"]),
        (["2024-01-01 22:00", "2024-01-01 23:00"], ["2024-01-02 00:00:00", "2024-01-02 01:00:00"]),
        (
            ["2024-01-01 00:00:00.997", "2024-01-01 00:00:00.998"],
            ["2024-01-01 00:00:00.999", "2024-01-01 00:00:01.000"],
        ),
        (
            ["2024-03-31T00:00+01:00", "2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00"],
            ["2024-03-31 02:00:00Z", "2024-03-31 03:00:00Z"],
        ),
        (
            ["2024-03-30T00:00+01:00", "2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00"],
            ["2024-04-02", "2024-04-03"],
        ),
        (list(pd.bdate_range("2024-01-01", "2024-01-25").astype(str)), ["2024-01-26", "2024-01-29"]),
        (
            list(pd.date_range("2022-01", "2023-12", freq="MS").strftime("%d/%m/%Y")),
            ["2024-01-01", "2024-02-01"],
        ),
        (
            list(pd.date_range("2022-01", "2023-12", freq="MS").strftime("%m/%d/%Y")),
            ["2024-01-01", "2024-02-01"],
        ),
        ([20240130, 20240131, 20240201], ["2024-02-02", "2024-02-03"]),
        ([2021, 2022, 2023], ["2024", "2025"]),
        ([0.1, 0.2, 0.3], ["0.4", "0.5"]),
    ],
)
def test_future_stamps_continue_the_step(stamps, future):
    table = ordered(stamps, "When")
    assert table.rows == len(stamps)
    assert Timeline.model_validate_json(table.timeline.model_dump_json()).future(2) == future


@pytest.mark.parametrize(
    "stamps",
    [
        pd.date_range("2024-01-01", periods=200, freq="15min"),
        pd.date_range("2000-01-01", periods=200, freq="ME"),
        pd.bdate_range("2024-01-01", periods=200),
        np.round(1990 + np.arange(200) / 12, 3),
        np.round(np.arange(200) / 30, 3),
        1.7e9 + 0.001 * np.arange(200),
    ],
    ids=["minutes", "month ends", "weekdays", "decimal years", "30 Hz", "epoch milliseconds"],
)
def test_missing_stamps_become_gaps(stamps):
    kept = np.delete(np.arange(200), [3, 50, 51, *range(100, 140)])
    shuffled = np.random.default_rng(0).permutation(kept)
    table = in_time_order(as_table({"t": stamps[shuffled], "y": shuffled}), "t")
    assert_array_equal(table.columns["y"], np.where(np.isin(np.arange(200), kept), np.arange(200), np.nan))
    assert "Missing stamps kept as gaps: 43." in table.notes
    assert in_time_order(table, "t") is table


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (["2024-01-01", "2024-01-02", "2024-01-02"], r"row 3 \(2024-01-02\) repeats the stamp of row 2"),
        ([1, 2, 3, 4.4, 5, 6], r"row 4 \(4.4\) is off the usual step of 1;"),
        ([0, 2, 4, 5, 6, 8, 10, 12, 14, 16], r"row 4 \(5\) is off the usual step of 2;"),
        ([f"2024-01-01 {hour:02}:{5 * (hour == 7):02}" for hour in range(20)], "row 8 .* step of 1 hour;"),
        (["01/02/2024", "01/03/2024", "01/04/2024"], "could have the day or the month first"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], "'2024-02-30' is not a date"),
        (["2024-02-27", "soon", "2024-02-29"], "row 2 holds 'soon'"),
        (["2024-01-01", "2024-01-02", "2024-01-03", "2204-01-04"], "row 4 .* follows a gap far longer"),
        (["2024-01-01"], "fewer than two"),
    ],
)
def test_bad_stamps_name_the_row_and_the_cure(stamps, message):
    with pytest.raises(InputError, match=f"{message}.*--time none"):
        ordered(stamps, "when")
    assert ordered(stamps, "none").rows == len(stamps)


def test_only_a_calendar_is_taken_for_time_unasked():
    assert ordered([1, 2, 4]).timeline is None
    days = ["2024-01-01", "2024-01-02"]
    with pytest.raises(InputError, match="several columns of dates"):
        in_time_order(as_table({"sent": days, "came": days, "y": [1, 2]}), None)
    assert in_time_order(as_table({"y": [2003, 2002, 2001], "z": [1, 5, 2]}), None, ["Y"]).timeline is None


def test_a_day_and_a_clock_side_by_side_make_one_stamp(tmp_path):
    (tmp_path / "log.txt").write_text("Date Time y\n31.01.2024 23:00:00 1\n31.01.2024 23:30:00 2\n")
    assert in_time_order(as_table(tmp_path / "log.txt"), None).timeline.future(1) == ["2024-02-01 00:00:00"]


@pytest.mark.parametrize(("step", "following"), [("D", "2024-04-03"), ("h", "2024-03-30 03:00:00Z")])
def test_zoned_stamps_in_frames_and_parquet(tmp_path, step, following):
    index = pd.date_range("2024-03-30", periods=4, freq=step, tz="Europe/Berlin", name="when")
    series = pd.Series([1.0, 2, 3, 4], index, name="y")
    series.to_frame().to_parquet(tmp_path / "y.parquet")
    for data in (series, pl.from_pandas(series.reset_index()), tmp_path / "y.parquet"):
        assert in_time_order(as_table(data), None).timeline.future(1) == [following]


@pytest.mark.parametrize(
    ("stamps", "following"),
    [
        (["Mon, 29 Jan 2024 10:00:00 GMT", "Tue, 30 Jan 2024 10:00:00 GMT"], "2024-01-31 10:00:00"),
        (["Monday, January 1st, 2024", "Tuesday, January 2nd, 2024"], "2024-01-03"),
        (["2024-01-01 01:00 CET", "2024-01-01 02:00 CET"], "2024-01-01 03:00:00"),
        (["2020-W52", "2020-W53", "2021-W01"], "2021-01-11"),
        ([202311, 202312, 202401], "2024-02-01"),
        (["11.2019", "12.2019", "01.2020"], "2020-02-01"),
        (["Nov-68", "Dec-68", "Jan-69"], "1969-02-01"),
        ([f"31.12.{year % 100:02}" for year in range(1950, 2021)], "2021-12-31"),
        (["23:59:58", "23:59:59", "00:00:00"], "1"),
        ([1.2, 2.2, 3.2], "4.2"),
    ],
)
def test_rarer_stamps_put_the_newest_row_last(stamps, following):
    table = ordered(stamps[::-1], "when")
    assert_array_equal(table.columns["y"], np.arange(len(stamps))[::-1])
    assert table.timeline.future(1) == [following]


def test_days_with_no_year_are_not_read_as_months():
    with pytest.raises(InputError, match="'Jan 01' has no year"):
        ordered(list(pd.date_range("2023-01-01", "2023-03-31").strftime("%b %d")))


@pytest.mark.parametrize(
    "data",
    [
        {"Time (s)": [3, 2, 1]},
        {"elapsed_days": [3, np.nan, 1]},
        {"Zeit": [7.5, 3.1, 1]},
        {"clock": ["10:00:03", "10:00:02", "10:00:01"]},
        pd.DataFrame(index=pd.to_timedelta([3, 2, 1], "s")),
    ],
)
def test_a_time_that_runs_backwards_is_never_passed_over(data):
    with pytest.raises(InputError, match="runs backwards"):
        in_time_order(as_table(pd.DataFrame(data).assign(y=[1, 5, 2])), None)


@pytest.mark.parametrize(
    "data",
    [
        {"Jahr": [2024, 2024, 2023], "Monat": [2, 1, 12]},
        {"Monat": ["Feb", "Jan", "Dez"], "Jahr": [2024, 2024, 2023]},
        {"stamp": [20240103, 20240102, 20240101]},
        {"año": [2020, 2003, 2000]},
        {"fiscal": ["2023/2024", "2022/2023", "2021/2022"]},
        {"quarter": ["Q2 23", "Q1 23", "Q4 22"]},
        {"month": ["2024年1月", "2023年12月", "2023年11月"]},
        {"month": ["févr. 2024", "janv. 2024", "déc. 2023"]},
        {"term": ["autumn 2024", "spring 2024", "autumn 2023"]},
        pd.DataFrame(index=pd.Index([2003, 2002, 2001], name="season")),
    ],
)
def test_a_calendar_that_runs_backwards_is_turned_round(data):
    assert in_time_order(as_table(pd.DataFrame(data).assign(y=[1, 5, 2])), None).columns["y"].tolist() == [
        2,
        5,
        1,
    ]


def test_what_falls_but_is_no_time_leaves_the_rows_as_they_stand():
    frame = pd.DataFrame({"load": [1, 7, 2], "T (K)": [280, 290, 300], "pressure": [1, 2, 3]})[::-1]
    assert_array_equal(in_time_order(as_table(frame), None).columns["pressure"], [3, 2, 1])


DAYS = pd.date_range("2024-01-01", periods=3)


@pytest.mark.parametrize(
    ("index", "time"), [(DAYS.date, None), (DAYS.astype(str), None), (pd.Index([1, 2, 3], name="n"), "n")]
)
def test_a_pandas_index_orders_the_rows(index, time):
    table = in_time_order(as_table(pd.Series([1, 5, 2], index, name="y")[::-1]), time)
    assert {name: column.tolist() for name, column in table.columns.items()} == {"y": [1, 5, 2]}


AGES = {
    "days": {"when": [f"{n} days ago" for n in range(2, 10)]},
    "words too": {"when": ["today", "yesterday", *(f"{n} days ago" for n in range(2, 8))]},
    "mixed units": {"when": [f"{n} {unit} ago" for unit in ("hours", "days") for n in (2, 3, 5, 6)]},
    "Italian": {"quando": [f"{n} giorni fa" for n in range(2, 10)]},
    "German": {"wann": [f"vor {n} Tagen" for n in range(2, 10)]},
    "Japanese": {"日": [f"{n}日前" for n in range(2, 10)]},
    "in the name": {"days_ago": np.arange(8)},
}


@pytest.mark.parametrize("columns", AGES.values(), ids=AGES)
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("named", [False, True])
def test_the_greatest_age_comes_first(columns, step, named):
    frame = pd.DataFrame(columns).assign(y=[3, 1, 4, 1, 5, 9, 2, 6])[::step]
    series = in_time_order(as_table(frame), next(iter(columns)) if named else None, ["y"])
    assert series.columns["y"].tolist() == [6, 2, 9, 5, 1, 4, 1, 3]


@pytest.mark.parametrize("phrase", ["{} päivää sitten", "för {} dagar sedan"])
def test_labels_that_may_count_either_way_draw_a_question(phrase):
    frame = pd.DataFrame({"aika": [phrase.format(n) for n in range(2, 8)], "y": [3, 1, 4, 1, 5, 9]})
    with pytest.raises(InputError, match="forwards or back; give --time aika"):
        in_time_order(as_table(frame), None, ["y"])
    for time in ("aika", "none"):
        assert in_time_order(as_table(frame), time, ["y"]).columns["y"].tolist() == [3, 1, 4, 1, 5, 9]
    plain = frame.assign(aika=[f"week {n}" for n in range(6)])
    assert in_time_order(as_table(plain), None, ["y"]).columns["y"][0] == 3


COUNT = np.arange(1, 9)
NO_AGES = {
    "a lagged column": {"t": COUNT, "price_year_ago": 3 * COUNT},
    "a lag in brackets": {"Price (year ago)": 3 * COUNT},
    "an abbreviation": {"pct_FA": COUNT},
    "August in Spanish": {"fecha": [f"{n} ago" for n in COUNT]},
    "games in Korean": {"game": [f"{n}차전" for n in COUNT]},
    "mornings in Japanese": {"day": [f"{n}日午前" for n in COUNT]},
    "a unit of several words": {"Time (days after sowing)": COUNT},
    "a numbered label": {"what": [f"Week {n} sales" for n in COUNT]},
}


@pytest.mark.parametrize("columns", NO_AGES.values(), ids=NO_AGES)
def test_what_only_resembles_an_age_leaves_the_rows_as_they_stand(columns):
    frame = pd.DataFrame(columns).assign(y=[3, 1, 4, 1, 5, 9, 2, 6])
    assert in_time_order(as_table(frame), None, ["y"]).columns["y"].tolist() == frame["y"].tolist()


def test_the_time_of_a_rate_keeps_the_users_own_numbers():
    table, _ = at_uneven_times(as_table({"days_ago": COUNT, "y": COUNT**2}), "days_ago")
    assert table.columns["days_ago"].tolist() == COUNT.tolist()
