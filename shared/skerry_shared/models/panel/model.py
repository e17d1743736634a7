"""What is learned about a panel as a whole."""

from typing import Annotated

from pydantic import Field

from skerry_shared.models.panel.ensemble.calibration import Calibration
from skerry_shared.models.panel.ensemble.members import MEMBERS, PRIOR_WEIGHTS
from skerry_shared.models.panel.ensemble.precedents import Genes
from skerry_shared.record import Record


class PanelModel(Record):
    genes: Genes = Genes()
    weights: list[Annotated[float, Field(ge=0, le=1)]] = Field(
        default=PRIOR_WEIGHTS.tolist(), min_length=len(MEMBERS), max_length=len(MEMBERS)
    )
    calibration: Calibration = Calibration()


class Accuracy(Record):
    """Of forecasts from earlier origins, which had no part in choosing the model."""

    forecasts: int
    mase: float
    naive_mase: float
