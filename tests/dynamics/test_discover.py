"""The family of differential equations in `discover`."""

import numpy as np

from skerry.client import run
from skerry_shared.models.discover.forecasters import Flow
from skerry_shared.models.discover.job import DiscoverJob
from tests.dynamics.cases import noisy, solved


def test_a_flow_goes_on_from_each_origin_across_gaps():
    series = 5 * np.exp(-0.05 * np.arange(60))
    gapped = np.where(np.arange(60) % 7 == 0, np.nan, series)
    gapped[0] = series[0]
    forecasts = Flow(rate="-0.05*y", gain=0).ahead(gapped, np.array([10, 50]), 3)
    np.testing.assert_allclose(forecasts, [series[10:13], series[50:53]], rtol=1e-6)


def test_growth_with_a_threshold_is_ranked_with_its_equation():
    truth = solved(lambda _, y: [0.08 * y * (y - 1) * (1 - y / 4)], [1.05], np.arange(95.0))[:, 0]
    result = run(DiscoverJob(data=noisy(truth[:90], 0.01), horizon=5, generations=2, seed=1), workers=1)
    entry = next(entry for entry in result.ranking if entry.kind == "dynamics")
    assert entry.error < next(other.error for other in result.ranking if other.family == "drift") / 2
    assert "y**3" in entry.model
