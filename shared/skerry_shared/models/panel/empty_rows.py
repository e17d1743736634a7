"""Series that end in empty rows: each is forecast from its last value, at leads so much longer."""

import numpy as np
from numpy.typing import NDArray

from skerry_shared.data.category import Rows
from skerry_shared.models.panel.ensemble.members import Members
from skerry_shared.record import Floats
from skerry_shared.series.local.methods import local_forecasts, mean_demand
from skerry_shared.series.local.seasonal_adjustment import Adjustment

GROWTH = 0.75  # the power of the lead by which a band widens: between a random walk's and a wrong slope's


def at_later_leads(
    members: Members, empty: Rows, rare: NDArray[np.bool_], forecasts: Floats, edges: Floats
) -> tuple[Floats, Floats]:
    """Forecasts and edges from the last values, moved past the `empty` rows.

    Only the local methods reach beyond the horizon. The band of `rare` demand does not widen.
    """
    batch, series = members.batch, np.arange(len(empty))[:, None]
    leads = np.arange(batch.horizon) + empty[:, None]
    reach, within = int(leads.max()) + 1, np.minimum(leads, batch.horizon - 1)
    adjustment = Adjustment.of(batch.values, batch.seasons, reach)
    local = local_forecasts(batch.values, adjustment, batch.seasons, reach)
    paths = np.einsum("ms,msl->sl", members.track_record.leaning(), local)
    growth = ((leads + 1) / (within + 1)) ** GROWTH
    paths[rare], growth[rare] = mean_demand(adjustment, reach)[rare], 1
    growth *= adjustment.future_factors[series, leads] / adjustment.future_factors[series, within]

    moved = empty[:, None] > 0
    later = np.where(moved, paths[series, leads], forecasts)
    return later, np.where(moved, later + (edges - forecasts)[:, :, series, within] * growth, edges)
