"""Calendars that are not simply even, time in codes and in parts, and many series in one table."""

import re
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from skerry.tables import as_panel, as_table, at_uneven_times, in_time_order
from skerry_shared.data.table import Table
from skerry_shared.data.timeline import Timeline
from skerry_shared.errors import InputError

HOURS = pd.date_range("2023-05-01", periods=24 * 35, freq="h")
DAYS = pd.date_range("2023-01-02", periods=140)
MONTHS = pd.date_range("2016-01-01", periods=60, freq="MS")
SHOP = HOURS[(HOURS.hour >= 8) & (HOURS.hour < 18)]
SPRING = pd.date_range("2023-02-20 09:30", "2023-03-31 16:00", freq="30min", tz="America/New_York")


def ordered(columns, time=None):
    frame = pd.DataFrame(columns)
    return in_time_order(as_table(frame.assign(y=np.arange(len(frame)) ** 1.5)), time, ["y"])


def assert_whole(table):
    """No row was moved, lost or added."""
    assert_array_equal(table.columns["y"], np.arange(table.rows) ** 1.5)


@pytest.mark.parametrize(
    ("stamps", "seasons"),
    [
        (HOURS, [24, 168, 8766]),
        (SHOP, [10, 70, 3652.5]),
        (SHOP[SHOP.day_of_week < 5], [10, 50, 2608.93]),
        (SHOP[(SHOP.day_of_week < 5) | (SHOP.day_of_week == 5) & (SHOP.hour < 13)], [55, 2869.82]),
        (HOURS[HOURS.hour.isin([7, 12, 20])], [3, 21, 1095.75]),
        (DAYS, [7, 365.25]),
        (DAYS[DAYS.day_of_week < 5], [5, 260.89]),
        (DAYS[DAYS.day_of_week < 6], [6, 313.07]),
        (DAYS[~DAYS.day_of_week.isin([4, 5])], [5, 260.89]),
        (DAYS[DAYS.day_of_week.isin([0, 2, 4])], [3, 156.54]),
        (MONTHS[(MONTHS.month > 4) & (MONTHS.month < 10)], [5]),
        *(
            (pd.date_range("2016-01-01", periods=60, freq=step), [season])
            for step, season in (
                ("BME", 12),
                ("BMS", 12),
                ("WOM-3FRI", 12),
                ("BQE", 4),
                ("W", 52.18),
                ("4W", 13.04),
            )
        ),
        (SPRING[SPRING.indexer_between_time("09:30", "16:00")], [14, 98, 5113.5]),
    ],
)
def test_a_calendar_has_no_gaps_and_goes_on_as_it_was(stamps, seasons):
    table = ordered({"t": stamps[:-12]})
    assert_whole(table)
    timeline = Timeline.model_validate_json(table.timeline.model_dump_json())
    assert timeline.seasons() == seasons
    assert_array_equal(timeline.stamps(np.arange(13 - len(stamps), 13)), stamps.tz_localize(None))
    assert timeline.shifted(-3).future(6) == timeline.at(np.arange(-2, 4))


def test_a_holiday_is_a_gap_and_one_open_sunday_is_left_out():
    days = DAYS[(DAYS.day_of_week < 6) & (DAYS != "2023-04-07") | (DAYS == "2023-05-21")]
    table = ordered({"t": days})
    assert (table.rows, np.isnan(table.columns["y"]).sum()) == (120, 1)
    assert table.timeline.future(1) == ["2023-05-22"]


@pytest.mark.parametrize("share", [0.02, 0.2, 0.5])
def test_stamps_missing_at_random_close_nothing(share):
    rng = np.random.default_rng(0)
    for stamps in [HOURS[:400], DAYS[:40], MONTHS] * 10:
        assert not ordered({"t": stamps[rng.random(len(stamps)) > share]}).timeline.closed


def test_stamps_that_are_a_little_off_their_day_or_week():
    rng = np.random.default_rng(0)
    assert_whole(ordered({"t": DAYS + pd.to_timedelta(rng.integers(420, 540, len(DAYS)), "min")}))
    fridays = pd.date_range("2023-01-06", periods=14, freq="7D")
    table = ordered({"t": fridays.where(fridays != "2023-04-07", "2023-04-06")})
    assert_whole(table)
    assert table.timeline.future(1) == ["2023-04-14"]


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Chicago", "Europe/Lisbon", "Australia/Adelaide"])
@pytest.mark.parametrize(("start", "end"), [("03-01", "04-10"), ("09-25", "11-10"), ("03-01", "11-10")])
@pytest.mark.parametrize("step", ["h", "30min"])
def test_clock_changes_leave_no_gap_and_no_repeat(zone, start, end, step):
    stamps = pd.date_range(f"2023-{start}", f"2023-{end}", freq=step, tz=zone).tz_localize(None)
    frame = pd.DataFrame({"t": stamps[:-1], "y": np.arange(len(stamps) - 1) ** 1.5})
    table = in_time_order(as_table(frame[::-1] if step == "h" else frame), None)
    assert_whole(table)
    assert table.timeline.future(1) == [f"2023-{end} 00:00:00"]


def test_an_hour_that_repeats_on_an_ordinary_night_is_refused():
    with pytest.raises(InputError, match="repeats the stamp"):
        ordered({"t": HOURS.insert(26, HOURS[26])})


@pytest.mark.parametrize(
    ("columns", "following"),
    [
        ({"t": MONTHS.strftime("%Y.%m").astype(float)}, "2021-01-01"),
        ({"t": MONTHS[::3].year * 10 + MONTHS[::3].quarter}, "2021-01-01"),
        ({"t": HOURS.strftime("%Y%m%d%H").astype(int)}, "2023-06-05 00:00:00"),
        ({"t": HOURS.strftime("%Y%m%d%H%M").astype(int)}, "2023-06-05 00:00:00"),
        (
            {"t": pd.date_range("2020-11-02", periods=20, freq="7D").strftime("%G%V").astype(int)},
            "2021-03-22",
        ),
        ({"t": pd.date_range("2020-12-20", periods=20).strftime("%Y%j").astype(int)}, "2021-01-09"),
        ({"t": [f"{year}-{year % 100 + 1:02}" for year in range(2005, 2015)]}, "2015"),
        ({"t": np.round(1990 + np.arange(36) / 12, 2)}, "1993"),
        ({"a": MONTHS.year, "b": MONTHS.month}, "2021-01-01"),
        ({"b": MONTHS.month_name(), "a": MONTHS.year}, "2021-01-01"),
        ({"a": MONTHS[::3].year, "b": [f"Q{quarter}" for quarter in MONTHS[::3].quarter]}, "2021-01-01"),
        ({"d": DAYS.day, "m": DAYS.month, "a": DAYS.year}, "2023-05-22"),
        ({"a": HOURS.year, "m": HOURS.month, "d": HOURS.day, "h": HOURS.hour}, "2023-06-05 00:00:00"),
        ({"d": HOURS.date, "h": HOURS.hour + 1}, "2023-06-05 01:00:00"),
        ({"d": HOURS.date, "h": HOURS.hour * 100}, "2023-06-05 00:00:00"),
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_codes_and_parts_are_the_time_unasked(columns, following, direction):
    frame = pd.DataFrame(columns).assign(y=lambda frame: np.arange(len(frame)) ** 1.5)[::direction]
    for data in (frame, frame.set_index(list(columns))):
        table = in_time_order(as_table(data), None)
        assert list(table.columns) == ["y"]
        assert_whole(table)
        assert table.timeline.future(1) == [following]


@pytest.mark.parametrize(
    ("stamps", "following"), [(MONTHS, "2021-01-01"), (DAYS[DAYS.day_of_week < 5], "2023-05-22")]
)
def test_a_spreadsheet_s_serial_numbers(stamps, following):
    table = ordered({"t": (stamps - pd.Timestamp("1899-12-30")).days})
    assert_whole(table)
    assert table.timeline.future(1) == [following]


@pytest.mark.parametrize(
    "columns",
    [
        {"päivä": np.arange(40)},
        {"nr": np.arange(40)[::-1], "päivä": np.arange(40) / 4},
        {"päivä": np.arange(72) // 24, "tunti": np.arange(72) % 24},
        {"pvm": DAYS.strftime("%y%m%d").astype(int)},
        {"pvm": DAYS.strftime("%d%m%Y").astype(int)},
        {"mes": MONTHS.month_name()},
        {"day": DAYS[:30].day_name()},
        {"viikko": [f"vk {week}" for week in range(1, 41)]},
        {"kuu": [f"{month}. kuu {year}" for year in (21, 22, 23) for month in range(1, 13)]},
    ],
)
def test_what_counts_down_draws_a_question_whose_cure_works(columns):
    frame = pd.DataFrame(columns).assign(y=lambda frame: np.arange(len(frame)) ** 1.5)[::-1]
    with pytest.raises(InputError, match="runs backwards") as refusal:
        in_time_order(as_table(frame), None, ["y"])
    [time] = shlex.split(re.search(r"--time (\S+)", str(refusal.value))[1])
    assert_whole(in_time_order(as_table(frame), time, ["y"]))


def long_table(labels="abc", stamps=MONTHS):
    index = pd.MultiIndex.from_product([list(labels), stamps], names=["unique_id", "ds"])
    return pd.DataFrame({"y": np.arange(len(index)) ** 1.5}, index).reset_index()


@pytest.mark.parametrize(
    "frame",
    [
        long_table(),
        long_table().sort_values(["ds", "unique_id"]),
        long_table(stamps=range(20)),
        long_table([1, 2, 3], range(2000, 2020)),
        long_table().assign(year=lambda frame: frame.ds.dt.year, ds=lambda frame: frame.ds.dt.month),
    ],
)
def test_many_series_draw_a_question_that_offers_id(frame):
    with pytest.raises(InputError, match="--id unique_id,"):
        in_time_order(as_table(frame), None, ["y"])
    table = as_panel(as_table(frame), "unique_id", None)
    assert list(table.columns) == ["y"]
    assert_whole(table)
    assert table.panel.lengths.tolist() == [len(frame) // 3] * 3


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_series_differ_in_dates_and_fail_alone(library):
    frame = long_table("abcdef", MONTHS[:6]).drop([0, 1, 8, 11])
    frame.loc[13, "ds"], frame.loc[23, "ds"], frame.loc[24:29, "ds"] = (
        MONTHS[0],
        pd.Timestamp("2206-06-01"),
        pd.NaT,
    )
    whole = as_panel(as_table(library(frame[::-1])), "unique_id", "ds")
    table = Table.unpack(whole.only(["y"]).pack())
    panel = table.panel
    assert (panel.labels, panel.offsets.tolist(), panel.firsts.tolist()) == (
        ("f", "b", "a"),
        [0, 6, 11, 15],
        [0, 0, 2],
    )
    assert_array_equal(table.series(1, 2).columns["y"], np.array([6, 7, np.nan, 9, 10]) ** 1.5)
    assert whole.timeline.texts(panel.stamps(whole.timeline, np.array([1]))[:, 0]) == [
        "2016-07-01",
        "2016-06-01",
        "2016-07-01",
    ]
    for label, fault in {"c": "repeats", "d": "gap far longer", "e": "no stamps"}.items():
        assert fault in panel.failures[label]


@pytest.mark.parametrize("wanted", [["y"], []])
def test_a_word_among_the_numbers_fails_only_its_own_series(read, wanted):
    frame = long_table().astype({"y": object})
    frame.loc[len(MONTHS) + 3, "y"] = "closed"
    table = as_panel(read(frame.to_csv(index=False)), "unique_id", None, wanted)
    assert table.panel.labels == ("a", "c")
    assert f"line {len(MONTHS) + 5} holds 'closed'" in table.panel.failures["b"]
    assert_array_equal(table.columns["y"], frame["y"][frame["unique_id"] != "b"].astype(float))


def test_a_doubtful_decimal_mark_still_refuses_every_series(read):
    table = read(long_table().assign(y="1,234").to_csv(index=False))
    with pytest.raises(InputError, match="--decimal"):
        as_panel(table, "unique_id", None, ["y"]).resolve("y")


def test_series_keep_their_own_weekdays_and_share_closed_days():
    weeks = pd.concat([long_table("a", DAYS[::7]), long_table("b", DAYS[3::7])])
    days = pd.concat([long_table("a", DAYS[DAYS.day_of_week < 5]), long_table("b", DAYS[:3])])
    for frame, following in ((weeks, ["2023-05-22", "2023-05-25"]), (days, ["2023-05-22", "2023-01-05"])):
        table = as_panel(as_table(frame), "unique_id", None)
        assert table.rows == len(frame)
        assert table.timeline.texts(table.panel.stamps(table.timeline, np.array([1]))[:, 0]) == following


def test_two_columns_may_label_a_series():
    frame = pd.concat([long_table("ab").assign(shop=shop) for shop in (1, 2)])
    with pytest.raises(InputError, match="--id unique_id,shop"):
        in_time_order(as_table(frame), None)
    assert as_panel(as_table(frame), "unique_id,shop", None).panel.labels == ("a/1", "b/1", "a/2", "b/2")


def test_uneven_times_are_sorted_within_groups_and_not_filled():
    data = {
        "run": list("baba"),
        "day": ["2024-01-09", "2024-01-02", "2024-01-01", "2024-01-01 12:00"],
        "y": range(4),
    }
    table, time = at_uneven_times(as_table(data), None, "run")
    assert (table.columns[time].tolist(), table.columns["y"].tolist()) == ([0, 8, 0.5, 1], [2, 0, 3, 1])
    assert table.origins == {"day": "2024-01-01"}


def _series(read, header, stamps, newest_first=True):
    rows = [f"{stamp},{i + i % 3 / 4}" for i, stamp in enumerate(stamps)]
    return read("\n".join([f"{header},y", *(rows[::-1] if newest_first else rows)]))


@pytest.mark.parametrize(
    ("stamps", "time", "following"),
    [
        ([f"{year}{'*' * (year > 2020)}" for year in range(2000, 2023)], None, "2023"),
        ([f"{year}{' (p)' * (year > 2021)}" for year in range(2000, 2023)], None, "2023"),
        ([f"{year % 100:02}" for year in range(1985, 2020)], "d", "2020"),
        (MONTHS.strftime("%y%m"), "d", "2021-01-01"),
        (MONTHS.strftime("%m%Y"), "d", "2021-01-01"),
        ([int(month.timestamp()) for month in MONTHS], "d", "2021-01-01"),
        (HOURS[:240].strftime("%m/%d/%Y %H:%M"), None, "2023-05-11"),
    ],
)
def test_rarer_stamps_keep_every_row_in_order(read, stamps, time, following):
    table = in_time_order(_series(read, "d", stamps), time, ["y"])
    assert_array_equal(np.floor(table.columns["y"]), np.arange(len(stamps)))
    assert table.timeline.future(1)[0].startswith(following)


def test_any_number_in_a_label_can_show_that_it_runs_backwards(read):
    table = _series(read, "d", DAYS.strftime("%Y:%m:%d %H:%M:%S"))
    with pytest.raises(InputError, match="give --time d"):
        in_time_order(table, None, ["y"])
    assert in_time_order(table, "d", ["y"]).columns["y"][0] == 0


@pytest.mark.parametrize(
    "stamps",
    [
        [f"{month:%Y}" * (month.month == 1) + f",{month:%b}" for month in MONTHS],
        [f"{hour:%Y-%m-%d}" * (hour.hour == 0) + f",{hour:%H:%M}" for hour in HOURS[:96]],
        [f"{hour:%Y-%m-%d}" * (hour.hour == 0) + f",{hour.hour}" for hour in HOURS[:96]],
    ],
)
def test_a_year_or_day_that_is_written_once_holds_for_the_rows_below(read, stamps):
    table = _series(read, "a,b", stamps, newest_first=False)
    assert_array_equal(np.floor(in_time_order(table, None, ["y"]).columns["y"]), np.arange(len(stamps)))


def test_stamps_that_would_leave_out_most_rows_draw_a_question(read):
    table = _series(read, "d", [f"{hour:%Y-%m-%d}" * (hour.hour == 0) for hour in HOURS[:96]], False)
    with pytest.raises(InputError, match="without a stamp"):
        in_time_order(table, None, ["y"])
    assert in_time_order(table, "none").rows == 96
