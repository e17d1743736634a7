"""Small synthetic files of the kinds that mislead readers, from the command line to the right value."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skerry
from skerry.cli.main import run
from skerry_shared.expression.evaluation import evaluate
from skerry_shared.expression.grammar import parse

FILES = Path(__file__).with_name("files")
BUDGET = ["--generations", "4", "--workers", "1", "--seed", "0"]
MONTHS = [292, 306, 318]
LINE = "--target y --model a*x+b"


@pytest.fixture
def command(capsys, monkeypatch):
    """The JSON that a command prints. If it must ask, it is run again with the option that it offers."""
    monkeypatch.chdir(FILES)

    def command(line, asks=None):
        words = [*shlex.split(line), "--json", *([] if line.startswith("predict") else BUDGET)]
        if asks:
            assert run(words) == 2
            question = capsys.readouterr().err
            assert question.count("\n") == 1
            assert asks in question
            words += shlex.split(asks)
        status, printed = run(words), capsys.readouterr()
        assert status == 0, printed.err
        return json.loads(printed.out)

    return command


@pytest.mark.parametrize(
    ("line", "asks", "values", "first_stamp"),
    [
        ("desc_jahr.csv --column y", None, [500, 510, 520], "2024"),
        ("desc_fiscal.csv --column y", None, [500, 510, 520], None),
        ("desc_unnamed_year.csv --column y", None, [500, 510, 520], "2024"),
        ("desc_quarter_short.csv", None, [380, 395, 380], "2024-01-01"),
        ("desc_cjk.csv", None, MONTHS, "2024-01-01"),
        ("year_dot_month.csv --time date", None, MONTHS, "2024-01-01"),
        ("serial_month.csv --time date", None, MONTHS, "2024-01-01"),
        ("serial_month.csv", None, MONTHS, "2024-01-01"),
        ("month_lastbday.csv --time date", None, MONTHS, "2024-01-31"),
        ("year_month_desc.csv --column y", None, MONTHS, "2024-01-01"),
        ("year_month_gaps.csv --column y", None, MONTHS, "2024-01-01"),
        ("year_month_gaps.csv --column y --time year,month", None, MONTHS, "2024-01-01"),
        ("yyyymmddhh.csv --column y --time stamp", None, [35, 42, 50], "2023-05-28 22:00:00"),
        ("date_hour.csv --column y --time date,hour", None, [35, 42, 50], "2023-05-28 22:00:00"),
        ("dst_naive.csv", None, [20, 19.5, 19], "2023-11-02 00:00:00"),
        ("shop_hours.csv", None, [30, 50, 70, 110, 150, 120, 80, 70, 90, 140], "2023-07-01 08:00:00"),
        ("sentinel.csv", "--missing -999", [15, 16, 17], "2023-10-28"),
        ("units_in_cells.csv --column energy", None, MONTHS, "2024-01-01"),
        ("discover_shift.csv --backtest 12", None, [80, 85, 89, 90], None),
    ],
)
def test_forecasts(command, tmp_path, line, asks, values, first_stamp):
    result = command(f"forecast {line} --horizon {len(values)} --out {tmp_path / 'out'}", asks)
    assert result["forecast"] == pytest.approx(
        values, rel=0.015, abs=3 if "shop" in line else 1.5
    )  # its noise
    # The same file is read in the same way again, with nothing repeated on the command line.
    again = command(f"predict {tmp_path / 'out/result.json'} {line.split()[0]}")
    assert again["forecast"] == pytest.approx(result["forecast"])
    if first_stamp:
        assert str(next(iter(again.values()))[0]) == first_stamp


@pytest.mark.parametrize(
    ("line", "asks", "parameters", "within"),
    [
        ("growth_year.csv --target y --model a*exp(b*x)", None, {"b": 0.208952}, 1e-5),
        *(
            (f"total_{label}.csv --target cost --model a*area^b", None, {"b": 0.7031}, 1e-3)
            for label in ("all", "words", "blank")
        ),
        (f"sentinel_fit.csv {LINE}", "--missing -999", {"a": 3, "b": 2}, 0.05),
        (f"thousands_tab.tsv {LINE}", None, {"a": 100, "b": 7}, 1e-6),
        (f"thousands_us.csv {LINE}", None, {"a": 100, "b": 7}, 1e-6),
        (f"thousands_semi.csv {LINE}", "--decimal ','", {"a": 100, "b": 1007}, 1e-6),
        ("units_words.csv --target height --model a*time+b", None, {"a": 100, "b": 7}, 1e-6),
        (
            "instrument_export.txt --target x1 --model c+a*exp(-(x0-m)^2/(2*s^2))",
            None,
            {"m": 118, "s": 4},
            0.01,
        ),
        ("dated_fit.csv --target cases --model a*exp(k*date)", None, {"k": 0.1, "a": 5}, 0.01),
    ],
)
def test_fits(command, line, asks, parameters, within):
    found = command(f"fit {line}", asks)["parameters"]
    assert {name: found[name] for name in parameters} == pytest.approx(parameters, rel=within)


def test_points_in_a_workbooks_text(command):
    found = command("forecast thousands_points.xlsx --column sales --horizon 3", "--decimal ','")
    assert found["forecast"][0] == pytest.approx(2900, abs=100)  # it has risen to 2,796


def test_a_printed_equation_has_the_digits_that_it_needs(capsys):
    model = "a*year^3+b*year^2+c*year+d"
    assert run(["fit", str(FILES / "year_cubic.csv"), "--target", "y", "--model", model, *BUDGET]) == 0
    printed = re.search(r"^y = (.*)", capsys.readouterr().out, re.MULTILINE)[1]
    assert evaluate(parse(printed), {"year": np.array([1990.0])}, 1) == pytest.approx([9], abs=0.5)


@pytest.mark.parametrize(("fitted", "given"), [("pct.xlsx", "pct.csv"), ("pct.csv", "pct.xlsx")])
def test_per_cent_means_one_thing(command, tmp_path, fitted, given):
    command(f"fit {fitted} --target y --model a*rate --out {tmp_path / 'out'}")
    found = command(f"predict {tmp_path / 'out/result.json'} {given}")
    assert found["prediction"][:2] == pytest.approx([2, 4])


def test_a_formula_keeps_the_rows_that_sparse_columns_lack(command):
    formula = parse(command("formula sparse2.csv --target y")["formula"])
    point = {"a": np.array([50.0]), "b": np.array([49.0])}
    assert set(formula.names()) == set(point)
    assert evaluate(formula, point, 1) == pytest.approx([350], rel=0.01)


def test_a_formula_asks_about_a_code(command):
    formula = parse(command("formula sentinel_fit.csv --target y", "--missing -999")["formula"])
    assert evaluate(formula, {"x": np.array([1.0, 10])}, 2) == pytest.approx([5, 32], abs=0.3)


def test_several_series_are_offered_an_id(command):
    series = command("forecast panel.csv --horizon 3", "--id unique_id")["series"]
    assert series["a"]["forecast"] == pytest.approx(MONTHS, rel=0.015)
    assert series["b"]["forecast"] == pytest.approx(10 * np.array(MONTHS), rel=0.015)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("formula longline_small.csv --target y", "too large"),
        ("forecast units_in_cells.csv --horizon 3", "--column"),
    ],
)
def test_refusals_take_one_line(capsys, monkeypatch, line, words):
    monkeypatch.chdir(FILES)
    assert run([*line.split(), *BUDGET]) == 2
    (complaint,) = capsys.readouterr().err.splitlines()
    assert words in complaint


def test_predict_and_resume_remember_how_to_read(command, tmp_path):
    def write(name, rows, separator="|"):
        lines = ["sensor 7|unit 2", "день|y"]
        lines += [f"{day:02}/01/2024|{'k.A.' if day == 3 else f'{day}.007'}" for day in rows]
        (tmp_path / name).write_text("\n".join(lines).replace("|", separator), "cp1251")
        return tmp_path / name

    options = (
        "--separator | --decimal , --header-row 2 --encoding cp1251 --date-format %d/%m/%Y --missing k.A."
    )
    data, saved = write("a.txt", range(1, 9)), tmp_path / "out/result.json"
    first = command(f"fit {data} --target y --model a*день+b {options} --out {saved.parent}")
    assert first["parameters"] == pytest.approx({"a": 1000, "b": 1007})
    later = command(f"predict {saved} {write('b.txt', [10, 12])}")
    assert later["prediction"] == pytest.approx([10_007, 12_007])
    other = command(f"predict {saved} {write('c.txt', [10, 12], ';')} --separator auto")
    assert other["prediction"] == later["prediction"]
    resumed = command(f"resume {saved} {write('d.txt', range(2, 12))}")
    assert resumed["parameters"] == pytest.approx({"a": 1000, "b": 1007})  # its days still count from the 1st


@pytest.mark.parametrize("kind", ["forecast", "discover"])
def test_a_series_goes_on_with_the_options_that_it_was_read_by(command, tmp_path, kind):
    def write(name, months):
        cells = ["-999" if month == 5 else f"{1 + month // 10}.{month % 10}00" for month in range(months)]
        rows = [f"{2020 + month // 12}_{month % 12 + 1:02};{cell}" for month, cell in enumerate(cells)]
        (tmp_path / name).write_text("\n".join(["d;y", *rows[::-1]]))
        return tmp_path / name

    options = "--column y --horizon 2 --decimal , --missing -999 --date-format %Y_%m"
    saved = tmp_path / "out/result.json"
    first = command(f"{kind} {write('a.csv', 48)} {options} --out {saved.parent}")
    assert first["forecast"] == pytest.approx([5800, 5900], rel=0.01)
    later = write("b.csv", 60)
    assert command(f"predict {saved} {later}")["d"] == ["2025-01-01", "2025-02-01"]
    assert command(f"resume {saved} {later}")["forecast"] == pytest.approx([7000, 7100], rel=0.01)


def test_a_name_in_another_case_is_not_bound_silently(tmp_path, capsys):
    time = np.linspace(0, 5, 30)
    pd.DataFrame({"time": time, "T": 20 + time % 1, "y": np.exp(-time)}).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert run(["fit", str(tmp_path / "a.csv"), "--target", "y", "--model", "a*exp(-t/tau)", *BUDGET]) == 2
    assert "'T'" in capsys.readouterr().err


@pytest.mark.parametrize("index", [None, ["year", "month"]])
def test_a_newest_first_frame_of_years_and_months(index):
    frame = pd.read_csv(FILES / "year_month_desc.csv")
    forecaster = skerry.PrecedentForecaster(horizon=3, generations=4, workers=1)
    found = forecaster.fit(frame.set_index(index) if index else frame).predict()
    assert np.ravel(found) == pytest.approx(MONTHS, rel=0.015)


def test_masked_values_are_missing():
    x = np.arange(20.0)
    y = np.ma.masked_array(np.where(x == 5, 500, 3 * x + 2), x == 5)
    fitter = skerry.ModelFitter("a*x0+b", generations=4, workers=1).fit(x[:, None], y)
    assert fitter.predict([[10.0]]) == pytest.approx([32])
