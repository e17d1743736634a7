"""The commands, the estimator and the view."""

import io
import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import skerry
from skerry.cli.main import run
from skerry.views import lsystem as view
from skerry_shared.errors import InputError
from skerry_shared.models.lsystem.model import LSystem

KOCH = ["--rule", "f -> f+f--f+f", "--level", "5", "--step", "60"]
TERDRAGON = LSystem(axiom="f", rules={"f": "f+f-f"}, depth=6, level=3, step=120)


def printed(capsys, *arguments):
    assert run([str(argument) for argument in arguments]) == 0
    return capsys.readouterr().out


def numbers(text):
    return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)


def test_a_generated_series_is_found_continued_and_generated_again(tmp_path, capsys):
    whole = printed(capsys, "generate", *KOCH, "--points", 330)
    (tmp_path / "koch.csv").write_text("\n".join(whole.splitlines()[:301]))
    budget = ["--generations", 4, "--workers", 1, "--seed", 1, "--horizon", 30]
    result = json.loads(printed(capsys, "lsystem", tmp_path / "koch.csv", *budget, "--json"))
    assert set(result["model"]) == {"axiom", "rules", "depth", "level", "step", "spread", "spread_step"}
    np.testing.assert_allclose(result["forecast"], numbers(whole)[300:], atol=1e-9)

    (tmp_path / "result.json").write_text(json.dumps(result))
    again = printed(capsys, "generate", tmp_path / "result.json", "--points", 330)
    np.testing.assert_allclose(numbers(again), numbers(whole), atol=1e-9)


def test_a_generated_word_is_found_continued_drawn_and_resumed(tmp_path, capsys):
    plant, saved = ["generate", "--rule", "X=-F[+X]f[-X]X", "--rule", "F=FF"], tmp_path / "out"
    word, later = (printed(capsys, *plant, "--word", "--depth", depth) for depth in (4, 5))
    (tmp_path / "word.txt").write_text(word, encoding="utf-16")
    budget = ["--generations", 8, "--workers", 1, "--seed", 1]
    shown = printed(capsys, "lsystem", tmp_path / "word.txt", "--words", *budget, "--out", saved)
    assert "axiom X; X -> -F[+X]f[-X]X; F -> FF" in shown
    assert printed(capsys, "generate", saved) == word
    assert printed(capsys, "generate", saved, "--depth", 5) == later
    assert json.loads(printed(capsys, "predict", saved, "--json"))["word"] == [later.strip()]
    assert f",'{later}" in (saved / "predictions.csv").read_text()  # or a spreadsheet would run it
    assert "Turtle drawing at depth 4" in (saved / "report.html").read_text(encoding="utf-8")
    (path,) = ElementTree.fromstring(printed(capsys, "generate", saved, "--svg"))
    assert path.get("d").count(",") - path.get("d").count("M") == word.count("F")
    again = json.loads(printed(capsys, "resume", saved, tmp_path / "word.txt", "--generations", 1, "--json"))
    assert again["model"]["rules"] == {"X": "-F[+X]f[-X]X", "F": "FF"}


@pytest.mark.parametrize("angle", [60, 77])
def test_generated_corners_are_found_again(angle, tmp_path, capsys):
    corners = printed(capsys, "generate", "--rule", "F=F+F--F+F", "--angle", angle, "--depth", 4, "--corners")
    (tmp_path / "curve.csv").write_text(corners)
    budget = ["--generations", 4, "--workers", 1, "--seed", 1, "--out", tmp_path / "out"]
    assert "f -> f+f--f+f" in printed(capsys, "lsystem", tmp_path / "curve.csv", "--path", "x,y", *budget)
    again = printed(capsys, "generate", tmp_path / "out", "--corners")
    np.testing.assert_allclose(numbers(again), numbers(corners), atol=1e-9)


def test_the_estimator_takes_a_word_or_corners():
    budget = {"generations": 6, "workers": 1, "random_state": 1}
    system = skerry.LSystemReconstructor(words=True, **budget).fit(TERDRAGON.word())
    assert system.predict(1).tolist() == [TERDRAGON.word(7)]
    corners = TERDRAGON.drawing()[:, None].view(float)
    system = skerry.LSystemReconstructor(path=True, **budget).fit(corners[:500])
    assert (system.drawing_.angle, system.drawing_.step) == (120, pytest.approx(1))
    np.testing.assert_allclose(system.predict(50), corners[500:550], atol=1e-6)
    (chart,) = view.charts(system.result_)
    assert [trace.label for trace in chart.traces] == ["model", "corners", "continuation"]


def test_the_estimator_reads_a_file_as_it_is_told_to(tmp_path):
    values = TERDRAGON.sample(200)[:, 0] + 0.5
    rows = [f"{value};7".replace(".", ",") for value in values]
    rows[50] = "999;7"
    (file := tmp_path / "headings.txt").write_text("\n".join(["heading;batch", *rows]), "utf-16-le")
    reading = {"separator": ";", "decimal": ",", "encoding": "utf-16-le", "missing": "999"}
    system = skerry.LSystemReconstructor(columns=["heading"], generations=2, workers=1, **reading).fit(file)
    assert (system.verdict_, system.strays_) == ("exact", [])
    np.testing.assert_allclose(system.sample(200), values, atol=1e-6)


def test_realisations_are_columns_that_a_seed_fixes(capsys):
    arguments = ["generate", *KOCH, "--spread", 1, "--points", 50, "--realisations", 3, "--seed", 2]
    first = printed(capsys, *arguments)
    assert first == printed(capsys, *arguments)
    assert len(np.unique(numbers(first))) == 150


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "there is no model"),
        (["--rule", "ff=f"], "is not one rule"),
        (["--rule", "f=fX; X=f"], "is not one rule"),
        (["--rule", "f=ff", "--rule", "f=f"], "two rules"),
        (["--rule", "F=F+F"], "lower-case"),
        (["--rule", "f=f[+f"], "not closed"),
        ([*KOCH, "--word", "--depth", "40"], "over the limit"),
        ([*KOCH, "--svg", "--depth", "10"], "a drawing takes"),
        ([*KOCH, "--svg", "--angle", "nan"], "in degrees"),
        ([*KOCH, "--svg", "--draw", "Q"], "no letter that draws"),
        ([*KOCH, "--svg", "--word"], "one of them"),
        ([*KOCH, "--depth", "99"], "--depth"),
        ([*KOCH, "--points", "100000000000"], "at most"),
    ],
)
def test_generate_explains_bad_input(arguments, message, capsys):
    assert run(["generate", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.fixture(scope="module")
def fitted():
    frame = pd.DataFrame(
        TERDRAGON.model_copy(update={"spread": 20}).sample(300, 4, seed=0), columns=list("abcd")
    )
    return skerry.LSystemReconstructor(generations=4, workers=1, random_state=1).fit(frame)


def test_the_estimator_predicts_samples_and_pickles(fitted):
    system, truth = pickle.loads(pickle.dumps(fitted)), TERDRAGON.sample(5300)[:, 0]
    assert system.verdict_ == "holds"
    np.testing.assert_allclose(system.predict(5000), truth[300:], atol=6)
    assert (system.sample(5300, random_state=0) - truth).std() == pytest.approx(20, rel=0.1)
    assert system.sample(10, 3).shape == (10, 3)
    with pytest.raises(InputError, match="1 or more"):
        system.predict(0)


def test_the_view_shows_rules_series_and_turtle(fitted):
    assert next(view.blocks(fitted.result_)).text == fitted.model_.text()
    whole, close, drawing = view.charts(fitted.result_)
    assert drawing.drawing
    for chart in (whole, close):
        assert [trace.label for trace in chart.traces] == ["90% band", "series", "model", "continuation"]
        assert chart.traces[-1].x[0] == 301
        assert all(len(trace.x) == len(trace.y) for trace in chart.traces)


@pytest.mark.parametrize("step", [60, np.pi / 3])
def test_the_turtle_closes_the_snowflake(step):
    snowflake = LSystem(axiom="f--f--f", rules={"f": "f+f--f+f"}, depth=2, step=step)
    (path,) = view.turtle_drawing(snowflake, 48).traces
    assert np.hypot(path.x[-1], path.y[-1]) < 1e-9 < np.hypot(path.x[16], path.y[16])


def test_an_axiom_that_only_later_points_could_rule_out_is_named(fitted):
    model = LSystem(axiom="f", rules={"f": "f+g-g", "g": "f+g+f"}, depth=5)
    findings = fitted.result_.found().model_copy(update={"model": model, "points": 100})
    assert findings.rival() == ("g", 2 * 81 + 1 - 100)
    assert fitted.result_.found().rival() is None
