"""A result's exports predict what the result does."""

import numpy as np
import pandas as pd
import pytest

from skerry import FormulaRegressor, ModelFitter
from skerry.cli.main import run
from tests.expression.test_export import function_in

_x, _site = np.tile(np.linspace(1, 4, 12), 2), np.repeat(["north", "south"], 12)
FRAME = pd.DataFrame({"dose, mg": _x, "site": _site})
Y = np.where(_site == "north", 2.0, 3.5) * _x**2 + 1
QUICK = {"generations": 3, "workers": 1, "random_state": 0}


@pytest.fixture(scope="module")
def grouped():
    return ModelFitter('a*"dose, mg"^2 + b', shared="b", **QUICK).fit(FRAME, Y, group="site")


@pytest.fixture(scope="module")
def saved(grouped, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "result.json"
    path.write_text(grouped.result_.to_json())
    return str(path)


def predicted(source):
    return function_in(source)(dose_mg=FRAME["dose, mg"], site=FRAME["site"])


@pytest.mark.parametrize("group", [None, "site"])
def test_a_formula_takes_its_labels_as_words(group):
    model = FormulaRegressor(**QUICK).fit(FRAME, Y, group=group)
    np.testing.assert_allclose(predicted(model.python()), model.predict(FRAME))


def test_dates_are_taken_as_dates():
    frame = pd.DataFrame({"day": pd.date_range("2020-02-20", periods=12, freq="36h")})
    model = ModelFitter("a*day + b", **QUICK).fit(frame, 2 * np.arange(12.0) + 1)
    np.testing.assert_allclose(function_in(model.python())(frame["day"]), 2 * np.arange(12.0) + 1)


def test_the_command_gives_what_the_methods_do(grouped, saved, capsys):
    assert run(["export", saved]) == 0
    np.testing.assert_allclose(predicted(capsys.readouterr().out), Y)
    assert run(["export", saved, "--as", "spreadsheet", "--cells", "dose, mg=c5, site=$A5"]) == 0
    printed = capsys.readouterr().out.strip()
    assert printed == grouped.spreadsheet({"dose, mg": "C5", "site": "$A5"})
    assert printed.startswith('=SWITCH($A5&"","north",')
    assert run(["export", saved, "--as", "spreadsheet"]) == 0
    assert "'site' in A2, 'dose, mg' in B2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--cells", "site=A2"], "only a spreadsheet"),
        (["--as", "spreadsheet", "--cells", "site=A2"], "no cell for 'dose, mg'"),
        (["--as", "spreadsheet", "--cells", "site"], "cannot be read"),
        (["--target", "z"], "no target 'z'"),
    ],
)
def test_a_wrong_option_gets_one_line(saved, capsys, options, complaint):
    assert run(["export", saved, *options]) == 2
    assert complaint in capsys.readouterr().err
