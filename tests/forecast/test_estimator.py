import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from skerry import InputError, PrecedentForecaster

TIMES = np.arange(500)
CLEAN = np.sin(2 * np.pi * TIMES / 20)
NOISY = CLEAN + 0.05 * np.random.default_rng(0).normal(size=500)


def forecaster(**options):
    return PrecedentForecaster(10, generations=2, workers=1, random_state=0, **options)


@pytest.mark.parametrize("adapt", [True, False])
def test_an_update_moves_the_origin(adapt):
    series = NOISY[:400].copy()
    ahead = forecaster().fit(series)
    assert np.array_equal(series, NOISY[:400])
    series[:] = 0
    assert np.abs(ahead.predict() - CLEAN[400:410]).max() < 0.1
    first = ahead.result_
    ahead.update(NOISY[400:406], adapt).update(NOISY[406], adapt)
    assert np.abs(ahead.predict(25) - CLEAN[407:432]).max() < 0.1
    assert (ahead.result_ is not first) == adapt


def test_an_update_adapts_to_a_new_regime():
    ahead = forecaster().fit(np.random.default_rng(1).normal(size=100))
    assert ahead.genome_.rule == "average"
    assert np.abs(ahead.update(NOISY[:490]).predict() - CLEAN[490:]).max() < 0.15


def test_intervals_nest_and_the_usual_one_is_the_results():
    ahead = forecaster().fit(NOISY)
    assert np.allclose(ahead.predict_interval(0.9), [ahead.result_.lower, ahead.result_.upper])
    uppers = [ahead.predict_interval(level)[1] for level in (0.1, 0.5, 0.9, 0.99, 0.9999)]
    assert (np.diff([ahead.predict(), *uppers], axis=0) > 0).all()
    with pytest.raises(InputError, match="between 0 and 1"):
        ahead.predict_interval(90)


def test_frames_and_arrays_agree_and_survive_pickling():
    counts = np.column_stack([TIMES % 7, (100 * NOISY).astype(int)])
    counts.flags.writeable = False
    plain = forecaster(target=1).fit(counts)
    for frame in (pd.DataFrame(counts, columns=["a", "b"]), pl.DataFrame(counts, schema=["a", "b"])):
        assert np.array_equal(clone(plain).set_params(target="b").fit(frame).predict(), plain.predict())
    assert np.array_equal(pickle.loads(pickle.dumps(plain)).predict(12), plain.predict(12))
    with pytest.raises(InputError, match=r"\(rows, 2\)"):
        plain.update(np.zeros((4, 3)))


def test_dated_rows_that_skip_days_leave_a_gap():
    series = pd.Series(NOISY, pd.date_range("2020-01-01", periods=500), name="flow")
    ahead = forecaster().fit(series[:400]).update(series[405:440], adapt=False)
    assert np.abs(ahead.predict() - CLEAN[440:450]).max() < 0.1
    with pytest.raises(InputError, match="lack the dates"):
        ahead.update(NOISY[440:445])


def test_a_straight_line_is_a_series():
    assert np.allclose(forecaster().fit(np.arange(100)).predict(), np.arange(100, 110))


def test_a_zero_is_no_gap_to_a_log_model():
    growing = np.exp(0.01 * TIMES + 0.3 * CLEAN)
    ahead = forecaster(genes={"log": True, "rule": "smoothing", "level_rate": 0.5}).fit(growing[:400])
    assert ahead.update([0.0] * 4, adapt=False).predict()[0] < 0.1 * growing[404]


def test_an_update_takes_masks_rows_of_a_frame_and_series_of_any_name():
    frame = pd.DataFrame({"y": NOISY})

    def updated(rows):
        return forecaster().fit(frame[:400]).update(rows, adapt=False).predict().tolist()

    assert updated(np.ma.masked_equal([NOISY[400], -999], -999)) == updated([NOISY[400], np.nan])
    assert updated(frame.iloc[400]) == updated(pd.Series(NOISY[400:401], name="z")) == updated(NOISY[400:401])


def test_one_surprise_in_a_flat_series_gives_the_band_a_width():
    lower, upper = forecaster().fit(np.r_[np.full(199, 20.0), 25.0]).predict_interval()
    assert (upper > lower).all()


def test_another_column_is_never_forecast_in_the_targets_place():
    with pytest.raises(InputError, match="row 500 holds 'oops'"):
        forecaster(channels=[]).fit(pd.DataFrame({"y": [*NOISY[:-1], "oops"], "other": TIMES}))
    with pytest.raises(InputError, match="takes no y"):
        forecaster().fit(TIMES, NOISY)


def test_an_update_follows_an_index_that_is_the_time():
    series = pd.Series(NOISY, pd.Index(TIMES, name="n"))
    ahead = forecaster(time="n").fit(series[:400]).update(series[405:440], adapt=False)
    assert np.abs(ahead.predict() - CLEAN[440:450]).max() < 0.1


def test_a_calendar_in_columns_is_not_what_is_forecast():
    frame = pd.DataFrame({"year": 1980 + TIMES // 12, "month": 1 + TIMES % 12, "y": NOISY})
    assert forecaster().fit(frame).result_.column == "y"


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("1980-01-31", periods=110, freq="ME"),
        pd.date_range("2024-03-27", periods=110, freq="h", tz="Europe/Berlin"),
        pd.period_range("1980Q1", periods=110, freq="Q"),
    ],
)
def test_a_dated_series_gets_dated_forecasts(dates):
    series = pd.Series(NOISY[:110], dates, name="flow")
    ahead = forecaster().fit(series[:95]).update(series[95:100], adapt=False)
    for dated in (ahead.predict(), *ahead.predict_interval()):
        assert dated.index.tolist() == dates[100:].tolist()
        assert dated.name == "flow"


def test_known_inputs_are_brought_up_to_date_by_an_update():
    offer = np.random.default_rng(2).random(500) < 0.3
    frame = pd.DataFrame({"offer": np.where(offer, "yes", "no"), "y": NOISY + 3 * offer})
    frame.index = pd.date_range("2020-01-01", periods=500)

    def until(end):
        return frame[: end + 7].assign(y=frame["y"][:end])

    ahead = forecaster(known="offer").set_params(horizon=None).fit(until(400))
    assert (ahead.predict() - frame["y"]).dropna().abs().tolist() == pytest.approx([0] * 7, abs=0.25)
    later = ahead.update(until(420)[400:], adapt=False).predict()
    assert later.index[0] == frame.index[420]
    assert (later - frame["y"]).abs().max() < 0.25
    with pytest.raises(InputError, match="reach 7 rows ahead"):
        ahead.predict(8)
