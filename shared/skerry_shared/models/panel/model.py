"""What is learned about a panel as a whole."""

from typing import Annotated

from pydantic import AfterValidator, Field

from skerry_shared.models.panel.ensemble.calibration import Calibration
from skerry_shared.models.panel.ensemble.members import MEMBERS, PRIOR_WEIGHTS
from skerry_shared.models.panel.ensemble.precedents import Genes
from skerry_shared.record import Record

Share = Annotated[float, Field(ge=0, le=1)]


def _of_every_member(weights: list[float]) -> list[float]:
    """A model of release 0.2 has none for the last."""
    return [*weights, 0.0][: len(MEMBERS)]


class PanelModel(Record):
    genes: Genes = Genes()
    weights: Annotated[list[Share], AfterValidator(_of_every_member)] = Field(
        default=PRIOR_WEIGHTS.tolist(), min_length=len(MEMBERS) - 1, max_length=len(MEMBERS)
    )
    calibration: Calibration = Calibration()


class Accuracy(Record):
    """Of forecasts from earlier origins, which had no part in choosing the model."""

    forecasts: int
    mase: float
    naive_mase: float
