"""The command, saved results, bad input, and the text of a system."""

import json
import random
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skerry.cli.main import run
from skerry.report import folder
from skerry.report.predictions import predict
from skerry.views import full
from skerry_shared.errors import InputError
from skerry_shared.models.dynamics.system import parse_system
from tests.damage import DAMAGE, places
from tests.every_kind import QUICK, write_table

DAYS = np.arange(30)
COLUMNS = {
    "day": np.datetime64("2024-02-01") + DAYS,
    "x": 8 * np.exp(-0.1 * DAYS),
    "y": np.cos(DAYS),
    "one": DAYS**0,
}


@pytest.fixture
def table(tmp_path):
    return str(write_table(tmp_path / "data.csv", COLUMNS))


def test_a_saved_result_predicts_reports_and_resumes(table, tmp_path, capsys):
    out = tmp_path / "out"
    assert run(["dynamics", table, "--columns", "x", "--horizon", "3", "--out", str(out), *QUICK]) == 0
    assert "x' = -0.1*x" in capsys.readouterr().out
    assert "Phase portrait" in (out / "report.html").read_text()

    def predicted(*options):
        assert run(["predict", str(out / "result.json"), "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    onward = predicted()
    assert onward["day"] == ["2024-03-02", "2024-03-03", "2024-03-04"]
    assert onward["x"] == pytest.approx(8 * np.exp(-0.1 * np.arange(30, 33)))
    assert predicted("--initial", "x=2", "--horizon", "1")["x"] == pytest.approx([2, 2 * np.exp(-0.1)])
    state = write_table(tmp_path / "state.csv", {"day": ["2025-01-01"], "x": [5]})
    after = predicted(str(state), "--horizon", "1")
    assert (after["day"], after["x"]) == (["2025-01-02"], pytest.approx([5 * np.exp(-0.1)]))
    times = write_table(tmp_path / "times.csv", {"day": ["2024-02-11", "2024-02-21"]})
    assert predicted(str(times))["x"] == pytest.approx(8 * np.exp([-1, -2]))

    assert run(["resume", str(out / "result.json"), table, "--json", *QUICK[:4]]) == 0
    assert json.loads(capsys.readouterr().out)["equations"] == {"x": "-0.1*x"}


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        (["--model", "x' = a*x - b*x*y"], "add y' = ... to the model, or give --inputs y"),
        (["--model", "x' = -k*x", "--columns", "x,y"], "'y' has no equation"),
        (["--model", "z' = -k*z"], "name one as the column that measures it"),
        (["--model", "x'' = -k*x"], "use two states"),
        (["--model", "x = k*t"], "no differential equation"),
        (["--model", "x' = -k*x; x' = 1"], "keep one"),
        (["--model", "x' = -k*x", "--initial", "z=1"], "add z' = ..."),
        (["--model", "x' = -k*x", "--initial", "1"], "x=1,y=0"),
        (["--model", "x' = -x", "--initial", "x=8"], "nothing to fit"),
        (["--model", "x' = -k*x", "--bounds", "q=0:1"], "no parameter 'q'"),
        (["--model", "x' = -k*x", "--initial-time", "3"], "rows before the initial time"),
        (["--model", "x' = k*log(-1 - x^2)"], "blow up or are undefined"),
        (["--columns", "one"], "never changes"),
        (["--columns", "x", "--inputs", "x"], "leave one out"),
        (["--loss", "robust"], "add --model"),
        (["--time", "hour"], "no column 'hour'"),
    ],
)
def test_bad_input_gets_one_line_with_the_cure(table, capsys, options, cure):
    assert run(["dynamics", table, *options, *QUICK]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cure in line


@pytest.mark.parametrize(
    ("columns", "cure"),
    [
        ({"x": np.cos(DAYS), "y": np.sin(DAYS)}, "--time"),
        ({name: column[:5] for name, column in COLUMNS.items()}, "give at least 10 rows"),
    ],
)
def test_a_table_without_a_time_or_enough_rows_is_refused(tmp_path, capsys, columns, cure):
    assert run(["dynamics", str(write_table(tmp_path / "data.csv", columns)), *QUICK]) == 2
    assert cure in capsys.readouterr().err


def test_every_spelling_gives_the_same_system():
    plain = parse_system("x' = -k*x/v; \"y, mg\"' = x/v; c = x/v; x(0) = 2")
    assert parse_system("c = x/v\n dx/dt = -k*x/v;; d`y, mg` / dt = c\nx( 0 )=2;") == plain
    assert parse_system("x′(t) = -k*x/v; `y, mg`’ = c; c = x/v; x(0) = 2") == plain


_PIECES = st.sampled_from(
    [*"xyd'=;()0+*/^\"`\n ,′", "x' =", "y' = x", "dx/dt=", "x(0)=", "c = ", "sin(", "1e999", "pi"]
)


@settings(max_examples=200)
@given(st.lists(_PIECES | st.text(max_size=2), max_size=14).map("".join), st.sampled_from(["", "z' = z; "]))
def test_any_text_is_refused_or_survives_printing(text, start):
    system = None
    with suppress(InputError):
        system = parse_system(start + text)
    assert system is None or parse_system(system.text()) == system


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A result with groups, an input, and names that would run if they were taken for anything but text."""
    home, names = tmp_path_factory.mktemp("saved"), ["=1+1 $a^b$", "</text><script>", "c1", "run"]
    times = np.tile(np.arange(15.0), 2)
    columns = [times, np.repeat([3, 5], 15) * np.exp(-times / 4) + 2, np.ones(30), np.repeat(["a", "b"], 15)]
    data = write_table(home / "data.csv", dict(zip(names, columns, strict=True)))
    options = ["--time", names[0], "--inputs", "c1", "--group", "run", "--horizon", "2"]
    assert run(["dynamics", str(data), *options, "--out", str(home / "out"), *QUICK]) == 0
    return home / "out"


def test_names_stay_text_and_a_reader_needs_no_numba(saved):
    assert "<script>" not in (saved / "report.html").read_text()
    script = (
        "import sys; from skerry.cli.main import run; run(sys.argv[1:]); assert 'numba' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, "predict", str(saved)], text=True)
    assert printed == (saved / "predictions.csv").read_text()
    assert printed.startswith("run,'=1+1")


def test_a_damaged_result_is_refused_or_still_works(saved, tmp_path):
    text, rng = (saved / "result.json").read_text(), random.Random(0)
    for _ in range(150):
        document = json.loads(text)
        holder, key = rng.choice(list(places(document)))
        holder[key] = rng.choice(DAMAGE)
        (tmp_path / "result.json").write_text(json.dumps(document))
        with suppress(InputError):
            result = folder.load(tmp_path / "result.json")
            assert list(full(result))
            assert predict(result)
