"""A formula that was found, with its rivals of other sizes and the user's own."""

from skerry_shared.record import Record
from skerry_shared.regression.fields import FormulaText
from skerry_shared.regression.findings import ExpressionFindings


class FrontMember(Record):
    formula: FormulaText
    error: float
    size: int
    held_out_error: float


class ScoredStart(Record):
    """A starting formula, as it was given and with its constants fitted."""

    formula: FormulaText
    error: float
    fitted: FormulaText
    fitted_error: float


class FormulaFindings(ExpressionFindings):
    size: int  # nodes
    held_out_error: float
    held_out_rows: int  # that the search never saw; if none, each row was left out of the fit in turn
    front: list[FrontMember]  # by size, each more accurate than the last
    starts: list[ScoredStart] = []
