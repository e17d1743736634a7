"""Files that could be misread give the right numbers, or a question whose cure works."""

import io
import json
import re
from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

from skerry.cli.fit import fit
from skerry.cli.saved import predict
from skerry.tables import as_table, as_text, in_time_order
from skerry.tables.files import text
from skerry_shared.data.reading import Reading
from skerry_shared.errors import InputError
from skerry_shared.models.fit.job import FitJob

LINE = 100 * np.arange(1, 31) + 7
AREAS = np.array([65, 44, 35, 50, 28, 71, 39, 58])
COSTS = np.round(50 * AREAS**0.7, 1)


def lines(*rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, (rows, number_format) in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
            sheet.cell(sheet.max_row, 1).number_format = number_format
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("block", [100, 10_000])
@pytest.mark.parametrize("separator", "\t;|,")
@pytest.mark.parametrize("mark", ".,")
def test_a_mark_beside_smaller_whole_numbers_is_of_thousands(read, monkeypatch, separator, mark, block):
    monkeypatch.setattr(text, "BLOCK", block)
    values = [*range(300, 1000, 10), *range(1007, 3000, 11)]
    cells = [f'"{value:,}"'.replace(",", mark) for value in values]
    table = read(lines("xy", *enumerate(cells), separator=separator))
    assert table.columns["y"].tolist() == values


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x,y\n1,1\n2,1.414\n3,1.732\n4,2\n5,2.236\n", [1, 1.414, 1.732, 2, 2.236]),
        ("x;y\n1;1\n2;1,414\n3;1,732\n4;2\n", [1, 1.414, 1.732, 2]),
        ("x,y\n0.5,907\n1.5,1.007\n", [907, 1.007]),
        ('x,y\n1,"$1,234"\n2,"-$2,345"\n', [1234, -2345]),
        ("x,y\n1,7%\n2,12.5 %\n3,0.06\n", [0.07, 0.125, 0.06]),
        ("x;y\n1;1,5 kWh\n2;2 kWh\n3;\n", [1.5, 2, np.nan]),
        ("x,y\n1,20°C\n2,-3.5°C\n", [20, -3.5]),
    ],
)
def test_numbers_as_people_write_them(read, content, expected):
    assert_array_equal(read(content).columns["y"], expected)


@pytest.mark.parametrize(
    "content",
    [
        "x;y\n1;1.107\n2;1.207\n",
        "x\ty\n1\t1.107\n2\t1.207\n3\t45\n",
        "x,y\n1,1.107\n2,1.207\n3,907\n",
        workbook(Sales=([["x", "y"], [0.5, "1.107"], [1.125, "1.207"]], "General")),
    ],
    ids=["semicolons", "tabs", "commas", "workbook"],
)
def test_an_unproved_mark_draws_a_question(read, content):
    with pytest.raises(InputError, match=r"'y'.*for thousands, --decimal ','"):
        read(content).resolve("y")
    assert read(content, decimal=",").columns["y"][:2].tolist() == [1107, 1207]
    assert read(content, decimal=".").columns["y"][:2].tolist() == [1.107, 1.207]


def test_a_workbook_keeps_its_own_numbers_under_any_decimal_mark(read):
    content = workbook(Sheet=([["x", "y"], [1.125, "1,5"], [0.05, 2.125]], "0%"))
    for table in (read(content), read(content, decimal=",")):
        assert [column.tolist() for column in table.columns.values()] == [[1.125, 0.05], [1.5, 2.125]]


@pytest.mark.parametrize("label", ["All", "", "Yhteensä", "Total (8 sites)", "s9"])
@pytest.mark.parametrize("first", [False, True])
def test_a_row_that_totals_the_others_is_no_data(read, label, first):
    rows = [(f"s{i}", *pair) for i, pair in enumerate(zip(AREAS, COSTS, strict=True))]
    total = (label, AREAS.sum(), round(COSTS.sum()))
    table = read(lines(("site", "area", "cost"), *([total, *rows] if first else [*rows, total])))
    assert_array_equal(table.columns["cost"], COSTS)
    assert len(table.category("site").labels) == 8


@pytest.mark.parametrize("keys", [list(range(2001, 2009)), [f"2024-{month:02}" for month in range(1, 9)]])
def test_a_total_s_label_does_not_spoil_the_time(read, keys):
    rows = [*zip(keys, AREAS, strict=True), ("Yhteensä", AREAS.sum())]
    frame = pd.DataFrame(rows, columns=["t", "y"])
    for table in (read(lines("ty", *rows)), as_table(frame), as_table(frame.set_index("t"))):
        series = in_time_order(table, None)
        assert series.timeline
        assert_array_equal(series.columns["y"], AREAS)


PROFITS = np.array(
    [[412.35, -388.1, 97.42, -120.77, 250.08, -301.64, 175.5, -61.93], [31, -52, 77, 18, -64, 29, -41, 56]]
).T


@pytest.mark.parametrize(("place", "parts"), [(0, 8), (4, 8), (8, 8), (5, 5)])
def test_a_total_of_mixed_signs_is_no_data_wherever_it_stands(read, place, parts):
    rows = [(f"s{i}", *pair) for i, pair in enumerate(PROFITS)]
    rows.insert(place, ("Netto", *PROFITS[:parts].sum(axis=0).round(2)))
    assert_array_equal(read(lines(("site", "profit", "staff"), *rows)).columns["profit"], PROFITS[:, 0])


def test_grids_and_waves_that_add_up_keep_their_rows(read):
    x = np.arange(-6, 9) * 1.2345
    rows = [
        (f"s{i}", *cells)
        for i, cells in enumerate(
            zip(x, 3 * x, np.cos(np.pi * (np.arange(15) + 0.5) / 4).round(6), strict=True)
        )
    ]
    assert read(lines("sxyz", *rows)).rows == 15


@pytest.mark.parametrize("digits", [6, 15])
def test_shares_of_counts_that_add_up_by_luck_keep_their_rows(read, digits):
    counts = np.array([6, 3, 2, 3, 14, 9, 1, 8, 5, 11, 7, 4])
    rows = [(f"s{i}", round(share, digits)) for i, share in enumerate(counts / counts.sum())]
    assert read(lines(("site", "share"), *rows)).rows == len(counts)


def test_an_accent_that_is_written_in_two_ways_makes_one_label(read):
    sites = read("site,y\nCafe\u0301,1\nBar,2\nCaf\u00e9,3\n,4\n").category("site")
    assert (sites.labels, sites.codes.tolist()) == (("Cafe\u0301", "Bar"), [0, 1, 0, -1])


def test_subtotals_are_no_data(read):
    rows = [(f"s{i}", *pair) for i, pair in enumerate(zip(AREAS, COSTS, strict=True))]
    sums = [("sum", AREAS[part].sum(), COSTS[part].sum().round(1)) for part in np.s_[:3, 3:, :]]
    assert_array_equal(read(lines("sxy", *rows[:3], sums[0], *rows[3:], *sums[1:])).columns["y"], COSTS)


@pytest.mark.parametrize(
    "values",
    [
        [1, 1, 2, 4, 8, 16, 32, 64],
        2 ** np.arange(14),
        [1, 2, 3, 6],
        [2, 0, 3, 1, 4, 2, 12],
        0.5 ** np.arange(14),
    ],
)
def test_a_value_that_only_happens_to_be_a_sum_stays(read, values):
    assert read(lines("xy", *enumerate(values))).rows == len(values)


def test_rare_counts_that_happen_to_add_up_stay(read):
    for counts in ([0, 1, 0, 0, 1, 1, 0, 3, 0, 1, 1, 2], [1, 0, 0] * 6 + [6]):
        assert read(lines("y", *zip(counts))).rows == len(counts)


@pytest.mark.parametrize("code", [-999, -99.9, 9999, -32768, 9.96921e36, -9])
def test_a_code_far_from_the_values_draws_a_question(read, code):
    content = lines("xy", *enumerate([15.1, code, 17.5, 18, 16.2, code, 14.9]))
    with pytest.raises(InputError, match=r"'y'.*row 2") as refusal:
        read(content).resolve("y")
    as_code, as_value = re.findall(r"--missing (\S+)", str(refusal.value))
    assert np.isnan(read(content, missing=as_code).columns["y"]).nonzero()[0].tolist() == [1, 5]
    assert read(content, missing=as_value).columns["y"][1] == code


@pytest.mark.parametrize(
    "values", [[120, 999, 450, 800, 30, 610], [-1, 0, 1, 0, 0, 1, -1, 0], [-80, -99, -20, 5, -60, 9]]
)
def test_nines_among_like_values_are_measurements(read, values):
    assert read(lines("xy", *enumerate(values))).columns["y"].tolist() == values


def test_the_user_s_codes_may_be_words(read):
    table = read("x,y\n1,n.d.\n2,-999.0\n3,N.D.\n4,5\n", missing="-999,n.d.")
    assert_array_equal(table.columns["y"], [np.nan, np.nan, np.nan, 5])


@pytest.mark.parametrize("units", [("seconds", "metres"), ("[s]", "[m]"), ("Sekunden", "Meter")])
def test_a_row_of_units_is_kept_as_units(read, units):
    table = read(lines(("time", "height"), units, (1, 2)), FitJob(target="height", model="a*time"))
    assert table.units == {"time": units[0].strip("[]"), "height": units[1].strip("[]")}


def test_a_table_between_an_instrument_s_details(read):
    above = "TITLE\t\nXUNITS\t1/CM\nYUNITS\tINTENSITY\nFIRSTX\t100\nNPOINTS\t30\nXYDATA\n"
    below = "\n##### More\n[Comments]\nSample name\tglass\n\n[Details]\nExposure\t10 sec\nAccumulation\t3\n"
    assert_array_equal(read(above + lines(*enumerate(LINE), separator="\t") + below).columns["x1"], LINE)


def test_the_layout_can_be_overruled(read):
    content = "a:b\n400:500\n1:2\n3:4\n"
    assert read(content, separator=":", header_row=2).columns["500"].tolist() == [2, 4]
    assert read(content, separator=":", header_row=0).columns["x1"].tolist() == [500, 2, 4]
    book = workbook(Old=([["y"], [1]], "General"), New=([["y"], [2]], "General"))
    assert [read(book, sheet=sheet).columns["y"][0] for sheet in (None, "new", 2)] == [1, 2, 2]
    with pytest.raises(InputError, match="did you mean 'New'"):
        read(book, sheet="Neww")


def test_a_title_over_two_columns_of_whole_numbers_is_not_read_as_decimals(read):
    content = "My run\n" + lines(*enumerate(LINE))
    with pytest.raises(InputError, match="--separator , for two"):
        read(content)
    assert_array_equal(read(content, separator=",").columns["x1"], LINE)


@pytest.mark.parametrize(
    ("stamps", "date_format"),
    [
        (["01/02/2024", "01/03/2024", "01/04/2024"], "%m/%d/%Y"),
        (["2024_002", "2024_003", "2024_004"], "%Y_%j"),
        ([240102, 240103, 240104], "%y%m%d"),
        ([45293, 45294, 45295], "excel"),
        ([1704153600, 1704240000, 1704326400], "unix"),
    ],
)
def test_the_format_of_dates_can_be_given(read, stamps, date_format):
    table = read(lines("ty", *zip(stamps, LINE, strict=False)), date_format=date_format)
    assert in_time_order(table, None).timeline.future(1) == ["2024-01-05"]


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "h:mm:ss"])
def test_a_workbook_s_durations_go_on_past_a_day(read, number_format):
    rows = [["t", "y"], *([hours / 24, hours] for hours in range(60))]
    table = read(workbook(Log=(rows, number_format)))
    assert_array_equal(table.with_days(["t"]).columns["t"], 3600 * np.arange(60))
    assert in_time_order(table, "t").timeline.step == 3600


@pytest.mark.parametrize(
    ("last", "encoding", "value"),
    [("−2", "utf-8", -2), ("12\u00a0000,5", "utf-8", 12000.5), ("–2", "cp1252", -2), ("£3", "cp1252", 3)],
)
def test_a_late_sign_is_decoded(read, last, encoding, value):
    assert read(("x;y\n" + "1,25;3\n" * 20_000 + f"1;{last}\n").encode(encoding)).columns["y"][-1] == value


@pytest.mark.parametrize("padding", ["", "\x1a", "\0" * 300])
@pytest.mark.parametrize("sign", ["", "£", "¥"])
def test_currencies_and_padding(read, sign, padding):
    content = "year,price\n" + "".join(f"{1901 + row},{sign}1.50\n" for row in range(200)) + padding
    assert read(content.encode("cp1252")).columns["price"].tolist() == [1.5] * 200


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"])
def test_unicode_needs_no_option(read, tmp_path, encoding):
    assert read("x,é\n1,2\n3,4\n".encode(encoding)).columns["é"].tolist() == [2, 4]
    assert as_text(tmp_path / "data.csv") == "x,é\n1,2\n3,4\n"


@pytest.mark.parametrize(
    ("header", "encoding"),
    [("Время;Температура", "cp1251"), ("długość;ciśnienie", "cp1250"), ("時間;温度", "cp932")],
)
def test_another_code_page_draws_a_question_that_names_it(read, header, encoding):
    content = (header + "\r\n" + "1,25;-3\r\n" * 3000).encode(encoding)
    with pytest.raises(InputError) as refusal:
        read(content)
    offered = re.search(r"--encoding ([\w-]+)", str(refusal.value))[1]
    assert list(read(content, encoding=offered).columns) == header.split(";")


@pytest.mark.parametrize("digits", [2_000, 200_000])
def test_a_huge_cell_is_refused_in_one_line(read, digits):
    with pytest.raises(InputError, match="line 2"):
        read(f"x,y\n1,{'2' * digits}\n3,4\n").resolve("y")


def test_labels_stay_as_they_were_written(read):
    class Grouped(Reading):
        label_columns = property(lambda _: ["g"])

    assert read("g,y\n007,1\n1.10,2\n1.1,3\nNA,4\n,5\n", Grouped()).category("g").labels == (
        "007",
        "1.10",
        "1.1",
        "NA",
    )
    long = [2**60, 2**60 + 1]
    assert as_table(pd.DataFrame({"g": long, "y": 1}), Grouped()).category("g").labels == tuple(
        map(str, long)
    )


def test_arrow_s_rarer_shapes():
    clock = pa.array([1, 1_000_000_001], pa.time64("ns"))
    batch = pa.record_batch(
        [pa.array([1, 2])] * 3 + [clock, pa.array([[1], [2]])], ["y", "a", "a", "t", "list"]
    )
    table = as_table(batch)
    assert table.columns["y"].tolist() == [1, 2]
    assert_allclose(np.diff(table.axes["t"]), 1)
    with pytest.raises(InputError, match="2 columns named 'a'"):
        table.resolve("a")


def test_masks_hide_values_of_any_type():
    hidden = [False, True, False]
    days = np.ma.array(np.arange(3).astype("M8[D]"), mask=hidden)
    spans = np.ma.array([timedelta(hours=1)] * 3, "m8[s]", mask=hidden)
    table = as_table({"y": np.ma.array([1, -5, 3], mask=hidden), "day": days, "span": spans}).with_days(
        ["day"]
    )
    assert [np.isnan(column).tolist() for column in table.columns.values()] == [hidden] * 3


def test_a_result_remembers_how_its_file_was_read(tmp_path):
    (tmp_path / "old.csv").write_text(
        lines("xy", *((f"1.{x}00", 2000 + 200 * x) for x in range(9)), separator=";")
    )
    (tmp_path / "new.csv").write_text("x;z\n1.500;1\n-999;1\n")
    searched = f"{tmp_path}/old.csv --target y --model a*x --generations 1 --workers 1 --out {tmp_path}/out"
    assert CliRunner().invoke(fit, [*searched.split(), "--decimal", ",", "--missing", "-999"]).exit_code == 0
    for more, expected in (([], 3000), (["--decimal", "."], 3)):
        done = CliRunner().invoke(
            predict, [f"{tmp_path}/out/result.json", f"{tmp_path}/new.csv", "--json", *more]
        )
        assert json.loads(done.stdout)["prediction"] == [pytest.approx(expected), None]


@pytest.mark.parametrize("code", ["-200", "-6999", "888888", "-888.8"])
def test_a_code_on_no_list_draws_a_question(read, code):
    cells = [code if row in (7, 19) else f"{15 + 3 * np.sin(row):.1f}" for row in range(40)]
    text = "\n".join(["y", *cells])
    with pytest.raises(InputError, match=f"give --missing {code} "):
        read(text).resolve("y")
    assert np.isnan(read(text, missing=code).columns["y"]).sum() == 2
    assert "y" in read(text.replace(code, "0")).columns
    assert "y" in read(text.replace(code, "4321", 1).replace(code, "15")).columns  # a lone spike


@pytest.mark.parametrize("footer", [["mean"], ["sum", "mean"], ["mean", "sum"]])
def test_a_row_of_means_is_no_data_whatever_its_label(read, footer):
    values = np.random.default_rng(0).integers(10, 990, (12, 2))
    rows = [*values, *(getattr(values, name)(axis=0).round(2) for name in footer)]
    table = read("\n".join(["site,x,y", *(f"s{i},{x},{y}" for i, (x, y) in enumerate(rows))]))
    assert table.columns["y"].tolist() == values[:, 1].tolist()
