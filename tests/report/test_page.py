import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from skerry.report.charts import svg
from skerry.report.page import page
from skerry.report.typeset import typeset
from skerry.views.blocks import Chart, Grid, Heading, Headline, Trace
from skerry_shared.expression.export.to_latex import to_latex
from skerry_shared.expression.tree import Name


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.browser
def test_a_report_shows_offline_with_names_as_text(saved, browser):
    tab, requests, complaints = browser.new_page(offline=True), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(address := (saved.out / "report.html").as_uri())

    assert (requests, complaints) == ([address], [])
    assert tab.title().startswith(f"skerry {saved.kind}")
    assert tab.locator("script, b").count() == 0
    if saved.kind != "lsystem":  # its series may have many columns, so it names none
        assert saved.y[:40] in tab.locator("main").text_content()
    if saved.kind in ("formula", "fit"):
        assert tab.locator(".formula svg").bounding_box()["width"] > 100
    charts = tab.locator("figure svg").all()
    assert len(charts) >= 2
    for width in (1100, 390):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        assert min(chart.bounding_box()["height"] for chart in charts) > 80
    assert len(tab.screenshot(full_page=True)) > 20_000


@pytest.mark.parametrize(
    "name", ["a_b", "50%", "a}b{", "\\frac", "a^b~", "<b>&amp;", "$x$", "#1", "Время", "name0"]
)
def test_every_letter_of_a_name_is_typeset(name):
    picture = typeset(to_latex(Name(name) + Name("other")))
    assert picture.count("<use") == len(name + "+other")


def test_a_name_that_the_maths_font_lacks_is_shown_as_text():
    html = page("", "", [Headline("温度", to_latex(Name("温度")))])
    assert '<p class="headline">温度</p>' in html


@pytest.mark.parametrize("style", ["line", "faint", "points", "dashed", "steps", "band"])
@pytest.mark.parametrize("values", [[], [0], [np.nan, np.inf], [1e308, -1e308, 1]])
def test_any_numbers_can_be_drawn(style, values):
    trace = Trace("a", np.arange(len(values)), values, style, values, values)
    assert svg(Chart("", "x", "y", [trace], log_y=True), False).startswith("<svg")


def test_a_long_line_makes_a_small_picture_that_keeps_its_spike():
    values = np.random.default_rng(0).normal(size=1_000_000)
    values[123_457] = 800
    picture = svg(Chart("", "x", "y", [Trace("a", np.arange(len(values)) / 1e6, values)]), True)
    assert len(picture) < 200_000
    assert ">800</text>" in picture


def test_dates_label_an_axis():
    days = np.datetime64("2021-01-01") + np.arange(1200)
    picture = svg(Chart("", "day", "y", [Trace("a", days, np.arange(1200))]), True)
    assert ">2023-01</text>" in picture


def test_the_answer_leads_and_the_search_comes_last():
    def chart(title):
        return Chart(title, "x", "y", [Trace("a", [1, 2], [1, 2])])

    grids = [Grid("Second", ["a"], [], leads=True), Grid("Fourth", ["a"], [])]
    html = page("", "", [Headline("First"), *grids, chart("Third"), Heading("Fifth"), chart("Sixth")])
    places = [html.index(word) for word in ("First", "Second", "Third", "Fourth", "Fifth", "Sixth")]
    assert places == sorted(places)
