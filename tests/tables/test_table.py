"""Typed columns, the rules about rows, digits and norms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skerry.tables import as_table
from skerry_shared.data.category import Category
from skerry_shared.data.norms import root_mean_square
from skerry_shared.data.precision import rounding_steps
from skerry_shared.data.rows import row_hashes
from skerry_shared.data.table import Table

MIXED = {
    "day": ["2024-03-02", "2024-03-01", "2024-03-05", "2024-03-09"],
    "site": ["b", "a", "", "c"],
    "run": [1, 2, 1, 2.5],
    "speed (km/h)": [5, np.nan, 7, 8],
}


def test_types_survive_choosing_rows_and_packing():
    table = as_table(MIXED).with_days(["DAY"]).only(["day", "speed (km/h)"], ["site", "run"])
    table = Table.unpack(table.complete_rows().pack())
    assert table.columns["day"].tolist() == [1, 8]
    assert table.origins == {"day": "2024-03-01"}
    assert table.units == {"day": "day", "speed (km/h)": "km/h"}
    assert table.category("site").labels == ("b", "c")
    assert table.category("run").labels == ("1", "2.5")
    assert table.category("run").codes_among(["2.5", "7"]).tolist() == [-1, 0]


def test_dates_are_packed_and_counted_from_a_remembered_origin():
    table = Table.unpack(as_table(MIXED).take(slice(2, None)).pack())
    assert table.with_days(["day"], {"day": "2024-03-01"}).columns["day"].tolist() == [4, 8]
    assert {label: rows.tolist() for label, rows in table.category("site").rows_by_label().items()} == {
        "c": [1]
    }


def test_plain_numbers_are_packed_as_stores_hold_them():
    stored = bytearray(b'["x"]  \n' + np.array([1.0, 2.0], "<f8").tobytes())
    assert Table.unpack(stored).columns["x"].tolist() == [1, 2]
    assert Table.unpack(stored).pack() == stored


def test_rows_have_one_hash_if_their_numbers_and_labels_are_alike():
    table = Table({"x": np.array([3.0, 0.0, 3.0, -0.0, 3.0])}, categories={"g": Category.of("aaaab")})
    hashes = row_hashes(table)
    assert [hashes.tolist().index(one) for one in hashes] == [0, 1, 0, 1, 4]
    assert_array_equal(row_hashes(table.take(slice(None, None, -1))), hashes[::-1])


def test_each_value_has_its_own_rounding_step():
    values = np.geomspace(0.011, 970, 60)
    assert_allclose(rounding_steps(values.round(2)), 0.01)
    short = np.array([float(f"{value:.3g}") for value in values])
    assert_allclose(rounding_steps(short), 10 ** (np.floor(np.log10(short)) - 2))
    assert_allclose(rounding_steps(np.append(np.arange(11.0), np.sin(np.pi))), 1)
    single = values.astype(np.float32)
    assert_allclose(rounding_steps(single.astype(float)), np.spacing(single))
    assert (rounding_steps(values) <= 1e-14 * values).all()


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_the_root_mean_square_at_any_scale(scale):
    values = scale * np.array([1, -7, np.nan])
    assert root_mean_square(values) == np.inf
    assert root_mean_square(values, skip_nan=True) / scale == pytest.approx(5)
    assert root_mean_square(values[:2], np.array([15, 1])) / scale == pytest.approx(2)
