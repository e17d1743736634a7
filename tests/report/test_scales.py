import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skerry.report.marks import marks
from skerry.report.scales import Scale, numbers
from skerry.views.blocks import Trace

FLOATS = st.floats(-9e299, 9e299)
MOMENTS = st.datetimes().map(lambda moment: np.datetime64(moment, "s"))


def check(scale, read, least=2):
    """Each label, read back, is the value at its place."""
    ticks = scale.ticks(7)
    assert least <= len(ticks) <= 11
    shares, labels = zip(*ticks, strict=True)
    assert len(set(labels)) == len(labels) or scale.kind == "date"
    np.testing.assert_allclose(scale.shares(read(labels)), shares, atol=0.01)
    assert (np.diff(shares) > 0).all()


@given(FLOATS, FLOATS | st.floats(0, 1), st.booleans())
def test_any_range_has_true_labels(one, other, near):
    ends = np.array([one, one + other if near else other])
    check(Scale.around(numbers(ends), "linear", 0.05), lambda labels: np.array(labels, float))


@given(st.floats(1e-300, 1e290), st.floats(21, 1e9) | st.just(1e300))
def test_any_decades_have_true_labels(low, ratio):
    ends = np.array([low, min(low * ratio, 1e299)])
    check(Scale.around(ends, "log", 0.05), lambda labels: np.array(labels, float), least=1)


@given(MOMENTS, st.integers(0, 10).flatmap(lambda digits: st.integers(0, 10**digits)))
def test_any_period_has_true_labels(start, seconds):
    def read(labels):
        day, whole = "", []
        for label in labels:
            dated = ":" not in label.split()[0]
            day = label.split()[0] if dated else day
            whole.append(np.datetime64(label if dated else f"{day} {label}", "ms"))
        return numbers(whole)

    check(Scale.around(numbers([start, start + np.timedelta64(seconds, "s")]), "date", 0.02), read)


@pytest.mark.parametrize(
    ("ends", "kind", "labels"),
    [
        ([0, 1], "linear", "0.0 0.2 0.4 0.6 0.8 1.0"),
        ([-3e-9, 3e-9], "linear", "-3e-09 -2e-09 -1e-09 0 1e-09 2e-09 3e-09"),
        ([1e9, 1e9 + 2], "integer", "1000000000 1000000001 1000000002"),
        ([0.4, 30], "log", "0.5 1 2 5 10 20"),
        (np.array(["1987", "2011"], "datetime64[Y]"), "date", "1990 1995 2000 2005 2010"),
    ],
)
def test_labels_are_round(ends, kind, labels):
    assert [label for _, label in Scale.around(numbers(ends), kind, 0.02).ticks(7)] == labels.split()


def test_a_gap_breaks_a_line_and_a_band():
    x, y = [0, 1, 2, 3, 4], np.array([5, 6, np.nan, 7, 8])
    line, band = (marks(Trace("", x, y, style, y + 1), "red", lambda *xy: xy) for style in ("line", "band"))
    assert 'd="M0.0,5.0 1.0,6.0h0M3.0,7.0 4.0,8.0h0"' in line
    assert 'd="M0.0,5.0 1.0,6.0 1.0,7.0 0.0,6.0ZM3.0,7.0 4.0,8.0 4.0,9.0 3.0,8.0Z"' in band
